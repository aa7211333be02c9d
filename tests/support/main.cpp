#define CATCH_CONFIG_RUNNER
#include "ciorch/os/platform.hpp"

#include "support/catch.hpp"

int main(int argc, char** argv) {
    ciorch::os::prepare_process();
    return Catch::Session().run(argc, argv);
}
