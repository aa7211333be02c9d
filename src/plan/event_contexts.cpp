#include "ciorch/plan/event_contexts.hpp"

#include "ciorch/workflow/triggers.hpp"

namespace ciorch::plan {
namespace {

expr::Object github_context(const TriggerEvent& trigger_event) {
    const auto& [event, payload, repository, clone_url, server_url, api_url, ref, sha, workflow_sha, fallback_actor] =
        trigger_event;
    const bool is_github = server_url == "https://github.com";
    const std::string githubs_api = is_github ? "https://api.github.com" : server_url + "/api/v3";
    const bool is_request = event == "pull_request" || event == "pull_request_target";
    const std::string actor =
        payload["sender"]["login"].truthy() ? payload["sender"]["login"].string() : fallback_actor;
    return {{"event_name", event},
            {"event", payload},
            {"repository", repository},
            {"repository_owner", repository.substr(0, repository.find('/'))},
            {"repository_id", payload["repository"]["id"].to_string()},
            {"repository_owner_id", payload["repository"]["owner"]["id"].to_string()},
            {"repositoryUrl", clone_url},
            {"sha", sha},
            {"workflow_sha", workflow_sha},
            {"ref", ref},
            {"ref_name", short_name(ref)},
            {"ref_type", ref.starts_with("refs/tags/") ? "tag" : "branch"},
            {"ref_protected", false},
            {"head_ref", is_request ? payload["pull_request"]["head"]["ref"].string() : ""},
            {"base_ref", is_request ? payload["pull_request"]["base"]["ref"].string() : ""},
            {"actor", actor},
            {"actor_id", payload["sender"]["id"].to_string()},
            {"triggering_actor", actor},
            {"server_url", server_url},
            {"api_url", api_url.empty() ? githubs_api : api_url},
            {"graphql_url", is_github ? "https://api.github.com/graphql" : server_url + "/api/graphql"},
            {"retention_days", "90"},
            {"secret_source", "Actions"},
            {"run_id", "1"},
            {"run_number", "1"},
            {"run_attempt", "1"}};
}

}  // namespace

bool takes_inputs(std::string_view event) {
    return event == "workflow_dispatch" || event == "workflow_call";
}

std::string short_name(std::string_view ref) {
    return std::string(ref.starts_with("refs/") ? ref.substr(ref.find('/', 5) + 1) : ref);
}

expr::Object event_contexts(const TriggerEvent& trigger_event, const workflow::Workflow& workflow,
                            const std::string& path, const expr::Object& given_inputs, const expr::Object& vars) {
    expr::Object github = github_context(trigger_event);
    github.set("workflow", workflow.name.empty() ? path : workflow.name);
    github.set("workflow_ref", fmt::format("{}/{}@{}", trigger_event.repository, path, trigger_event.ref));
    return with_inputs(std::move(github), workflow, given_inputs, vars);
}

expr::Object with_inputs(expr::Object github, const workflow::Workflow& workflow, const expr::Object& given_inputs,
                         const expr::Object& vars) {
    const std::string event = expr::Value(github)["event_name"].string();
    expr::Object inputs;
    if (takes_inputs(event)) {
        const workflow::Trigger* trigger = workflow.trigger(event);
        inputs = workflow::resolve_inputs(trigger == nullptr ? std::vector<workflow::Parameter>() : trigger->inputs,
                                          given_inputs, {{{"github", github}, {"vars", vars}}});
    }
    if (event == "workflow_dispatch" && !inputs.empty()) {
        expr::Object texts;
        for (const auto& [name, value] : inputs) texts.set(name, value.to_string());
        github.set("event", with(expr::Value(github)["event"], {{"inputs", std::move(texts)}}));
    }
    return {{"github", std::move(github)}, {"inputs", std::move(inputs)}, {"vars", vars}};
}

Strings cache_scopes(const expr::Value& github, const std::string& default_branch) {
    Strings scopes{github["ref"].string()};
    if (github["base_ref"].truthy()) scopes.push_back("refs/heads/" + github["base_ref"].string());
    scopes.push_back("refs/heads/" + default_branch);
    return scopes;
}

}  // namespace ciorch::plan
