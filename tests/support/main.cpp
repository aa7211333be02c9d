#define CATCH_CONFIG_RUNNER
#include <cstdio>

#include "ciorch/os/platform.hpp"

#include "support/catch.hpp"

// NOLINTNEXTLINE(bugprone-exception-escape): Catch2 throws for a bad option, which may well end the program
int main(int argc, char** argv) {
    ciorch::os::prepare_process();
    using ciorch::os::environment_variable;
    if (!environment_variable("CIORCH_TEST_STORAGE").empty() && environment_variable("CIORCH_TEST_POSTGRES").empty()) {
        const bool is_needed = environment_variable("CI") == "true";
        std::puts(is_needed ? "missing: PostgreSQL and MinIO" : "SKIPPED: these tests need PostgreSQL and MinIO");
        return is_needed ? 1 : 0;
    }
    return Catch::Session().run(argc, argv);
}
