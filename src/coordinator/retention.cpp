#include "ciorch/coordinator/retention.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "ciorch/coordinator/launch.hpp"
#include "ciorch/coordinator/run_notes.hpp"
#include "ciorch/coordinator/shared_sources.hpp"
#include "ciorch/git/snapshot.hpp"

namespace ciorch::coordinator {
namespace {

/// The runs that tables are compared with. It must be asked about each run that has ended, the newest first.
class NeededBaselines {
public:
    explicit NeededBaselines(store::RunStore& store) : store_(store), latest_(store.current_baselines()) {}

    bool includes(const store::RunRecord& run) {
        const bool is_latest = std::ranges::count(latest_, run.id) > 0;
        const bool is_accepted = !run.accepted_by.empty();
        if (!run.partial.empty() || (run.conclusion != Conclusion::success && !is_accepted)) return is_latest;
        std::set<std::string>& lacking = lacking_[{run.directory, run.path, run.ref}];
        bool is_needed = is_latest;
        if (!lacking.empty()) {
            for (const store::CellRecord& cell : store_.find_cells(run.id, {.needs_tables = true}).cells) {
                if (is_accepted || cell.conclusion == Conclusion::success) is_needed |= lacking.erase(cell.cell) > 0;
            }
        }
        if (!is_latest) return is_needed;
        for (const store::CellRecord& cell : store_.brief_cells(run.id, -1)) {
            if (cell.conclusion != Conclusion::success) lacking.insert(cell.cell);
        }
        return true;
    }

private:
    store::RunStore& store_;
    std::vector<store::RunId> latest_;
    /// By directory, workflow and ref: the cells that were skipped or have failed in the latest baseline, and so are
    /// compared with an earlier run.
    std::map<Strings, std::set<std::string>> lacking_;
};

std::size_t remove_idle_actions(const store::Home& home, const store::ExpiryClock& clock, double days) {
    // A job copies an action just after asking for it, without the lock.
    constexpr double shortest_days = 1.0 / 24;
    const Timestamp since = clock.days_ago(std::max(days, shortest_days));
    std::size_t removed = 0;
    for (const Path& mirror : os::list_folder(home.actions())) {
        const os::Fd guard = os::lock(mirror, os::LockMode::exclusive);
        for (const Path& files : os::list_folder(mirror)) {
            const Timestamp used_at = os::is_folder(files) ? os::modified_at(files) : 0;
            if (used_at != 0 && used_at <= since && os::remove_tree(files)) ++removed;
        }
    }
    return removed;
}

/// The run's file is quicker to read than its request, but may be unreadable, or missing after a full disk.
Path source_of_run(store::RunStore& store, store::RunId run) {
    const auto grant = RunNotes(store.blobs(), run).grant();
    if (grant && !grant->source.empty()) return grant->source;
    return store.find_run(run) ? Path(stored_request(store, run).grant.source) : Path();
}

std::size_t remove_unused_snapshots(store::RunStore& store) {
    const store::Home& home = store.home();
    if (!os::exists(home.sources()) && !store.blobs().find(transfers_prefix)) return 0;
    std::set<Path> kept;
    store::RunId last = 0;
    const auto collect_from_new_runs = [&] {
        for (const store::RunId run : store.run_ids(last)) {
            git::Snapshot::collect(source_of_run(store, run), kept);
            last = run;
        }
    };
    collect_from_new_runs();  // first without the lock, under which no run can start
    UnusedSharedSources shared(store.blobs());
    shared.keep(kept);
    const os::Fd guard = os::lock_folder(home.sources(), os::LockMode::exclusive);
    collect_from_new_runs();
    shared.keep(kept);
    shared.remove();
    return git::Snapshot::remove_others(home.sources(), kept);
}

}  // namespace

os::Fd protect_sources(const store::Home& home) {
    return os::lock_folder(home.sources(), os::LockMode::shared);
}

Reclaimed collect_garbage(store::RunStore& store, const Retention& retention) {
    const store::Home& home = store.home();
    const store::ExpiryClock clock = store.expiry_clock();
    store::CacheLimits cache_limits = retention.caches;
    cache_limits.idle_days = clock.with_jumps(cache_limits.idle_days);
    Reclaimed reclaimed;
    for (const store::Caches& caches : store::Caches::all(store.blobs(), store.clock()))
        reclaimed.cache_bytes += caches.evict(cache_limits);
    NeededBaselines baselines(store);
    store.for_each_run([&](const store::RunRecord& run) {
        if (run.status != Status::completed) return;
        reclaimed.artifact_bytes += store.artifacts(run.id).remove_expired(clock.without_jumps());
        if (!retention.run_days || baselines.includes(run) || run.finished_at > clock.days_ago(*retention.run_days))
            return;
        if (retention.spares_local_runs && !run.provenance.is_served()) return;
        store.remove_run(run.id);
        ++reclaimed.runs;
    });
    reclaimed.actions = remove_idle_actions(home, clock, retention.action_days);
    reclaimed.snapshots = remove_unused_snapshots(store);
    return reclaimed;
}

}  // namespace ciorch::coordinator
