#include <algorithm>

#include "ciorch/expr/codec.hpp"
#include "ciorch/git/snapshot.hpp"
#include "ciorch/os/system.hpp"
#include "ciorch/plan/selection.hpp"

#include "engine.hpp"
#include "history.hpp"
#include "terminal.hpp"

namespace ciorch::cli {
namespace {

/// Those that are not given again come from the environment.
void recover_values(const Strings& names, StringMap& values, std::string_view option) {
    const StringMap variables = os::environment_variables();
    Strings missing;
    for (const auto& name : names) {
        if (variables.contains(name)) values.emplace(name, variables.at(name));
        if (!values.contains(name)) missing.push_back(name);
    }
    if (!missing.empty())
        throw Error("the run had {} {}, whose values are not stored; give them again", option, join(missing, ", "));
}

std::shared_ptr<const workflow::CallGraph> load_stored_workflows(const coordinator::RunRequest& request) {
    const auto root = workflow::load_workflow(request.path, value_of(request.workflows, request.path));
    if (!root.workflow)
        throw Error("the run's workflow is not valid for this version of ciorch\n{}", root.render_diagnostics());
    return std::make_shared<workflow::CallGraph>(
        root, plan::select_jobs(*root.workflow, request.job_globs),
        [&](const workflow::Origin& origin) { return value_of(request.workflows, origin.name()); });
}

}  // namespace

int rerun(const RerunOptions& options) {
    check(options.execution);
    const store::Home home = store::Home::locate();
    const auto [id, machine] = [&] {  // the store must be closed again when the engine starts
        store::Store store(home);
        const store::RunId found = find_run(store, options.run).id;
        return std::pair(found, expr::decode<coordinator::RunRequest>(store.request(found)).machine);
    }();
    Engine engine(home, options.execution, machine);
    os::Fd source_guard = coordinator::protect_sources(home);
    const store::RunRecord earlier = find_run(engine.store(), std::to_string(id));
    if (earlier.status != Status::completed) throw Error("run {} has not ended", earlier.id);

    coordinator::Launch launch{.request = expr::decode<coordinator::RunRequest>(engine.store().request(earlier.id)),
                               .pins = earlier.actions,
                               .earlier = earlier,
                               .only_failed = options.only_failed};
    launch.workflows = load_stored_workflows(launch.request);
    if (!launch.request.grant.source.empty()) git::Snapshot::open(launch.request.grant.source).check();
    apply(options.execution, launch);
    recover_values(launch.request.secret_names, launch.secrets, "--secret");
    recover_values(launch.request.passed_env_names, launch.passed_env, "--env");
    std::vector<coordinator::Launch> launches;
    launches.push_back(std::move(launch));
    return engine.run(std::move(launches), [&] { source_guard.close(); });
}

}  // namespace ciorch::cli
