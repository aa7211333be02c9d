#include <algorithm>

#include "ciorch/base/json_codec.hpp"
#include "ciorch/git/snapshot.hpp"
#include "ciorch/os/system.hpp"

#include "../history/follow.hpp"
#include "../history/history_source.hpp"
#include "../history/server_link.hpp"
#include "../running/engine.hpp"
#include "../running/execution.hpp"
#include "../settings/run_settings.hpp"
#include "../terminal/terminal.hpp"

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

int rerun_on_server(const RerunOptions& options, const std::string& run) {
    const Execution& execution = options.execution;
    refuse_local_options(execution);
    if (!execution.secrets.empty() || !execution.secret_files.empty() || !execution.env.empty() || execution.debug)
        throw Error("a server repeats a run as it was, so --secret, --secret-file, --env and --debug do not apply");
    const store::RunId earlier = open_history(options.server)->look_up(run).id;
    const Json started = ServerLink(options.server)
                             .call("POST", fmt::format("/runs/{}/rerun", earlier),
                                   Json{{"failed", options.only_failed}, {"cells", options.cells}});
    announce_run(options.server, json::text(started, "id"), json::text(started, "url"));
    return follow_runs(options.server, {json::text(started, "id")}, execution);
}

}  // namespace

int rerun(const RerunOptions& options) {
    check(options.execution);
    if (!options.server.url.empty()) return rerun_on_server(options, options.run);
    const store::Home home = store::Home::locate();
    const auto [id, request] = [&] {  // the store must be closed again when the engine starts
        store::Store store(home);
        const store::RunId found = find_run(store, options.run).id;
        return std::pair(found, coordinator::stored_request(store, found));
    }();
    if (request.provenance.is_served()) return rerun_on_server(options, std::to_string(id));
    const settings::Values values = resolve_settings(request, options.execution);
    Engine engine(home, options.execution, values);
    os::Fd source_guard = coordinator::protect_sources(home);
    const store::RunRecord earlier = find_run(engine.store(), std::to_string(id));
    if (earlier.status != Status::completed) throw Error("run {} has not ended", earlier.id);

    coordinator::Launch launch{.request = request,
                               .pins = earlier.actions,
                               .earlier = earlier,
                               .only_failed = options.only_failed,
                               .chosen_cells = options.cells};
    if (!options.cells.empty()) coordinator::check_chosen_cells(options.cells, engine.store().cells(earlier.id));
    launch.request.skip_platforms = values.skip_platforms;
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
