#include "server_link.hpp"

#include <thread>

#include "ciorch/base/json.hpp"
#include "ciorch/net/http.hpp"
#include "ciorch/os/event_loop.hpp"
#include "ciorch/os/local_socket.hpp"
#include "ciorch/os/system.hpp"
#include "ciorch/server/daemon.hpp"

#include "../settings/settings.hpp"

namespace ciorch::cli {
namespace {

net::Answer answer_here(const net::Call& call) {
    const auto question = std::min(call.target.find('?'), call.target.size());
    net::Request request{.method = call.method,
                         .read_body = [&](const auto& consume) { consume(call.body); },
                         .raw_path = call.target.substr(0, question)};
    for (const auto& pair : split(call.target.substr(std::min(question + 1, call.target.size())), '&')) {
        if (const auto equals = pair.find('='); equals != std::string::npos)
            request.query[pair.substr(0, equals)] = net::percent_decode(pair.substr(equals + 1));
    }
    net::Response response = server::administer(store::Home::locate(), request);
    return {response.status, {}, std::move(response.body)};
}

/// Whether a server has this state. One that is starting or ending has it with no socket, and is waited for.
bool await_local_server(const store::Home& home, Duration patience) {
    for (const Duration deadline = os::monotonic_now() + patience; server::is_served(home);) {
        try {
            os::connect_to(home.socket());
            return true;
        } catch (const Error&) {
            if (os::monotonic_now() >= deadline) return true;
            std::this_thread::sleep_for(Duration(20));
        }
    }
    return false;
}

/// Repeats a change whose answer was lost, under a key by which the server knows it again.
net::Answer exchange(net::Client& client, net::Call call) {
    if (call.method == "GET") return client.send(call);
    constexpr Duration time_for_repeats = std::chrono::seconds(10);
    call.headers["Idempotency-Key"] = os::random_hex(16);
    std::optional<Duration> deadline;
    for (Duration pause(100);; pause = std::min(2 * pause, Duration(1000))) {
        std::string problem;
        try {
            net::Answer answer = client.send(call);
            // With these two, a proxy says that it has lost the answer.
            if (deadline ? !answer.is_outage() : answer.status != 502 && answer.status != 504) return answer;
            problem = answer.complaint();
        } catch (const net::Unanswered& error) {
            problem = error.what();
        } catch (const net::Unreachable& error) {
            if (!deadline) throw;
            problem = error.what();
        }
        if (!deadline) deadline = os::monotonic_now() + time_for_repeats;
        if (os::monotonic_now() >= *deadline)
            throw net::Unanswered("{}; see whether the request took effect before you repeat it", problem);
        std::this_thread::sleep_for(pause);
    }
}

}  // namespace

net::ClientOptions client_options(const ServerOptions& options) {
    net::ClientOptions client{options.url, options.ca_file};
    const std::string token(
        trim(options.token_file.empty() ? os::environment_variable("CIORCH_TOKEN") : read_text(options.token_file)));
    if (token.empty() && !options.token_file.empty()) throw Error("the token file {} is empty", options.token_file);
    if (token != printable(token) || token.contains(' '))
        throw Error("the token must be one word, as 'ciorch token create' prints it");
    if (!token.empty()) client.headers["Authorization"] = "Bearer " + token;
    return client;
}

std::string repository_target(const std::string& repository) {
    const Strings words = split(repository, '/');
    if (words.size() != 2 || words[0].empty() || words[1].empty())
        throw Error("'{}' is not of the form OWNER/NAME", repository);
    return fmt::format("/repos/{}/{}", net::percent_encode(words[0]), net::percent_encode(words[1]));
}

ServerLink::ServerLink(const ServerOptions& options) {
    const bool is_remote = !options.url.empty();
    const store::Home home = store::Home::locate();
    if (!is_remote && !await_local_server(home, options.patience)) return;
    net::ClientOptions client =
        is_remote ? client_options(options) : net::ClientOptions{"unix:" + home.socket().native()};
    client.patience = options.patience;
    client_ = std::make_unique<net::Client>(std::move(client));
}

net::Answer ServerLink::send(net::Call call) {
    call.target = "/api/v1" + call.target;
    net::Answer answer = client_ ? exchange(*client_, std::move(call)) : answer_here(call);
    if (answer.is_outage()) throw net::Unreachable("{}", answer.complaint());
    if (!answer.ok()) throw Error("{}", answer.complaint());
    return answer;
}

Json ServerLink::call(const std::string& method, const std::string& target, const Json& body) {
    net::Call request{method, target};
    if (!body.is_null()) {
        request.headers["Content-Type"] = "application/json";
        request.body = json::dump(body);
    }
    const auto json = json::parse(send(std::move(request)).body);
    if (!json) throw Error("the answer is not JSON; is that the URL of a ciorch server?");
    return *json;
}

Json ServerLink::get_pages(const std::string& target, std::string_view name, std::size_t limit) {
    constexpr std::size_t page_size = 500;
    Json items = Json::array();
    for (std::string before; items.size() < limit;) {
        const Json page = get(fmt::format("{}limit={}{}", target, std::min(limit - items.size(), page_size), before));
        items.insert(items.end(), json::member(page, name).begin(), json::member(page, name).end());
        if (json::member(page, "next").is_null()) break;
        before = "&before=" + json::text(page, "next");
    }
    return items;
}

}  // namespace ciorch::cli
