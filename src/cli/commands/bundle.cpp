#include "ciorch/os/bundle.hpp"

#include "../commands.hpp"
#include "../terminal/terminal.hpp"

namespace ciorch::cli {

int bundle(const std::string& folder) {
    print(os::Bundle::write(folder).launcher().string() + "\n");
    return exit_code::success;
}

}  // namespace ciorch::cli
