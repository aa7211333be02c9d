#include "ciorch/environment/bases.hpp"
#include "ciorch/environment/clean_up.hpp"
#include "ciorch/environment/containers.hpp"
#include "ciorch/environment/failed_cells.hpp"

#include "../commands.hpp"
#include "../machine/machine.hpp"
#include "../terminal/terminal.hpp"

namespace ciorch::cli {
namespace {

/// On a full disk the store cannot be opened, and making room matters more than a jump of the clock.
store::ExpiryClock read_expiry_clock(const store::Home& home) {
    try {
        return store::open_run_store(home)->expiry_clock();
    } catch (const Error&) {
        return {timestamp_now()};
    }
}

}  // namespace

void gc(const GcOptions& options) {
    const store::Home home = store::Home::locate();
    home.create();
    const environment::Folders folders = folders_of(home);
    // Files go first, since on a full disk the store cannot be opened.
    environment::remove_leftover_containers(folders);
    environment::remove_stale_work(folders);
    const store::ExpiryClock clock = read_expiry_clock(home);
    const Timestamp since = clock.days_ago(options.environment_days);
    std::size_t failed = environment::evict_failed_cells(folders, {options.settings.failed_space, since});
    const auto idle = environment::remove_idle_environments(folders, clock.with_jumps(options.environment_days));
    const auto host = environment::HostSettings::of_this_process(folders, options.settings.machine.environments);
    const std::size_t bases = environment::BaseStore(host).remove_idle(since);

    const auto store = store::open_run_store(home);
    coordinator::Retention retention = options.retention;
    retention.caches = options.settings.cache_limits;
    const coordinator::Reclaimed reclaimed = coordinator::collect_garbage(*store, retention);
    print(fmt::format("Removed {} of caches, {} of expired artifacts, {}, {} and {}.\n",
                      format_size(reclaimed.cache_bytes), format_size(reclaimed.artifact_bytes),
                      count_of(reclaimed.actions, "fetched action"), count_of(reclaimed.runs, "run"),
                      count_of(reclaimed.snapshots, "source snapshot")));
    const auto has_run = [&](const std::string& run) {
        return store->find_run(static_cast<store::RunId>(parse_count(run).value_or(0))).has_value();
    };
    failed += environment::evict_failed_cells(folders, {options.settings.failed_space, since, has_run});
    print(fmt::format("Removed {}, {}, {}, {} and {}.\n", count_of(failed, "failed workspace"),
                      count_of(idle.environments, "conda environment"), count_of(idle.packages, "conda package"),
                      count_of(idle.images, "built image"), count_of(bases, "base")));
    for (const store::ClockJump& jump : clock.jumps)
        print(fmt::format(
            "From {} to {}, ciorch was not used or the clock jumped. That time adds to no age for a week.\n",
            format_timestamp(jump.from), format_timestamp(jump.to)));
}

}  // namespace ciorch::cli
