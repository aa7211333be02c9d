#include "ciorch/schedule/machine.hpp"

#include "support/catch.hpp"

using namespace ciorch;

TEST_CASE("a machine answers to the labels of its own system and architecture") {
    const auto labels = [](const char* distribution, const char* architecture) {
        return join(schedule::Machine{distribution, architecture}.default_labels(), " ");
    };
    CHECK(labels("debian-12", "X64") == "self-hosted linux X64 ubuntu-latest");
    CHECK(labels("debian-12", "ARM64") == "self-hosted linux ARM64");
    CHECK(labels("windows-2022", "X64") == "self-hosted Windows X64 windows-latest windows-2022");
    CHECK(labels("macos-15", "ARM64") == "self-hosted macOS ARM64 macos-latest macos-15");

    const schedule::Machine windows{"windows-11", "X64"};
    CHECK((windows.answers_to("windows-2022") && windows.answers_to("self-hosted")));
    CHECK(windows.stands_in_for({.labels = {"windows-2022"}}) == "windows-2022");
    CHECK(!windows.stands_in_for({.labels = {"windows-latest"}}));
    CHECK(windows.refusal({.labels = {"ubuntu-latest"}}) ==
          "'ubuntu-latest' asks for Linux, and this machine runs Windows");
    CHECK(!windows.answers_to("macos-15"));
}
