#include "local_event.hpp"

#include "ciorch/os/platform.hpp"
#include "ciorch/plan/event_contexts.hpp"

#include "../settings/settings.hpp"

namespace ciorch::cli {
namespace {

using expr::Object;
using expr::Value;

const std::string no_commit(40, '0');

std::string ref_of(const std::string& event, const Value& payload, const std::string& fallback) {
    const Value& request = payload["pull_request"];
    if (event == "pull_request_target" && request["base"]["ref"].truthy())
        return "refs/heads/" + request["base"]["ref"].string();
    if (event.starts_with("pull_request") && request["number"].truthy())
        return fmt::format("refs/pull/{}/merge", request["number"].to_string());
    if (event == "release" && payload["release"]["tag_name"].truthy())
        return "refs/tags/" + payload["release"]["tag_name"].string();
    return payload["ref"].string().starts_with("refs/") ? payload["ref"].string() : fallback;
}

}  // namespace

LocalEvent::LocalEvent(const git::WorkingTree& tree, const Selection& selection, std::string server_url)
    : tree_(tree),
      selection_(selection),
      server_url_(std::move(server_url)),
      commit_(tree.head ? tree.head->id : no_commit) {
    const Strings events = workflow::event_names();
    if (!selection.event.empty() && !contains(events, selection.event))
        throw Error("unknown event '{}'{}", selection.event, suggest(selection.event, events));
    if (!selection.payload_file.empty()) given_payload_ = read_json_object(selection.payload_file);
}

std::string LocalEvent::name_for(const workflow::Workflow* workflow) const {
    if (!selection_.event.empty()) return selection_.event;
    const Strings preferred =
        selection_.inputs.empty() ? Strings{"push"} : Strings{"workflow_dispatch", "workflow_call"};
    for (const auto& event : preferred) {
        if (workflow == nullptr || workflow->trigger(event) != nullptr) return event;
    }
    return workflow->triggers.empty() ? "push" : workflow->triggers.front().event;
}

std::string LocalEvent::base_branch() const {
    const Value& given = given_payload_["pull_request"]["base"]["ref"];
    return given.truthy() ? given.string() : tree_.default_branch;
}

void LocalEvent::merge_in(const git::Snapshot& snapshot) {
    const auto merged = snapshot.merged_into(base_branch());
    if (!merged)
        throw Error(
            "the pull request cannot be merged into {0}: {1}; merge {0} into your branch, or test it alone with "
            "--event push",
            base_branch(), merged.error());
    merge_commit_ = *merged;
}

std::optional<std::string> LocalEvent::base(const std::string& event) const {
    const bool is_request = event.starts_with("pull_request");
    const Value& given = is_request ? given_payload_["pull_request"]["base"]["sha"] : given_payload_["before"];
    const std::string branch = base_branch();
    Strings candidates = is_request ? Strings{"origin/" + branch, branch} : Strings{"@{upstream}", "origin/" + branch};
    if (given.truthy()) candidates.insert(candidates.begin(), given.string());
    return tree_.merge_base(candidates);
}

std::optional<std::string> LocalEvent::why_not_triggered(const workflow::Workflow& workflow) const {
    const std::string event = name_for(nullptr);
    Object described = payload(workflow, event);
    if (event == "push" && described.find("ref") == nullptr) described.set("ref", tree_.ref);
    const auto changed_files = [&]() -> std::optional<Strings> {
        if (!tree_.head) return std::nullopt;
        if (!changed_files_) {
            const auto start = base(event);
            auto files = tree_.changed_since(start.value_or(tree_.head->id));
            // With nothing to push, the event is the push of the last commit.
            if (files && (files->empty() || !start))
                files = tree_.head->first_parent.empty() ? std::nullopt : tree_.changed_since(tree_.head->first_parent);
            changed_files_.emplace(std::move(files));
        }
        return *changed_files_;
    };
    return workflow::why_not_triggered(workflow, {event, std::move(described), changed_files});
}

Object LocalEvent::describe_repository() const {
    const std::string name = tree_.repository_name();
    return {{"name", name.substr(name.find('/') + 1)},
            {"full_name", name},
            {"owner", Object{{"login", name.substr(0, name.find('/'))}}},
            {"default_branch", tree_.default_branch},
            {"fork", false},
            {"html_url", server_url_ + "/" + name},
            {"clone_url", server_url_ + "/" + name + ".git"}};
}

Object LocalEvent::describe_push() const {
    const git::Commit head = tree_.head.value_or(git::Commit());
    const std::string& before = head.id == commit_ ? head.first_parent : head.id;
    const Object author{{"name", head.author_name}, {"email", head.author_email}};
    const Value commit = Object{{"id", commit_},
                                {"message", head.message},
                                {"timestamp", head.time},
                                {"author", author},
                                {"committer", author}};
    return {{"ref", tree_.ref},      {"before", before.empty() ? no_commit : before},
            {"after", commit_},      {"created", false},
            {"deleted", false},      {"forced", false},
            {"head_commit", commit}, {"commits", expr::Array{commit}},
            {"pusher", author}};
}

Object LocalEvent::describe_pull_request() const {
    const Value repository = describe_repository();
    const std::string message = tree_.head ? tree_.head->message : "";
    const Object request{
        {"number", 1},
        {"state", "open"},
        {"title", message.substr(0, message.find('\n'))},
        {"draft", false},
        {"merged", false},
        {"labels", expr::Array()},
        {"user", Object{{"login", os::user_name()}}},
        {"head", Object{{"ref", plan::short_name(tree_.ref)}, {"sha", commit_}, {"repo", repository}}},
        {"base",
         Object{{"ref", tree_.default_branch}, {"sha", base("pull_request").value_or(commit_)}, {"repo", repository}}},
    };
    return {{"number", 1}, {"pull_request", request}};
}

Object LocalEvent::payload(const workflow::Workflow& workflow, const std::string& event) const {
    if (!given_payload_.is_null()) return given_payload_.members();
    Object payload;
    if (event == "push") payload = describe_push();
    if (event.starts_with("pull_request")) payload = describe_pull_request();
    if (event == "pull_request" || event == "pull_request_target") payload.set("action", "opened");
    if (event == "workflow_dispatch") payload.set("ref", tree_.ref);
    if (event == "merge_group") {
        payload.set(
            "merge_group",
            Object{{"head_sha", commit_}, {"head_ref", tree_.ref}, {"base_ref", "refs/heads/" + tree_.default_branch}});
    }
    if (const workflow::Trigger* trigger = workflow.trigger(event); trigger != nullptr && !trigger->schedules.empty()) {
        payload.set("schedule", trigger->schedules.front().cron);
    }
    payload.set("repository", describe_repository());
    payload.set("sender", Object{{"login", os::user_name()}});
    return payload;
}

Object LocalEvent::contexts(const workflow::Workflow& workflow, const std::string& path,
                            const std::string& event) const {
    const Value described = payload(workflow, event);
    const plan::TriggerEvent trigger_event{
        .event = event,
        .payload = described,
        .repository = tree_.repository_name(),
        .clone_url = tree_.remote_url,
        .server_url = server_url_,
        .ref = ref_of(event, described, tree_.ref),
        .sha = event == "pull_request" && !merge_commit_.empty() ? merge_commit_ : commit_,
        .workflow_sha = commit_,
        .actor = os::user_name()};
    const Object vars(parse_assignments(selection_.vars, "--var"));
    Object given = plan::takes_inputs(event) ? given_payload_["inputs"].members() : Object();
    for (const auto& [name, value] : parse_assignments(selection_.inputs, "--input")) given.set(name, value);
    if (!given.empty() && !plan::takes_inputs(event))
        throw Error("--input is for workflow_dispatch and workflow_call, and {} runs as {}", path, event);
    try {
        return plan::event_contexts(trigger_event, workflow, path, given, vars);
    } catch (const Error& error) {
        throw Error("{}: {} (--input NAME=VALUE)", path, error.what());
    }
}

}  // namespace ciorch::cli
