#pragma once

#include <string>

#include "ciorch/workflow/model.hpp"

namespace ciorch::plan {

/// Where workflows are. If both have a file of one name, the later folder wins.
inline const Strings& workflow_folders() {
    static const Strings folders{".github/workflows", ".ciorch/workflows"};
    return folders;
}

/// The event that starts a run, with the facts that its payload lacks.
struct TriggerEvent {
    std::string event;
    expr::Value payload;
    /// `owner/name`
    std::string repository;
    std::string clone_url;
    std::string server_url;
    /// Empty for where GitHub would have it.
    std::string api_url;
    std::string ref;
    std::string sha;
    std::string workflow_sha;
    /// For a payload with no sender.
    std::string actor;
};

bool takes_inputs(std::string_view event);
/// Without `refs/heads/` and its like.
std::string short_name(std::string_view ref);

/// `github`, `inputs` and `vars` for a run of the workflow at `path`. Throws Error for inputs that it does not take.
expr::Object event_contexts(const TriggerEvent& trigger_event, const workflow::Workflow& workflow,
                            const std::string& path, const expr::Object& given_inputs, const expr::Object& vars);
/// The same, from a `github` context that is complete but for the inputs.
expr::Object with_inputs(expr::Object github, const workflow::Workflow& workflow, const expr::Object& given_inputs,
                         const expr::Object& vars);

/// The refs whose caches a run with this `github` context reads, its own first.
Strings cache_scopes(const expr::Value& github, const std::string& default_branch);

}  // namespace ciorch::plan
