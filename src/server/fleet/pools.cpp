#include "pools.hpp"

#include <algorithm>

#include "ciorch/net/address.hpp"
#include "ciorch/os/system.hpp"
#include "ciorch/pool/pool.hpp"

namespace ciorch::server {
namespace {

schedule::Machine machine_of(const pool::Settings& settings) {
    schedule::Machine machine{.architecture = os::architecture(),
                              .slots = settings.max,
                              .platforms = settings.platforms,
                              .labels = settings.labels,
                              .isolates = settings.isolates,
                              .pool_limits = settings.limits};
    if (!machine.labels.empty()) append(machine.labels, {"self-hosted", "linux"});
    return machine;
}

coordinator::PoolSetback setback_of(pool::Mishap::Kind kind) {
    switch (kind) {
        case pool::Mishap::Kind::never_started: return coordinator::PoolSetback::never_started;
        case pool::Mishap::Kind::lost: return coordinator::PoolSetback::lost;
        default: return coordinator::PoolSetback::failed;
    }
}

}  // namespace

class Pools::Link : public coordinator::PoolLink {
public:
    Link(const Core& core, pool::Settings given, const Path& folder) : settings(std::move(given)) {
        if (settings.server_url.empty()) settings.server_url = core.settings.public_url;
        pool::Identity identity = pool::identity_in(folder);
        identity.tell = [&core, name = settings.name](const std::string& text) {
            core.tell(fmt::format("the pool '{}': {}", name, text));
        };
        if (const auto url = net::parse_base_url(settings.server_url); url && url->address.is_loopback())
            identity.tell(fmt::format("its agents reach {} only on this machine; for others, set its server-url",
                                      settings.server_url));
        auto driver = pool::make_driver(settings, identity);
        const auto report = [&core](const std::vector<pool::Mishap>& mishaps) {
            core.loop.call([&] {
                for (const auto& [job, kind, reason] : mishaps)
                    core.coordinator.report_setback(job, setback_of(kind), reason);
            });
        };
        pool.emplace(settings, identity.prefix, std::move(driver), pool::Pool::Surroundings{report, core.tell});
    }

    void start(protocol::JobId job, const protocol::Assignment& assignment) override { pool->start(job, assignment); }
    void note_arrival(protocol::JobId job) override { pool->note_arrival(job); }
    void release(protocol::JobId job, bool has_finished) override { pool->release(job, has_finished); }
    std::string awaited_by(protocol::JobId job) const override { return pool->awaited_by(job); }

    pool::Settings settings;
    std::optional<pool::Pool> pool;
};

Pools::Pools() = default;
Pools::~Pools() = default;

void Pools::open(const Core& core, const Path& parent) {
    core_ = &core;
    for (const pool::Settings& settings : core.settings.pools)
        links_.push_back(std::make_unique<Link>(core, settings, parent / settings.name));
    for (const auto& link : links_)
        link->pool->open(core.coordinator.add_pool(link->settings.name, machine_of(link->settings), *link));
    for (const auto& link : links_) core.coordinator.close(coordinator::pool_id(link->settings.name), {});
}

void Pools::wind_down() {
    for (const auto& link : links_)
        core_->coordinator.close(coordinator::pool_id(link->settings.name), "waits for the server to start again");
}

Strings Pools::remains() const {
    Strings names;
    for (const auto& link : links_) append(names, link->pool->remains());
    return names;
}

void Pools::stop() {
    for (const auto& link : links_) link->pool->close();
}

std::vector<coordinator::AgentName> without_pools(std::vector<coordinator::AgentName> names, const Settings& settings) {
    for (const pool::Settings& each : settings.pools)
        std::erase_if(names,
                      [&](const coordinator::AgentName& name) { return name.id == coordinator::pool_id(each.name); });
    return names;
}

}  // namespace ciorch::server
