#include <algorithm>

#include "ciorch/base/encoding.hpp"
#include "ciorch/base/json_codec.hpp"
#include "ciorch/git/transfer.hpp"
#include "ciorch/settings/files.hpp"

#include "../history/api_client.hpp"
#include "../history/follow.hpp"
#include "../history/repository_choice.hpp"
#include "../running/execution.hpp"
#include "../running/run_checks.hpp"
#include "../settings/run_settings.hpp"

namespace ciorch::cli {

int run_on_server(const RunOptions& options) {
    if (!options.actions.empty())
        throw Error("--action does not apply to a server's run, whose agents do not have the folder");
    refuse_local_options(options.execution);
    const auto tree = git::WorkingTree::find(os::current_path());
    // The server has its own machines, so of this one's files only the URL counts.
    settings::Values values = settings::read_machine_files();
    values.skip_platforms.clear();
    apply_given(options.execution.settings, values);
    LocalEvent event(tree, options.selection, values.github_url);
    // The server reads the workflows of other repositories.
    const auto choices =
        choose_workflows(load_workflow_files(options.selection.files, tree.root), tree, event, options.selection,
                         values.skip_platforms, [](const workflow::Origin&) { return std::nullopt; });
    check_options_against(choices, options);
    if (choices.empty()) return exit_code::success;

    // The server checks all objects before it answers.
    ApiClient api(options.server, std::chrono::minutes(10));
    const std::string target =
        repository_target(options.repository.empty() ? tree.repository_name()
                                                     : choose_repository(options.repository).name) +
        "/trees";
    const auto known = json::decode<Strings>(api.get(target)["commits"]);

    Json started;
    {
        const os::TemporaryFolder scratch(os::temp_directory_path(), "ciorch-tree-");
        const auto snapshot = git::Snapshot::take(tree, scratch.path());
        event.set_commit(snapshot.commit);
        if (std::ranges::count(choices, "pull_request", &Choice::event) > 0) event.merge_in(snapshot);
        Json workflows = Json::array();
        for (const Choice& choice : choices) {
            workflows.push_back(
                {{"path", choice.path},
                 {"texts", json::encode(choice.workflows->texts())},
                 {"contexts", expr::Value(event.contexts(*choice.workflow, choice.path, choice.event)).json()},
                 {"jobs", json::encode(choice.job_globs)}});
        }
        coordinator::Launch given;
        apply(options.execution, given);
        Json head{{"workflows", std::move(workflows)},
                  {"matrix", json::encode(options.selection.matrix)},
                  {"skip_steps", json::encode(options.skip_steps)},
                  {"env", json::encode(given.request.env)},
                  {"secret_env", json::encode(given.passed_env)},
                  {"secrets", json::encode(given.secrets)},
                  {"skip_platforms", json::encode(values.skip_platforms)},
                  {"debug", given.request.debug}};
        if (options.forbids_reuse) head["no_reuse"] = true;
        ask_to_resume(options.resume, head);
        if (const auto file = repository_file_for(options.selection)) head["settings"] = decode_text_file(file->text);
        const os::Fd body = os::make_unnamed_file(scratch.path());
        os::write_all(body.get(), json::dump(head) + "\n", "the working tree");
        git::send_snapshot(snapshot, known, body.get());
        started = value_or_throw(json::parse(api.send({.method = "POST", .target = target, .file = body.get()}).body));
    }
    const auto urls = json::decode<Strings>(json::member(started, "urls"));
    Strings ids;
    for (const Json& id : json::member(started, "runs")) {
        announce_run(options.server, json::text(id), ids.size() < urls.size() ? urls[ids.size()] : "");
        ids.push_back(json::text(id));
    }
    return follow_runs(options.server, ids, options.execution);
}

}  // namespace ciorch::cli
