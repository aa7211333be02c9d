#include "ciorch/cli/main.hpp"

#include "ciorch/agent/inside.hpp"
#include "ciorch/agent/server_storage.hpp"
#include "ciorch/coordinator/local_storage.hpp"
#include "ciorch/os/platform.hpp"

#include "arguments/arguments.hpp"
#include "terminal/terminal.hpp"

namespace ciorch::cli {
namespace {

protocol::JobStorageFactory resolve_storage(const agent::StorageAddress& address) {
    const store::Home home{address.state, address.cache};
    if (address.server_url.empty()) return coordinator::local_storage(home);
    const net::ClientOptions server{address.server_url, address.ca_file};
    // This loads the HTTP library once, for all the processes that are forked from this one to make calls.
    const net::Client first_client(server);
    return agent::server_storage(server, home.received(), address.download_cache);
}

}  // namespace

int main(int argc, char** argv, const char* version) noexcept {
    os::prepare_process();
    try {
        if (argc > 1 && std::string_view(argv[1]) == "inside")
            return agent::run_inside({argv + 2, argv + argc}, resolve_storage);
        return run_command_line({argv + std::min(argc, 1), argv + argc}, version);
    } catch (const std::exception& error) {
        print_error(fmt::format("ciorch: error: {}\n", error.what()));
        return exit_code::misuse;
    }
}

}  // namespace ciorch::cli
