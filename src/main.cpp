#include "ciorch/cli/main.hpp"

int main(int argc, char** argv) {
    return ciorch::cli::main(argc, argv);
}
