#include "ciorch/server/pool_agent_listener.hpp"

#include "ciorch/net/address.hpp"
#include "ciorch/net/certificate.hpp"

#include "../api/routes.hpp"
#include "pools.hpp"

namespace ciorch::server {

struct PoolAgentListener::Parts {
    Parts(Settings given, const std::string& host, const Path& scratch, store::RunStore& store, os::EventLoop& its_loop,
          coordinator::Coordinator& coordinator)
        : settings(std::move(given)),
          loop(its_loop),
          client(loop, coordinator),
          pools(loop, coordinator),
          fleet(loop, store.clock(), coordinator, counters, settings.agent_timeout),
          jobs{settings, store, client, nullptr, threads, threads} {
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
        server.emplace(std::move(listener.socket), settings.http, requests,
                       [this](const net::Request& request) { return answer(request); });
        os::remove_tree(settings.http.key);
        pools.open(settings, scratch, {});
    }

    net::Response answer(const net::Request& request) {
        const std::string storage = std::string(protocol::storage_path) + "/";
        if (request.path == protocol::pool_path) return accept_agent(client, fleet, {request});
        if (request.path.starts_with(storage))
            return answer_job_call(jobs, {request, {{"method", request.path.substr(storage.size())}}});
        throw net::Refusal(404, "this is a local run, which answers only its own agents");
    }

    Settings settings;
    os::EventLoop& loop;
    CoordinatorClient client;
    Counters counters;
    Pools pools;
    Fleet fleet;
    os::ThreadPool requests{1};
    os::ThreadPool threads{8};
    JobServices jobs;
    std::optional<net::Server> server;
};

PoolAgentListener::PoolAgentListener(Settings settings, const std::string& host, const Path& scratch,
                                     store::RunStore& store, os::EventLoop& loop, coordinator::Coordinator& coordinator)
    : parts_(std::make_unique<Parts>(std::move(settings), host, scratch, store, loop, coordinator)) {}

PoolAgentListener::~PoolAgentListener() {
    try {
        parts_->loop.run_during([this] {
            parts_->server.reset();
            parts_->pools.stop();
        });
    } catch (const std::exception&) {
        std::terminate();  // its threads still use it
    }
}

Strings PoolAgentListener::remains() const {
    return parts_->pools.remains();
}

}  // namespace ciorch::server
