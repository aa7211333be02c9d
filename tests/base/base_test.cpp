#include <regex>

#include "ciorch/base/encoding.hpp"
#include "ciorch/base/glob.hpp"
#include "ciorch/base/hash.hpp"
#include "ciorch/base/text.hpp"
#include "ciorch/base/units.hpp"
#include "ciorch/os/process.hpp"

#include "support/property.hpp"

using namespace ciorch;
using namespace std::string_literals;

namespace {

bool filter_matches(std::string_view pattern, std::string_view text) {
    return value_or_throw(Glob::compile(pattern, Glob::Dialect::filter)).matches(text);
}

}  // namespace

TEST_CASE("filter patterns match as in GitHub's cheat sheet") {
    CHECK(filter_matches("feature/*", "feature/x"));
    CHECK_FALSE(filter_matches("feature/*", "feature/x/y"));
    CHECK(filter_matches("feature/**", "feature/x/y"));
    CHECK(filter_matches("**/README.md", "README.md"));
    CHECK(filter_matches("docs/**/*.md", "docs/a/b/c.md"));
    CHECK(filter_matches("*.jsx?", "page.js"));
    CHECK(filter_matches("v[12].[0-9]+.[0-9]+", "v1.10.1"));
    CHECK_FALSE(filter_matches("v[12].[0-9]+.[0-9]+", "v3.0.0"));
}

TEST_CASE("a wildcard agrees with the regular expression that it stands for") {
    CHECK(rc::check([] {
        const std::string pattern = (*text_over("ab/*?")).substr(0, 6);
        const std::string text = (*text_over("ab/")).substr(0, 8);
        const std::regex regex(replace_all(replace_all(pattern, "?", "."), "*", ".*"));
        RC_ASSERT(matches_wildcard(pattern, text) == std::regex_match(text, regex));
    }));
}

TEST_CASE("text files read the same however they were saved") {
    CHECK(decode_text_file("\xEF\xBB\xBFon\r\nx\ry") == "on\nx\ny");
    CHECK(decode_text_file("\xFF\xFEo\0\xE9\0\r\0\n\0"s) == "o\xC3\xA9\n");
    CHECK(decode_text_file("\xFE\xFF\0o\0n"s) == "on");
}

TEST_CASE("split and join undo each other") {
    CHECK(rc::check([] {
        const std::string text = *text_over("a,");
        RC_ASSERT(join(split(text, ','), ",") == text);
    }));
}

TEST_CASE("words come back from a line that quotes them") {
    CHECK(rc::check([] {
        Strings words;
        std::string line;
        for (std::size_t count = any_below(5); count > 0; --count) {
            // A backslash at the end would take the closing quote.
            const std::string word = *text_over("a \t\n'\"\\") + (any_below(2) == 0 ? "a" : "");
            words.push_back(word.ends_with('\\') ? word + "a" : word);
            line += *text_over(" \t\n") + '"' + replace_all(words.back(), "\"", "\\\"") + "\" ";
        }
        RC_ASSERT(split_words(line) == words);
        RC_ASSERT(split_words(line, "\"'") == words);
    }));
}

TEST_CASE("a shell reads a quoted word as it was") {
    CHECK(rc::check([] {
        std::string script = "printf '%s|'";
        std::string expected;
        for (std::size_t count = 1 + any_below(4); count > 0; --count) {
            const std::string word = *text_over("a \n'\"\\$`*~#!");
            script += " " + shell_quoted(word);
            expected += word + "|";
        }
        RC_ASSERT(os::capture({{"/bin/sh", "-c", script}}).output == expected);
    }));
}

TEST_CASE("known encodings and digests") {
    CHECK(base64("fooba") == "Zm9vYmE=");
    CHECK(sha256_hex("abc") == "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
    CHECK(format_timestamp(86'400'001) == "1970-01-02T00:00:00.001Z");
    CHECK(parse_size("1.5G") == std::uint64_t{3} << 29U);
    CHECK_FALSE(parse_size("lots").has_value());
}

TEST_CASE("a near miss gets a suggestion and a far one the choices") {
    CHECK_THAT(suggest("stpes", {"steps", "needs"}), has("did you mean 'steps'"));
    CHECK_THAT(suggest("zzzzz", {"steps", "needs"}), has("steps, needs"));
}

TEST_CASE("a limit on characters holds for bytes that are not UTF-8") {
    CHECK(abbreviate("größer", 6) == "größer");
    CHECK(abbreviate("größere", 6) == "grö...");
    CHECK(abbreviate(std::string(1000, '\x80'), 5) == "\x80\x80...");
}

TEST_CASE("printable text cannot steer a terminal") {
    CHECK(rc::check([] {
        const std::string shown = printable(*text_over("a[m\x1b\n\r\a"));
        RC_ASSERT(shown.find_first_of("\x1b\n\r\a") == std::string::npos);
    }));
}

TEST_CASE("characters are counted wherever the first that is not ASCII stands") {
    for (std::size_t before = 0; before < 20; ++before) {
        CHECK(count_characters(std::string(before, 'a')) == before);
        CHECK(count_characters(std::string(before, 'a') + "é語 and ten more") == before + 15);
    }
}
