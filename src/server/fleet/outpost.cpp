#include "ciorch/server/outpost.hpp"

#include <thread>

#include "ciorch/net/address.hpp"
#include "ciorch/net/certificate.hpp"

#include "../api/routes.hpp"
#include "pools.hpp"

namespace ciorch::server {

struct Outpost::Parts {
    Parts(Settings given, const Path& scratch, store::Store& store, os::EventLoop& loop,
          coordinator::Coordinator& coordinator, coordinator::Observer& observer)
        : settings(std::move(given)),
          catalog({scratch / "state", scratch / "state"}, Path()),
          core{settings, catalog, store, counters, tell, loop, coordinator, observer} {}

    void open(const std::string& host, const Path& scratch) {
        const net::Certificate made = net::make_certificate(host);
        settings.http.certificate = scratch / "certificate.pem";
        settings.http.key = scratch / "key.pem";
        os::write_file(settings.http.certificate, made.certificate);
        os::write_file(settings.http.key, made.key);
        net::Listener listener = net::listen_on(settings.listen);
        for (pool::Settings& each : settings.pools) {
            each.server_url = "https://" + net::Address{host, listener.port}.text();
            each.agent["certificates"] = made.certificate;
        }
        server.emplace(std::move(listener.socket), settings.http,
                       [this](const net::Request& request) { return answer(request); });
        os::remove_tree(settings.http.key);
        pools.open(core, scratch);
    }

    net::Response answer(const net::Request& request) {
        const std::string supplies = std::string(protocol::supplies_path) + "/";
        if (request.path == protocol::pool_path) return accept_pooled_agent(core, fleet, {request});
        if (request.path.starts_with(supplies))
            return answer_supply_call(core, {request, {{"method", request.path.substr(supplies.size())}}});
        throw net::Refusal(404, "this is a local run, which answers only its own agents");
    }

    Settings settings;
    /// Agents come and go all the time, and the run's own output says what matters of that.
    Tell tell = [](const std::string& /*message*/) {};
    Catalog catalog;
    Counters counters;
    Core core;
    Pools pools;
    Fleet fleet{core, {}};
    std::optional<net::Server> server;
};

Outpost::Outpost(Settings settings, const std::string& host, const Path& scratch, store::Store& store,
                 os::EventLoop& loop, coordinator::Coordinator& coordinator, coordinator::Observer& observer)
    : parts_(std::make_unique<Parts>(std::move(settings), scratch, store, loop, coordinator, observer)) {
    parts_->open(host, scratch);
}

Outpost::~Outpost() {
    try {
        parts_->core.loop.run_during([this] {
            parts_->server.reset();
            parts_->pools.stop();
        });
    } catch (const std::exception&) {
        std::terminate();  // its threads still use it
    }
}

Strings Outpost::remains() const {
    return parts_->pools.remains();
}

}  // namespace ciorch::server
