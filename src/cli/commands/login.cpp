// `ciorch login` makes a random text, and has a browser that is signed in confirm its hash.

#include <thread>

#include "ciorch/base/hash.hpp"
#include "ciorch/os/event_loop.hpp"
#include "ciorch/os/platform.hpp"

#include "../history/api_client.hpp"
#include "../terminal/terminal.hpp"

namespace ciorch::cli {
namespace {

void check_server_named(const ServerOptions& server) {
    if (server.url.empty()) throw Error("name the server with --server URL or CIORCH_SERVER");
    if (!server.token_file.empty()) throw Error("--token-file does not apply here");
}

}  // namespace

void login(const ServerOptions& server) {
    constexpr Duration time_to_confirm = std::chrono::minutes(10);
    check_server_named(server);
    ServerOptions with_token = server;
    with_token.token = "ciorch_" + os::random_hex(24);
    ApiClient api(with_token);
    if (!api.get("/session").contains("providers")) throw Error("the server is too old for 'ciorch login'; upgrade it");
    const std::string hash = sha256_hex(with_token.token);
    print(fmt::format("Open this link in a browser, and confirm the code {}-{}:\n{}/login?id={}\n",
                      fold_case(hash.substr(0, 4)), fold_case(hash.substr(4, 4)), without_trailing_slashes(server.url),
                      hash));
    std::string name;
    for (const Duration deadline = os::monotonic_now() + time_to_confirm; name.empty();
         name = json::text(api.get("/session"), "name")) {
        if (os::monotonic_now() > deadline)
            throw Error("nobody has confirmed the login within {}", format_duration(time_to_confirm));
        std::this_thread::sleep_for(std::chrono::seconds(1));
    }
    const store::Home home = store::Home::locate();
    home.create();
    os::make_folders(home.logins());
    if (!os::make_private(home.logins())) throw Error("cannot close {} to other users", home.logins().string());
    os::replace_file(login_file(server.url), with_token.token + "\n");
    print(fmt::format("Logged in as {}.\n", printable(name)));
    if (!os::environment_variable("CIORCH_TOKEN").empty())
        print_warning("CIORCH_TOKEN is set, and is used in place of this login");
}

void logout(const ServerOptions& server) {
    check_server_named(server);
    ServerOptions with_token = server;
    with_token.token_file = login_file(server.url);
    if (!os::exists(with_token.token_file)) throw Error("you have not logged in to {}", server.url);
    ApiClient(with_token).call("DELETE", "/session");
    os::remove_tree(with_token.token_file);
    print("Logged out.\n");
}

}  // namespace ciorch::cli
