#include "payloads.hpp"

#include <algorithm>
#include <cmath>

#include "ciorch/expr/json.hpp"

namespace ciorch::forge {
namespace {

using expr::Value;

bool is_no_commit(const Value& id) {
    return id.string().find_first_not_of('0') == std::string::npos;
}

bool is_commit(const Value& value) {
    return is_commit_id(value.string());
}

bool is_commit_or_null(const Value& value) {
    return value.is_null() || is_commit(value);
}

/// Git takes it for neither an option, a range, a pattern nor a refspec.
bool is_ref(const Value& value) {
    const std::string& name = value.string();
    const auto is_special = [](char c) {
        return static_cast<unsigned char>(c) <= ' ' || std::string_view("~^:?*[\\\x7f").contains(c);
    };
    return !name.empty() && !name.starts_with('-') && !name.contains("..") && !name.contains("@{") &&
           std::ranges::none_of(name, is_special);
}

bool is_full_ref(const Value& value) {
    return is_ref(value) && value.string().starts_with("refs/");
}

/// Expressions print a larger one with an exponent.
bool is_request_number(const Value& value) {
    const double number = value.to_number();
    return value.kind() == Value::Kind::number && number >= 1 && number < 1e15 && number == std::floor(number);
}

struct MemberRule {
    /// With dots between its keys.
    std::string_view path;
    bool (*holds)(const Value&);
    std::string_view expected;
};

Result<void> check_members(const Value& payload, std::initializer_list<MemberRule> rules) {
    for (const MemberRule& rule : rules) {
        const Value* member = &payload;
        for (const auto& key : split(rule.path, '.')) member = &(*member)[key];
        if (rule.holds(*member)) continue;
        return failed("'{}' must be {}, not {}", rule.path, rule.expected, abbreviate(expr::to_json(*member), 80));
    }
    return {};
}

}  // namespace

Value first_truthy(const Value& preferred, const Value& otherwise) {
    return preferred.truthy() ? preferred : otherwise;
}

Event ignored_event(std::string name, std::string reason) {
    return {.name = std::move(name), .ignored = std::move(reason)};
}

bool is_commit_id(std::string_view text) {
    return (text.size() == 40 || text.size() == 64) && text.find_first_not_of("0123456789abcdef") == std::string::npos;
}

Value completed_push(const Value& push) {
    const bool deleted = is_no_commit(push["after"]);
    expr::Array commits = push["commits"].items();
    if (!commits.empty() && commits.front()["id"].string() == push["after"].string()) std::ranges::reverse(commits);
    return with(push, {{"created", is_no_commit(push["before"])},
                       {"deleted", deleted},
                       {"commits", std::move(commits)},
                       {"head_commit", deleted ? Value() : push["head_commit"]}});
}

bool has_no_head_branch(const Value& pull_request) {
    return pull_request["head"]["ref"].string().starts_with("refs/") || pull_request["flow"].truthy();
}

Result<void> check_push(const Value& payload) {
    return check_members(payload, {{"ref", is_full_ref, "a ref such as refs/heads/main"},
                                   {"before", is_commit, "a commit id"},
                                   {"after", is_commit, "a commit id"},
                                   {"head_commit.id", is_commit_or_null, "a commit id"}});
}

Result<void> check_pull_request(const Value& payload) {
    auto checked = check_members(payload, {{"number", is_request_number, "a whole number above 0"},
                                           {"pull_request.number", is_request_number, "a whole number above 0"},
                                           {"pull_request.head.ref", is_ref, "a branch"},
                                           {"pull_request.head.sha", is_commit, "a commit id"},
                                           {"pull_request.base.ref", is_ref, "a branch"},
                                           {"pull_request.base.sha", is_commit_or_null, "a commit id"},
                                           {"pull_request.merge_commit_sha", is_commit_or_null, "a commit id"},
                                           {"before", is_commit_or_null, "a commit id"},
                                           {"after", is_commit_or_null, "a commit id"}});
    if (checked && payload["number"].to_number() != payload["pull_request"]["number"].to_number()) {
        return failed("'number' and 'pull_request.number' differ");
    }
    return checked;
}

}  // namespace ciorch::forge
