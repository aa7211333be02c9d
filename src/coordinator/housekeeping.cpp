#include "ciorch/coordinator/housekeeping.hpp"

#include <algorithm>
#include <limits>
#include <set>

#include "ciorch/coordinator/request.hpp"
#include "ciorch/expr/codec.hpp"
#include "ciorch/git/snapshot.hpp"
#include "ciorch/store/artifacts.hpp"
#include "ciorch/store/record_file.hpp"

#include "run_files.hpp"

namespace ciorch::coordinator {
namespace {

bool is_older(Timestamp time, double days) {
    return static_cast<double>(timestamp_now() - time) >= days * 24 * 3600 * 1000;
}

std::size_t remove_idle_actions(const store::Home& home, double days) {
    // A job copies an action just after asking for it, without the lock.
    constexpr double shortest_days = 1.0 / 24;
    std::size_t removed = 0;
    for (const Path& mirror : os::list_folder(home.actions())) {
        const os::Fd guard = os::lock(mirror, os::LockMode::exclusive);
        for (const Path& files : os::list_folder(mirror)) {
            if (os::is_folder(files) && is_older(os::modified_at(files), std::max(days, shortest_days)) &&
                os::remove_tree(files))
                ++removed;
        }
    }
    return removed;
}

std::size_t remove_unused_snapshots(store::Store& store) {
    const store::Home& home = store.home();
    if (!os::exists(home.sources())) return 0;
    std::set<Path> kept;
    std::set<std::string> seen;
    const auto collect_from_new_runs = [&] {
        for (std::string& run : os::list_names(home.runs())) {
            const auto grant = seen.contains(run) ? std::nullopt : read_grant(home.runs() / run);
            if (!grant) continue;
            git::Snapshot::collect(grant->source, kept);
            seen.insert(std::move(run));
        }
    };
    collect_from_new_runs();  // first without the lock, under which no run can start
    const os::Fd guard = os::lock(home.sources(), os::LockMode::exclusive);
    collect_from_new_runs();
    // A full disk may have kept these from writing their files.
    for (const store::RunRecord& run : store.unfinished_runs()) {
        if (!seen.contains(std::to_string(run.id)))
            git::Snapshot::collect(expr::decode<RunRequest>(store.request(run.id)).grant.source, kept);
    }
    return git::Snapshot::remove_others(home.sources(), kept);
}

}  // namespace

os::Fd protect_sources(const store::Home& home) {
    os::make_folders(home.sources());
    return os::lock(home.sources(), os::LockMode::shared);
}

Reclaimed collect_garbage(store::Store& store, const Retention& retention) {
    const store::Home& home = store.home();
    Reclaimed reclaimed;
    for (const Path& folder : os::list_folder(home.caches())) {
        if (os::is_folder(folder)) reclaimed.cache_bytes += store::Caches(folder).evict(retention.caches);
    }
    const std::vector<store::RunId> baselines = store.current_baselines();
    store.for_each_run([&](const store::RunRecord& run) {
        if (run.status != Status::completed) return;
        reclaimed.artifact_bytes += store::Artifacts(home, run.id).remove_expired();
        if (!retention.run_days || !is_older(run.finished_at, *retention.run_days)) return;
        if (retention.spares_local_runs && !run.provenance.is_served()) return;
        if (std::ranges::count(baselines, run.id) > 0) return;
        store.remove_run(run.id);
        ++reclaimed.runs;
    });
    reclaimed.actions = remove_idle_actions(home, retention.action_days);
    reclaimed.snapshots = remove_unused_snapshots(store);
    return reclaimed;
}

}  // namespace ciorch::coordinator
