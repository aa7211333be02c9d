// `ciorch run --server`. The body is a line of JSON, and behind it the transfer of the working tree.

#include "ciorch/coordinator/retention.hpp"
#include "ciorch/git/transfer.hpp"
#include "ciorch/plan/event_contexts.hpp"
#include "ciorch/plan/selection.hpp"
#include "ciorch/plan/step_names.hpp"

#include "../run_starter.hpp"
#include "routes.hpp"

namespace ciorch::server {
namespace {

git::Inbox inbox_of(const Api& api, const Repository& repository) {
    return {api.store().home().sources(), "trees of " + fold_case(repository.storage_name()),
            api.repos.mirror_of(repository).objects()};
}

/// The sender's, but for what says who and where the run is.
expr::Object own_contexts(const Api& api, const Repository& repository, const expr::Value& given,
                          const std::string& actor) {
    const plan::TriggerEvent trigger_event = trigger_event_in(repository);
    const expr::Value own = plan::event_contexts(trigger_event, {}, {}, {}, {});
    expr::Object github = given["github"].members();
    for (const char* name : {"repository", "repository_owner", "repositoryUrl", "server_url", "api_url", "graphql_url"})
        github.set(name, own["github"][name]);
    for (const char* name : {"actor", "triggering_actor"}) github.set(name, actor);
    expr::Object vars = api.repos.variables(repository.name);
    for (const auto& [name, value] : given["vars"].members()) vars.set(name, value.to_string());
    return {{"github", std::move(github)}, {"inputs", given["inputs"].members()}, {"vars", std::move(vars)}};
}

coordinator::Launch prepare_tree_launch(const Api& api, const Repository& repository, const std::string& actor,
                                        const Fields& common, const Fields& own) {
    const RunStarter& starter = api.daemon().starter;
    coordinator::Launch launch = starter.new_launch(repository, {.trust = store::Trust::tree, .actor = actor});
    coordinator::RunRequest& request = launch.request;
    coordinator::set_event(request, own.required_text("path"),
                           own_contexts(api, repository, expr::Value::from_json(own.object("contexts")), actor),
                           api.repos.mirror_of(repository).default_branch());
    request.job_globs = own.texts("jobs");
    request.matrix_terms = common.texts("matrix");
    request.skip_steps = common.texts("skip_steps");
    request.skip_platforms = common.texts("skip_platforms");
    starter.narrow_settings(launch, common.text("settings"));
    request.env = common.text_map("env");
    request.debug = common.flag("debug");
    request.forbids_reuse = common.flag("no_reuse");
    request.resume = resume_request_in(common);
    confine_to_sender(request);
    const plan::MatrixFilter checked(request.matrix_terms);
    launch.secrets = common.text_map("secrets");
    launch.passed_env = common.text_map("secret_env");
    launch.shares_selection = common.list("workflows").size() > 1;
    starter.seal_given_values(launch);

    const StringMap texts = own.text_map("texts");
    const auto root = workflow::load_workflow(request.path, value_of(texts, request.path));
    if (!root.workflow) throw Error("{}", root.render_diagnostics());
    launch.workflows = starter.load_calls(launch, root, [&](const std::string& path) -> Result<std::string> {
        if (!texts.contains(path)) return failed("its text was not sent");
        return texts.at(path);
    });
    return launch;
}

}  // namespace

net::Response list_known_commits(const Api& api, const Call& call) {
    const Repository repository = named_repository(api, call);
    return json_response(Json{{"commits", json::encode(git::known_commits(inbox_of(api, repository)))}});
}

net::Response run_tree(const Api& api, const Call& call) {
    const Repository repository = named_repository(api, call);
    const Fields fields(parse_body(call.body), {"workflows", "matrix", "skip_steps", "skip_platforms", "settings",
                                                "env", "secret_env", "secrets", "debug", "no_reuse", "resume", "from"});
    if (fields.list("workflows").empty()) throw net::Refusal(400, "'workflows' is required");

    const os::Fd source_guard = coordinator::protect_sources(api.store().home());
    std::vector<coordinator::Launch> launches;
    std::string source;
    refuse_on_error(422, [&] {
        for (const Json& each : fields.list("workflows"))
            launches.push_back(prepare_tree_launch(api, repository, call.caller->name, fields,
                                                   {each, {"path", "texts", "contexts", "jobs"}}));
        plan::check_first_step(fields.text("from"),
                               map_items(launches, [](const auto& each) { return each.workflows; }));
        source =
            git::receive_snapshot(inbox_of(api, repository), call.file->get(), git::Sender::untrusted, repository.url)
                .folder;
    });
    Json runs = Json::array();
    Json urls = Json::array();
    for (coordinator::Launch& launch : launches) {
        coordinator::set_workflows(launch, launch.workflows, [&] { return source; });
        const store::RunId id = api.daemon().starter.start(std::move(launch));
        runs.emplace_back(id);
        urls.emplace_back(page_of_saved_run(api, id));
    }
    call.audit.details = "runs=" + json::dump(runs);
    return json_response(Json{{"runs", std::move(runs)}, {"urls", std::move(urls)}}, 201);
}

}  // namespace ciorch::server
