#include "pools.hpp"

#include "ciorch/base/hash.hpp"
#include "ciorch/base/log.hpp"
#include "ciorch/net/address.hpp"
#include "ciorch/os/platform.hpp"
#include "ciorch/pool/pool.hpp"

#include "../registry_records.hpp"

namespace ciorch::server {
namespace {

schedule::Machine machine_of(const pool::Settings& settings) {
    schedule::Machine machine{.architecture = os::architecture(),
                              .slots = settings.max,
                              .platforms = settings.platforms,
                              .labels = settings.labels,
                              .isolates = settings.isolates,
                              .pool_limits = settings.limits,
                              .repositories = settings.repositories};
    if (!machine.labels.empty()) append(machine.labels, {"self-hosted", "linux"});
    return machine;
}

coordinator::PoolFailure failure_of(pool::AgentFailure::Kind kind) {
    switch (kind) {
        case pool::AgentFailure::Kind::never_started: return coordinator::PoolFailure::never_started;
        case pool::AgentFailure::Kind::lost: return coordinator::PoolFailure::lost;
        default: return coordinator::PoolFailure::failed;
    }
}

class RegistryRecords final : public pool::Records {
public:
    RegistryRecords(store::Registry& registry, std::string prefix) : registry_(registry), prefix_(std::move(prefix)) {}

    StringMap all() override {
        StringMap texts;
        for (const PoolRecord& each : registry_.list<PoolRecord>(prefix_)) texts[each.name] = each.text;
        return texts;
    }

    void write(const std::string& name, const std::string& text) override {
        registry_.put(prefix_ + name, PoolRecord{name, text});
    }
    void remove(const std::string& name) override { registry_.remove<PoolRecord>(prefix_ + name); }

private:
    store::Registry& registry_;
    std::string prefix_;
};

pool::Identity identity_of(const std::string& name, const Path& folder, const Pools::Sharing& sharing) {
    if (sharing.registry == nullptr) return pool::identity_in(folder);
    os::make_folders(folder);
    const std::string prefix = fmt::format("ciorch-{}-", sha256_hex(sharing.id + name).substr(0, 10));
    return {prefix, folder, {}, std::make_shared<RegistryRecords>(*sharing.registry, sharing.id + prefix)};
}

}  // namespace

class Pools::Link : public coordinator::PoolLink {
public:
    Link(Pools& owner, pool::Settings given, const std::string& public_url, pool::Identity identity)
        : settings(std::move(given)) {
        if (settings.server_url.empty()) settings.server_url = public_url;
        identity.notify = [name = settings.name](const std::string& text) {
            log::warning("the pool '{}': {}", name, text);
        };
        if (const auto url = net::parse_base_url(settings.server_url); url && url->address.is_loopback())
            identity.notify(fmt::format("its agents reach {} only on this machine; for others, set its server-url",
                                        settings.server_url));
        auto driver = pool::make_backend(settings, identity);
        const auto report = [&owner](const std::vector<pool::AgentFailure>& failures) {
            owner.loop_.post([&pools = owner.coordinator_.pools(), failures] {
                for (const auto& [job, kind, reason] : failures) pools.report_failure(job, failure_of(kind), reason);
            });
        };
        pool.emplace(settings, identity.prefix, std::move(driver),
                     pool::Pool::Callbacks{report, [](const std::string& text) { log::warning("{}", text); }});
    }

    void start(protocol::JobId job, const protocol::Assignment& assignment) override { pool->start(job, assignment); }
    void note_connected(protocol::JobId job) override { pool->note_connected(job); }
    void release(protocol::JobId job, bool has_finished) override { pool->release(job, has_finished); }
    std::string awaited_by(protocol::JobId job) const override { return pool->awaited_by(job); }

    pool::Settings settings;
    std::optional<pool::Pool> pool;
};

Pools::Pools(os::Executor& loop, coordinator::Coordinator& coordinator) : loop_(loop), coordinator_(coordinator) {}
Pools::~Pools() = default;

void Pools::open(const Settings& settings, const Path& parent, const Sharing& sharing) {
    for (const pool::Settings& each : settings.pools)
        links_.push_back(std::make_unique<Link>(*this, each, settings.public_url,
                                                identity_of(each.name, parent / each.name, sharing)));
    for (const auto& link : links_)
        link->pool->open(coordinator_.pools().add_pool(link->settings.name, machine_of(link->settings), *link));
    for (const auto& link : links_) coordinator_.agents().set_closed(coordinator::pool_id(link->settings.name), {});
}

void Pools::wind_down() {
    for (const auto& link : links_)
        coordinator_.agents().set_closed(coordinator::pool_id(link->settings.name),
                                         "waits for the server to start again");
}

Strings Pools::remains() const {
    Strings names;
    for (const auto& link : links_) append(names, link->pool->remains());
    return names;
}

void Pools::stop() {
    for (const auto& link : links_) link->pool->close();
}

}  // namespace ciorch::server
