#include "gitlab.hpp"

#include <algorithm>

#include "payloads.hpp"

namespace ciorch::forge {
namespace {

using expr::Array;
using expr::Object;
using expr::Value;

Value gitlab_user(const Value& user) {
    return Object{{"id", user["id"]}, {"login", user["username"]}, {"avatar_url", user["avatar_url"]}};
}

/// Webhooks and the API have different names for some members. Old versions give the id only beside the project.
Value gitlab_repository(const Value& project, const Value& id) {
    if (!project.is_object()) return {};
    const std::string& path = project["path_with_namespace"].string();
    const std::size_t slash = path.rfind('/');
    constexpr double public_level = 20;
    const bool is_public =
        project["visibility_level"].to_number() == public_level || project["visibility"].string() == "public";
    return Object{{"id", first_truthy(id, project["id"])},
                  {"name", path.substr(slash + 1)},
                  {"full_name", path},
                  {"owner", Object{{"login", path.substr(0, slash)}}},
                  {"private", !is_public},
                  {"description", project["description"]},
                  {"default_branch", project["default_branch"]},
                  {"html_url", project["web_url"]},
                  {"clone_url", first_truthy(project["git_http_url"], project["http_url_to_repo"])},
                  {"ssh_url", first_truthy(project["git_ssh_url"], project["ssh_url_to_repo"])}};
}

Value gitlab_push(const Value& payload) {
    // For an annotated tag `after` is the tag itself, here as on GitHub. A new ref may come with no commits.
    const Value head_id = first_truthy(payload["checkout_sha"], payload["after"]);
    Value head = Object{{"id", head_id}, {"message", ""}};
    Array commits;
    for (const Value& commit : payload["commits"].items()) {
        commits.emplace_back(with(commit, {{"committer", commit["author"]}}));
        if (commit["id"].string() == head_id.string()) head = commits.back();
    }
    const Value& login = payload["user_username"];
    return completed_push(Object{
        {"ref", payload["ref"]},
        {"before", payload["before"]},
        {"after", payload["after"]},
        {"commits", std::move(commits)},
        {"head_commit", head},
        {"repository", gitlab_repository(payload["project"], payload["project_id"])},
        {"pusher", Object{{"name", first_truthy(login, payload["user_name"])}, {"email", payload["user_email"]}}},
        {"sender", Object{{"id", payload["user_id"]}, {"login", login}, {"avatar_url", payload["user_avatar"]}}},
    });
}

/// The API gives only the name.
Value gitlab_label(const Value& label) {
    if (label.is_string()) return Object{{"name", label}};
    return Object{{"id", label["id"]},
                  {"name", label["title"]},
                  {"color", replace_all(label["color"].string(), "#", "")},
                  {"description", label["description"]}};
}

/// For a merge request with the members that the API lists, and its `source` and `target` projects.
Value gitlab_pull_request(const Value& request) {
    const std::string& state = request["state"].string();
    const bool merged = state == "merged";
    // A fast-forward makes no merge commit.
    const Value fast_forward = merged ? first_truthy(request["squash_commit_sha"], request["sha"]) : Value();
    return Object{
        {"id", request["id"]},
        {"number", request["iid"]},
        {"state", merged || state == "closed" ? "closed" : "open"},
        {"title", request["title"]},
        {"body", request["description"]},
        {"html_url", request["web_url"]},
        {"user", gitlab_user(request["author"])},
        {"labels", map_items(request["labels"].items(), gitlab_label)},
        {"draft", request["draft"].truthy() || request["work_in_progress"].truthy()},
        {"merged", merged},
        {"merge_commit_sha", first_truthy(request["merge_commit_sha"], fast_forward)},
        {"head", Object{{"ref", request["source_branch"]},
                        {"sha", request["sha"]},
                        {"repo", gitlab_repository(request["source"], request["source_project_id"])}}},
        {"base", Object{{"ref", request["target_branch"]},
                        {"repo", gitlab_repository(request["target"], request["target_project_id"])}}},
    };
}

/// The first of `labels` that is not among `others`, or null.
Value label_missing_from(const Value& labels, const Value& others) {
    for (const Value& label : labels.items()) {
        const auto is_same = [&](const Value& other) { return other["title"].string() == label["title"].string(); };
        if (std::ranges::none_of(others.items(), is_same)) return gitlab_label(label);
    }
    return {};
}

/// The action and the members that go with it. One update may hold what are several events on GitHub; it becomes the
/// one that matters most to workflows.
Object gitlab_update(const Value& request, const Value& changes) {
    if (request["oldrev"].truthy()) {
        return {{"action", "synchronize"}, {"before", request["oldrev"]}, {"after", request["last_commit"]["id"]}};
    }
    if (const Value draft = first_truthy(changes["draft"], changes["work_in_progress"]); draft.is_object()) {
        return {{"action", draft["current"].truthy() ? "converted_to_draft" : "ready_for_review"}};
    }
    const Value& labels = changes["labels"];
    if (const Value added = label_missing_from(labels["current"], labels["previous"]); added.truthy()) {
        return {{"action", "labeled"}, {"label", added}};
    }
    if (const Value removed = label_missing_from(labels["previous"], labels["current"]); removed.truthy()) {
        return {{"action", "unlabeled"}, {"label", removed}};
    }
    const auto from = [&](std::string_view key) { return Object{{"from", changes[key]["previous"]}}; };
    Object edits;
    if (changes["title"].truthy()) edits.set("title", from("title"));
    if (changes["description"].truthy()) edits.set("body", from("description"));
    if (changes["target_branch"].truthy()) edits.set("base", Object{{"ref", from("target_branch")}});
    if (edits.empty()) return {};
    return {{"action", "edited"}, {"changes", std::move(edits)}};
}

/// Empty for what GitHub has no action for.
Object gitlab_action(const Value& request, const Value& changes) {
    const std::string& action = request["action"].string();
    if (action == "open") return {{"action", "opened"}};
    if (action == "reopen") return {{"action", "reopened"}};
    if (action == "close" || action == "merge") return {{"action", "closed"}};
    return action == "update" ? gitlab_update(request, changes) : Object();
}

Event gitlab_merge_request_event(const Value& payload) {
    const Value& request = payload["object_attributes"];
    const Object action = gitlab_action(request, payload["changes"]);
    if (action.empty()) {
        return ignored_event("merge_request",
                             fmt::format("this '{}' changes no commits, state, labels or text of the merge request",
                                         abbreviate(request["action"].string(), 80)));
    }
    if (request["last_commit"].is_null()) return ignored_event("merge_request", "the merge request has no commits");

    // `user` is whoever caused the event. The payload has only the id of the author.
    const Value& actor = payload["user"];
    const Value& author_id = request["author_id"];
    const bool is_author = author_id.truthy() && actor["id"].to_number() == author_id.to_number();
    const Value listed = with(request, {{"sha", request["last_commit"]["id"]},
                                        {"web_url", request["url"]},
                                        {"labels", first_truthy(payload["labels"], request["labels"])},
                                        {"author", is_author ? actor : Value(Object{{"id", author_id}})}});
    return {"pull_request",
            with(action, {{"number", request["iid"]},
                          {"pull_request", gitlab_pull_request(listed)},
                          {"repository", gitlab_repository(payload["project"], request["target_project_id"])},
                          {"sender", gitlab_user(actor)}})};
}

}  // namespace

Event translate_gitlab_event(const Value& payload) {
    const std::string name = first_truthy(payload["object_kind"], payload["event_name"]).string();
    if (name == "push" || name == "tag_push") return {"push", gitlab_push(payload)};
    if (name == "merge_request") return gitlab_merge_request_event(payload);
    return ignored_event(name, "of GitLab's events, only pushes, tags and merge requests start runs");
}

Value translate_listed_merge_request(const Value& request, const Value& project) {
    const Value& source_id = request["source_project_id"];
    const bool is_own = source_id.truthy() && source_id.to_number() == request["target_project_id"].to_number();
    // The list has only the id of a fork.
    const Value fork = source_id.truthy() ? Value(Object()) : Value();
    return gitlab_pull_request(with(request, {{"source", is_own ? project : fork}, {"target", project}}));
}

}  // namespace ciorch::forge
