#include "pool_run.hpp"

#include "ciorch/net/address.hpp"
#include "ciorch/os/system.hpp"

#include "../settings/pool_config.hpp"

namespace ciorch::cli {
namespace {

net::Address call_back_address(const coordinator::MachineOptions& options) {
    const auto address = net::parse_address(options.listen.empty() ? os::host_name() : options.listen, 0);
    if (!address) throw Error("--listen: {}", address.error());
    return *address;
}

server::Settings outpost_settings(const coordinator::MachineOptions& options, const Strings& secret_files,
                                  const std::vector<coordinator::Launch>& launches, const store::Home& home) {
    const coordinator::Grant& grant = launches.at(0).request.grant;
    if (!grant.substitutes.empty())
        throw Error("--action does not apply to a pool, whose agents do not have the folder");
    // The machine's name may mean loopback here, and something else on the nodes.
    server::Settings settings{.listen = options.listen.empty() ? "0.0.0.0:0" : call_back_address(options).text(),
                              .artifact_cap = grant.artifact_cap,
                              .caches = grant.cache_limits,
                              .pools = {pool_for_run(options, secret_files)}};
    hide_from_jobs(settings.pools.front(), home, {options.pool_file});
    settings.http.most_connections += 4 * std::min<std::uint64_t>(settings.pools.front().max, 100'000);
    return settings;
}

}  // namespace

PoolRun::PoolRun(const coordinator::MachineOptions& options, const Strings& secret_files,
                 const std::vector<coordinator::Launch>& launches, store::Store& store, os::EventLoop& loop,
                 coordinator::Coordinator& coordinator, coordinator::Observer& observer)
    : coordinator_(coordinator),
      observer_(observer),
      scratch_(store.home().cache, "pool-"),
      outpost_(outpost_settings(options, secret_files, launches, store.home()), call_back_address(options).host,
               scratch_.path(), store, loop, coordinator, observer) {}

void PoolRun::tell_waits(store::RunId run) {
    constexpr Duration interval = std::chrono::seconds(3);
    Duration& next = next_words_.try_emplace(run, os::monotonic_now() + interval).first->second;
    if (os::monotonic_now() < next) return;
    next = os::monotonic_now() + interval;
    for (const auto& [serial, awaited] : coordinator_.waits(run).cells) {
        const bool is_engines = awaited.starts_with("the pool") && !awaited.contains(": its ");
        if (is_engines) observer_.warn("jobs wait for " + awaited);
    }
}

}  // namespace ciorch::cli
