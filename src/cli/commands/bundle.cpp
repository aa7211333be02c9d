#include "ciorch/os/bundle.hpp"

#include "ciorch/git/repository.hpp"
#include "ciorch/net/client.hpp"
#include "ciorch/os/platform.hpp"
#include "ciorch/store/leader_lease.hpp"

#include "../commands.hpp"
#include "../terminal/terminal.hpp"

namespace ciorch::cli {

void bundle(const BundleOptions& options) {
    os::require_linux("a bundle");
    // A bundle holds the libraries that are loaded.
    net::load_libcurl();
    if (options.has_server) git::load_libgit2();
    if (options.has_server) store::load_libpq();
    print(os::Bundle::write(options.folder).launcher().string() + "\n");
}

}  // namespace ciorch::cli
