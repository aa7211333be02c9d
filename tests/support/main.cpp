#define CATCH_CONFIG_RUNNER
#include "ciorch/os/platform.hpp"

#include "support/catch.hpp"

// NOLINTNEXTLINE(bugprone-exception-escape): Catch2 throws for a bad option, which may well end the program
int main(int argc, char** argv) {
    ciorch::os::prepare_process();
    return Catch::Session().run(argc, argv);
}
