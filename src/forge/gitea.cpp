#include "gitea.hpp"

#include "payloads.hpp"

namespace ciorch::forge {
namespace {

using expr::Value;

Value gitea_push(const Value& payload) {
    const Value& pusher = payload["pusher"];
    return completed_push(
        with(payload, {{"compare", payload["compare_url"]}, {"pusher", with(pusher, {{"name", pusher["login"]}})}}));
}

/// Some versions give the ref in full.
Value with_short_ref(const Value& payload) {
    const std::string& ref = payload["ref"].string();
    const std::string_view prefix = payload["ref_type"].string() == "tag" ? "refs/tags/" : "refs/heads/";
    return ref.starts_with(prefix) ? with(payload, {{"ref", ref.substr(prefix.size())}}) : payload;
}

/// Gitea has no other mark of a draft. These are the prefixes that it comes with.
bool is_draft_title(const Value& title) {
    const std::string folded = fold_case(title.string());
    return folded.starts_with("WIP:") || folded.starts_with("[WIP]");
}

std::string_view gitea_edit_action(const Value& payload) {
    const Value& old_title = payload["changes"]["title"]["from"];
    const bool is_draft = is_draft_title(payload["pull_request"]["title"]);
    if (old_title.is_null() || is_draft_title(old_title) == is_draft) return "edited";
    return is_draft ? "converted_to_draft" : "ready_for_review";
}

/// Gitea seldom says which labels changed, and a removal is then reported as `labeled`.
Value gitea_label_update(const Value& payload) {
    const expr::Array& added = payload["changes"]["added_labels"].items();
    const expr::Array& removed = payload["changes"]["removed_labels"].items();
    if (!added.empty()) return with(payload, {{"action", "labeled"}, {"label", added.front()}});
    if (!removed.empty()) return with(payload, {{"action", "unlabeled"}, {"label", removed.front()}});
    return with(payload, {{"action", "labeled"}});
}

Event gitea_pull_request_event(const Value& given) {
    const Value request = translate_gitea_pull_request(given["pull_request"]);
    const Value payload = with(given, {{"pull_request", request}});
    const std::string& action = given["action"].string();
    const auto event = [](Value translated) { return Event{"pull_request", std::move(translated)}; };

    if (action == "synchronized") {
        return event(with(payload, {{"action", "synchronize"}, {"after", request["head"]["sha"]}}));
    }
    if (action == "edited") return event(with(payload, {{"action", gitea_edit_action(given)}}));
    if (action == "label_updated") return event(gitea_label_update(payload));
    if (action == "label_cleared") {
        // The payload still lists the labels that were removed.
        return event(
            with(payload, {{"action", "unlabeled"}, {"pull_request", with(request, {{"labels", expr::Array()}})}}));
    }
    const Strings as_on_github{"opened",       "reopened",         "closed",
                               "assigned",     "unassigned",       "milestoned",
                               "demilestoned", "review_requested", "review_request_removed"};
    if (contains(as_on_github, action)) return event(payload);
    return ignored_event("pull_request", fmt::format("GitHub has no action like '{}'", abbreviate(action, 80)));
}

}  // namespace

Value translate_gitea_pull_request(const Value& request) {
    const Value& head = request["head"];
    const Value& base = request["base"];
    // Workflows detect a fork by comparing `head.repo` with their own repository.
    const Value head_repository = has_no_head_branch(request) ? Value() : head["repo"];
    return with(request,
                {{"draft", request["draft"].is_null() ? is_draft_title(request["title"]) : request["draft"].truthy()},
                 {"labels", request["labels"].items()},
                 {"merged", request["merged"].truthy()},
                 {"merge_commit_sha", first_truthy(request["merge_commit_sha"], {})},
                 {"head", with(head, {{"repo", head_repository}})},
                 {"base", with(base, {{"sha", first_truthy(base["sha"], {})}})}});
}

Event translate_gitea_event(const std::string& name, const Value& payload) {
    if (name == "push") return {name, gitea_push(payload)};
    if (name == "pull_request") return gitea_pull_request_event(payload);
    if (name == "create" || name == "delete") return {name, with_short_ref(payload)};
    if (name == "release") {
        return {name, payload["action"].string() == "updated" ? with(payload, {{"action", "edited"}}) : payload};
    }
    return ignored_event(name, "of Gitea's events, only push, pull_request, create, delete and release start runs");
}

}  // namespace ciorch::forge
