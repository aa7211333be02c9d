#include "fork_guard.hpp"

#include <algorithm>
#include <optional>

namespace ciorch::builtin {
namespace {

/// The pull request that an event is about.
struct ProposedCode {
    /// Empty for a fork that was deleted, or that the forge does not name.
    std::string head_repository;
    std::string base_repository;
    Strings commits;
};

std::optional<ProposedCode> proposed_code_of(const std::string& event, const expr::Value& payload) {
    if (const expr::Value& request = payload["pull_request"]; event == "pull_request_target" && request.is_object()) {
        // Once it is merged, the merge commit is the repository's own.
        return {{request["head"]["repo"]["full_name"].string(),
                 request["base"]["repo"]["full_name"].string(),
                 {request["head"]["sha"].string(),
                  request["merged"].truthy() ? "" : request["merge_commit_sha"].string()}}};
    }
    const expr::Value& run = payload["workflow_run"];
    if (event != "workflow_run" || !run["event"].string().starts_with("pull_request")) return std::nullopt;
    return {{run["head_repository"]["full_name"].string(),
             run["repository"]["full_name"].string(),
             {run["head_sha"].string(), run["head_commit"]["id"].string()}}};
}

bool is_pull_request_ref(std::string_view ref) {
    if (ref.starts_with("refs/")) ref.remove_prefix(5);
    const Strings parts = split(ref, '/');
    return parts.size() == 3 && contains({"pull", "merge-requests"}, parts[0]) && contains({"head", "merge"}, parts[2]);
}

}  // namespace

void refuse_fork_checkout(const Invocation& call, const expr::Value& payload) {
    const std::string& event = call.github["event_name"].string();
    const std::string ref = call.input("ref");
    const auto code = proposed_code_of(event, payload);
    if (!code || (!code->head_repository.empty() && code->head_repository == code->base_repository)) return;
    constexpr std::size_t shortest_id = 7;
    const auto is_named = [&](const std::string& commit) {
        return ref.size() >= shortest_id && fold_case(commit).starts_with(fold_case(ref));
    };
    const bool names_fork =
        call.has("repository") && equals_ignoring_case(call.input("repository"), code->head_repository);
    if (!names_fork && !is_pull_request_ref(ref) && std::ranges::none_of(code->commits, is_named)) return;
    throw Error(
        "this would check out a fork's pull request in a '{}' job, where its code could take the repository's secrets; "
        "build it on 'pull_request', or set 'allow-unsafe-pr-checkout: true' if no step runs it",
        event);
}

}  // namespace ciorch::builtin
