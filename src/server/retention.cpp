#include "retention.hpp"

#include <algorithm>

#include "ciorch/base/log.hpp"
#include "ciorch/coordinator/retention.hpp"

#include "api/idempotency.hpp"
#include "bisect/bisector.hpp"
#include "notifications/notifier.hpp"

namespace ciorch::server {

void apply_retention(const Settings& settings, RepositoryStore& repos, store::RunStore& store) {
    using Days = std::chrono::duration<double, std::chrono::days::period>;
    const double run_days = Days(settings.run_retention).count();
    const auto reclaimed = coordinator::collect_garbage(
        store, {.caches = settings.runs.cache_limits, .run_days = run_days, .spares_local_runs = true});
    if (reclaimed.runs > 0) log::info("retention has removed {}", count_of(reclaimed.runs, "run"));
    const store::ExpiryClock clock = store.expiry_clock();
    repos.registry.remove_deliveries(clock.days_ago(Days(settings.delivery_retention).count()));
    repos.registry.trim_audit_log(clock.days_ago(Days(settings.audit_retention).count()));
    forget_announced_approvals(repos.registry, clock.days_ago(Days(settings.wait_limits.for_approval).count() + 1));
    forget_bisections(repos.registry, store);
    forget_answers(repos.registry, clock.days_ago(1));

    const std::vector<Path> mirrors = os::list_folder(store.home().mirrors());
    std::set<Path> needed;
    for (const Repository& each : repos.registry.list<Repository>())
        needed.insert(mirror_folder(store.home(), each.storage_name()));
    for (const auto& name : store.repositories()) needed.insert(mirror_folder(store.home(), name));
    for (const Path& mirror : mirrors) {
        // What a mirror keeps beside its folder starts with its name.
        if (std::ranges::none_of(needed, [&](const Path& each) { return mirror.native().starts_with(each.native()); }))
            os::remove_tree(mirror);
    }
}

}  // namespace ciorch::server
