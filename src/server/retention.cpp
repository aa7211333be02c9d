#include "retention.hpp"

#include <algorithm>

#include "ciorch/coordinator/housekeeping.hpp"

#include "api/idempotency.hpp"

namespace ciorch::server {

void apply_retention(const Core& core) {
    const Settings& settings = core.settings;
    using Days = std::chrono::duration<double, std::chrono::days::period>;
    const double run_days = Days(settings.run_retention).count();
    store::Store own(core.home());  // so that its long walk holds up no other connection
    const auto reclaimed =
        coordinator::collect_garbage(own, {.caches = settings.caches, .run_days = run_days, .spares_local_runs = true});
    if (reclaimed.runs > 0) core.tell("retention has removed " + count_of(reclaimed.runs, "run"));
    const store::ExpiryClock clock = own.expiry_clock();
    core.catalog.registry.remove_deliveries(clock.days_ago(Days(settings.delivery_retention).count()));
    forget_answers(core.catalog.registry, clock.days_ago(1));

    const std::vector<Path> mirrors = os::list_folder(core.home().mirrors());
    std::set<Path> needed;
    for (const Repository& each : core.catalog.registry.list<Repository>())
        needed.insert(mirror_folder(core.home(), each.name));
    for (const auto& name : own.repositories()) needed.insert(mirror_folder(core.home(), name));
    for (const Path& mirror : mirrors) {
        // What a mirror keeps beside its folder starts with its name.
        if (std::ranges::none_of(needed, [&](const Path& each) { return mirror.native().starts_with(each.native()); }))
            os::remove_tree(mirror);
    }
}

}  // namespace ciorch::server
