// A repository's workflows, and the inputs that they take.

#include <algorithm>

#include "ciorch/workflow/load.hpp"

#include "../triggers/targets.hpp"
#include "routes.hpp"

namespace ciorch::server {
namespace {

/// Null for a workflow that cannot be dispatched.
Json dispatch_inputs_of(const workflow::Workflow* workflow) {
    const workflow::Trigger* trigger = workflow == nullptr ? nullptr : workflow->trigger("workflow_dispatch");
    if (trigger == nullptr) return {};
    return map_items(trigger->inputs, [](const workflow::Parameter& input) -> Json {
        return {{"name", input.name.text},
                {"description", input.description},
                {"type", name_of(input.type)},
                {"required", input.required},
                {"default", input.default_value.source.to_string()},
                {"options", json::encode(input.options)}};
    });
}

}  // namespace

net::Response list_workflows(const Api& api, const Call& call) {
    const Repository repository = named_repository(api, call);
    const git::Repository mirror = api.repos.mirror_of(repository);
    if (!os::exists(mirror.objects())) throw net::Refusal(409, "{} has not been fetched yet", repository.name);
    const StringMap refs = mirror.refs();
    const std::string name = call.query("ref").empty() ? mirror.default_branch() : call.query("ref");
    const Strings meanings{name, "refs/heads/" + name, "refs/tags/" + name};
    const auto ref = std::ranges::find_if(meanings, [&](const auto& each) { return refs.contains(each); });
    const auto contents = ref == meanings.end() ? std::nullopt : read_workflows(mirror, *ref);
    if (!contents) throw net::Refusal(404, "the repository has no branch or tag '{}'", printable(name));

    Json workflows = Json::array();
    for (const auto& [path, bytes] : contents->files) {
        const auto loaded = workflow::load_workflow(path, bytes);
        workflows.push_back({{"path", path},
                             {"name", loaded.workflow ? loaded.workflow->name : ""},
                             {"problem", loaded.workflow ? Json() : Json(loaded.render_diagnostics())},
                             {"inputs", dispatch_inputs_of(loaded.workflow.get())}});
    }
    const Strings names = map_items(refs, &StringMap::value_type::first);
    return json_response(Json{{"ref", *ref}, {"refs", names}, {"workflows", std::move(workflows)}});
}

}  // namespace ciorch::server
