#include "ciorch/cli/main.hpp"

/// Written by cmake/describe_source.cmake.
extern const char* const ciorch_version;

int main(int argc, char** argv) {
    return ciorch::cli::main(argc, argv, ciorch_version);
}
