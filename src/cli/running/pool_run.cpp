#include "pool_run.hpp"

#include "ciorch/net/address.hpp"
#include "ciorch/os/platform.hpp"

#include "../settings/pool_config.hpp"

namespace ciorch::cli {
namespace {

net::Address call_back_address(const settings::MachineOptions& options) {
    const auto address = net::parse_address(options.listen.empty() ? os::host_name() : options.listen, 0);
    if (!address) throw Error("--listen: {}", address.error());
    return *address;
}

server::Settings listener_settings(const settings::Values& values, const Strings& secret_files,
                                   const store::Home& home) {
    const settings::MachineOptions& options = values.machine;
    // The machine's name may mean loopback here, and something else on the nodes.
    server::Settings settings{.listen = options.listen.empty() ? "0.0.0.0:0" : call_back_address(options).text(),
                              .runs = values,
                              .pools = {pool_for_run(options, secret_files)}};
    hide_from_jobs(settings.pools.front(), home, {options.pool_file});
    settings.http.most_connections += 4 * std::min<std::uint64_t>(settings.pools.front().max, 100'000);
    return settings;
}

}  // namespace

PoolRun::PoolRun(const settings::Values& values, const Strings& secret_files, store::RunStore& store,
                 os::EventLoop& loop, coordinator::Coordinator& coordinator, coordinator::Observer& observer)
    : coordinator_(coordinator),
      observer_(observer),
      scratch_(store.home().cache, "pool-"),
      listener_(listener_settings(values, secret_files, store.home()), call_back_address(values.machine).host,
                scratch_.path(), store, loop, coordinator) {}

void PoolRun::warn_of_waits(store::RunId run) {
    constexpr Duration interval = std::chrono::seconds(3);
    Duration& next = next_warning_.try_emplace(run, os::monotonic_now() + interval).first->second;
    if (os::monotonic_now() < next) return;
    next = os::monotonic_now() + interval;
    for (const auto& [serial, awaited] : coordinator_.runs().waits(run, std::nullopt).cells) {
        const bool is_backends = awaited.starts_with("the pool") && !awaited.contains(": its ");
        if (is_backends) observer_.warn("jobs wait for " + awaited);
    }
}

}  // namespace ciorch::cli
