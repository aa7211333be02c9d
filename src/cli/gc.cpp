#include "ciorch/environment/host.hpp"

#include "commands.hpp"
#include "terminal.hpp"

namespace ciorch::cli {

int gc(const coordinator::Retention& retention) {
    store::Store store(store::Home::locate());
    environment::remove_stale_work(store.home().work());
    const coordinator::Reclaimed reclaimed = coordinator::collect_garbage(store, retention);
    print(fmt::format("Removed {} of caches, {} of expired artifacts, {}, {} and {}.\n",
                      format_size(reclaimed.cache_bytes), format_size(reclaimed.artifact_bytes),
                      count_of(reclaimed.actions, "fetched action"), count_of(reclaimed.runs, "run"),
                      count_of(reclaimed.snapshots, "source snapshot")));
    return exit_code::success;
}

}  // namespace ciorch::cli
