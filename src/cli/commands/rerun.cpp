
#include "ciorch/os/platform.hpp"
#include "ciorch/plan/step_names.hpp"

#include "../history/api_client.hpp"
#include "../history/follow.hpp"
#include "../history/history_source.hpp"
#include "../running/execution.hpp"
#include "../running/local_run.hpp"
#include "../settings/run_settings.hpp"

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
    if (options.continues) throw Error("--continue does not apply to a server, whose jobs have no shell; use --resume");
    if (!execution.secrets.empty() || !execution.secret_files.empty() || !execution.env.empty() || execution.debug)
        throw Error("a server repeats a run as it was, so --secret, --secret-file, --env and --debug do not apply");
    const store::RunId earlier = open_history(options.server)->look_up(run).id;
    Json request{{"failed", options.only_failed}, {"cells", options.cells}};
    ask_to_resume(options.resume, request);
    const Json started = ApiClient(options.server).call("POST", fmt::format("/runs/{}/rerun", earlier), request);
    announce_run(options.server, json::text(started, "id"), json::text(started, "url"));
    return follow_runs(options.server, {json::text(started, "id")}, execution);
}

}  // namespace

int rerun(const RerunOptions& options) {
    check(options.execution);
    if (!is_history_here(options.server)) return rerun_on_server(options, options.run);
    const store::Home home = store::Home::locate();
    const auto store = store::open_run_store(home);
    const store::RunRecord earlier = find_run(*store, options.run);
    if (earlier.provenance.is_served()) return rerun_on_server(options, std::to_string(earlier.id));
    os::Fd source_guard = coordinator::protect_sources(home);
    coordinator::Launch launch = coordinator::repeat_launch(
        *store, earlier, options.only_failed || (options.continues && options.cells.empty()), options.cells);
    settings::Values values = resolve_settings(launch.request, options.execution);
    launch.request.resume = local_resume_request(options.resume, values);
    if (launch.workflows) plan::check_first_step(launch.request.resume.from, {launch.workflows});
    if (options.continues && !values.machine.pool.empty())
        throw Error("--continue does not apply to a pool, which keeps no workspaces");
    if (options.continues) os::require_linux("continuing a job");
    if (options.continues) launch.request.resume = {.mode = protocol::ResumeRequest::Mode::as_left, .run = earlier.id};
    const auto host = settle_machine(home, options.execution.secret_files, values.machine);
    LocalRun local_run(home, options.execution, values, host);
    coordinator::apply_settings(launch.request, values);
    apply(options.execution, launch);
    recover_values(launch.request.secret_names, launch.secrets, "--secret");
    recover_values(launch.request.passed_env_names, launch.passed_env, "--env");
    std::vector<coordinator::Launch> launches;
    launches.push_back(std::move(launch));
    return local_run.run(std::move(launches), [&] { source_guard.close(); });
}

}  // namespace ciorch::cli
