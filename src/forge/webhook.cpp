#include "ciorch/forge/webhook.hpp"

#include <algorithm>
#include <array>

#include "ciorch/expr/json.hpp"

#include "gitea.hpp"
#include "gitlab.hpp"
#include "http_message.hpp"
#include "payloads.hpp"

namespace ciorch::forge {
namespace {

using expr::Value;

Event github_event(const std::string& name, const Value& payload) {
    if (name == "ping") return ignored_event(name, "a ping only tests the webhook");
    if (name == "pull_request_target" || name == "schedule" || name == "workflow_call") {
        return ignored_event(name, "workflows have this trigger, but it is no webhook");
    }
    return {name, name == "push" ? completed_push(payload) : payload};
}

Result<Event> translate_event(Kind kind, const StringMap& headers, const Value& payload) {
    if (kind == Kind::gitlab) return translate_gitlab_event(payload);
    const bool is_gitea = kind == Kind::gitea;
    const std::string name =
        is_gitea ? first_header(headers, {"X-FORGEJO-EVENT", "X-GITEA-EVENT"}) : value_of(headers, "X-GITHUB-EVENT");
    if (name.empty()) return failed("the header {} is missing", is_gitea ? "X-Gitea-Event" : "X-GitHub-Event");
    return is_gitea ? translate_gitea_event(name, payload) : github_event(name, payload);
}

Result<void> check_event(const Event& event) {
    constexpr std::string_view name_characters = "abcdefghijklmnopqrstuvwxyz0123456789_";
    if (event.name.empty() || event.name.find_first_not_of(name_characters) != std::string::npos) {
        return failed("'{}' is not the name of an event", printable(abbreviate(event.name, 80)));
    }
    if (!event.ignored.empty()) return {};
    if (event.name == "push") return check_push(event.payload);
    if (event.name != "pull_request") return {};
    // Without one it would pass every filter of types.
    if (event.payload["action"].string().empty()) return failed("'action' is missing");
    return check_pull_request(event.payload);
}

/// GitHub sends more webhooks than start workflows. Empty for one that does.
std::string why_no_trigger(const Event& event) {
    const Value& payload = event.payload;
    const std::string& action = payload["action"].string();
    if (const std::string& ref = payload["ref"].string();
        event.name == "push" && !ref.starts_with("refs/heads/") && !ref.starts_with("refs/tags/"))
        return fmt::format("{} is neither a branch nor a tag", abbreviate(ref, 80));
    if (event.name == "release" && payload["release"]["draft"].truthy() &&
        contains({"created", "edited", "deleted"}, action))
        return "the release is a draft";
    if (event.name == "deployment_status" && payload["deployment_status"]["state"].string() == "inactive")
        return "the deployment has become inactive";
    if (event.name == "workflow_run") return "workflow_run follows the runs of this server, and this is the forge's";
    if ((event.name == "check_run" || event.name == "check_suite") &&
        payload[event.name]["app"]["slug"].string() == "github-actions")
        return "the check is one of GitHub Actions";
    const std::string only_type =
        value_of({{"merge_group", "checks_requested"}, {"check_suite", "completed"}}, event.name);
    if (only_type.empty() || action == only_type) return {};
    return fmt::format("of the types of {}, only {} starts runs", event.name, only_type);
}

std::string delivery_id_of(Kind kind, const StringMap& headers) {
    if (kind == Kind::gitlab) return first_header(headers, {"WEBHOOK-ID", "IDEMPOTENCY-KEY"});
    if (kind == Kind::gitea) return first_header(headers, {"X-FORGEJO-DELIVERY", "X-GITEA-DELIVERY"});
    return value_of(headers, "X-GITHUB-DELIVERY");
}

/// GitHub wants it at the very end, after two empty lines.
bool has_skip_trailer(std::string_view folded_message) {
    const std::string_view text = trim(folded_message);
    return text.ends_with("\n\n\nSKIP-CHECKS:TRUE") || text.ends_with("\n\n\nSKIP-CHECKS: TRUE");
}

}  // namespace

Result<Event> read_event(Kind kind, const Webhook& webhook) {
    const auto payload = expr::parse_json(json_text_of(webhook));
    if (!payload) return failed("the payload is not JSON: {}", payload.error());
    if (!payload->is_object()) return failed("the payload is {}, not a JSON object", describe(payload->kind()));

    auto event = translate_event(kind, webhook.headers, *payload);
    if (!event) return event;
    if (const auto checked = check_event(*event); !checked) return std::unexpected(checked.error());
    if (event->ignored.empty()) event->ignored = why_no_trigger(*event);
    event->delivery_id = delivery_id_of(kind, webhook.headers);
    return event;
}

bool is_from_fork(const Value& pull_request) {
    const Value& head = pull_request["head"]["repo"];
    const Value& base = pull_request["base"]["repo"];
    const auto agree_on = [&](std::string_view key) { return expr::to_json(head[key]) == expr::to_json(base[key]); };
    const bool is_identified = head["id"].to_number() > 0 || !head["full_name"].string().empty();
    return !is_identified || !agree_on("id") || !agree_on("full_name") || has_no_head_branch(pull_request);
}

std::string head_ref_of(Kind kind, std::uint64_t number) {
    return fmt::format("refs/{}/{}/head", kind == Kind::gitlab ? "merge-requests" : "pull", number);
}

bool asks_to_skip(std::string_view message) {
    constexpr std::array marks{"[SKIP CI]", "[CI SKIP]", "[NO CI]", "[SKIP ACTIONS]", "[ACTIONS SKIP]"};
    const std::string folded = fold_case(message);
    return std::ranges::any_of(marks, [&](const char* mark) { return folded.contains(mark); }) ||
           has_skip_trailer(folded);
}

}  // namespace ciorch::forge
