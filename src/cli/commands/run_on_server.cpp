#include <algorithm>

#include "ciorch/base/encoding.hpp"
#include "ciorch/expr/codec.hpp"
#include "ciorch/expr/json.hpp"
#include "ciorch/git/shipment.hpp"
#include "ciorch/net/http.hpp"
#include "ciorch/settings/files.hpp"

#include "../history/follow.hpp"
#include "../history/repository_choice.hpp"
#include "../history/server_link.hpp"
#include "../running/execution.hpp"
#include "../running/run_checks.hpp"
#include "../settings/run_settings.hpp"
#include "../terminal/terminal.hpp"

namespace ciorch::cli {

int run_on_server(const RunOptions& options) {
    if (!options.actions.empty())
        throw Error("--action does not apply to a server's run, whose agents do not have the folder");
    refuse_local_options(options.execution);
    const auto tree = git::WorkingTree::find(std::filesystem::current_path());
    // The server has its own machines, so of this one's files only the URL counts.
    settings::Values values = settings::read_machine_files();
    values.skip_platforms.clear();
    apply_given(options.execution.settings, values);
    LocalEvent event(tree, options.selection, values.github_url);
    // The server reads the workflows of other repositories.
    const auto choices = choose_workflows(tree, event, options.selection, values.skip_platforms,
                                          [](const workflow::Origin&) { return std::nullopt; });
    check_options_against(choices, options);
    if (choices.empty()) return exit_code::success;

    ServerOptions patient = options.server;
    patient.patience = std::chrono::minutes(10);  // it checks all objects before it answers
    ServerLink link(patient);
    const std::string target =
        repository_target(options.repository.empty() ? tree.repository_name()
                                                     : choose_repository(options.repository).name) +
        "/trees";
    const auto known = expr::decode<Strings>(link.get(target)["commits"]);

    expr::Value started;
    {
        const os::TemporaryFolder scratch(std::filesystem::temp_directory_path(), "ciorch-tree-");
        const auto snapshot = git::Snapshot::take(tree, scratch.path());
        event.set_commit(snapshot.commit);
        if (std::ranges::count(choices, "pull_request", &Choice::event) > 0) event.merge_in(snapshot);
        expr::Array workflows;
        for (const Choice& choice : choices) {
            workflows.emplace_back(
                expr::Object{{"path", choice.path},
                             {"texts", expr::encode(choice.workflows->texts())},
                             {"contexts", event.contexts(*choice.workflow, choice.path, choice.event)},
                             {"jobs", expr::encode(choice.job_globs)}});
        }
        coordinator::Launch given;
        apply(options.execution, given);
        expr::Object head{{"workflows", std::move(workflows)},
                          {"matrix", expr::encode(options.selection.matrix)},
                          {"skip_steps", expr::encode(options.skip_steps)},
                          {"env", expr::encode(given.request.env)},
                          {"secret_env", expr::encode(given.passed_env)},
                          {"secrets", expr::encode(given.secrets)},
                          {"debug", given.request.debug}};
        // Only when there are any, since a server of ciorch 0.1.0 refuses them.
        if (!values.skip_platforms.empty()) head.set("skip_platforms", expr::encode(values.skip_platforms));
        if (const auto file = repository_file_for(options.selection))
            head.set("settings", decode_text_file(file->text));
        const os::Fd body = os::make_unnamed_file(scratch.path());
        os::write_all(body.get(), expr::to_json(head) + "\n", "the working tree");
        git::ship(snapshot, known, body.get());
        started =
            value_or_throw(expr::parse_json(link.send({.method = "POST", .target = target, .file = body.get()}).body));
    }
    const expr::Array& urls = started["urls"].items();
    for (std::size_t i = 0; i < started["runs"].items().size(); ++i)
        announce_run(options.server, started["runs"].items()[i], i < urls.size() ? urls[i] : expr::Value());
    return follow_runs(options.server, started["runs"].items(), options.execution);
}

}  // namespace ciorch::cli
