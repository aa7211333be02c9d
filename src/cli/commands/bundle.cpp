#include "ciorch/os/bundle.hpp"

#include "ciorch/net/client.hpp"

#include "../commands.hpp"
#include "../terminal/terminal.hpp"

namespace ciorch::cli {

void bundle(const std::string& folder) {
    net::load_libcurl();  // a bundle holds the libraries that are loaded, and its agent needs these
    print(os::Bundle::write(folder).launcher().string() + "\n");
}

}  // namespace ciorch::cli
