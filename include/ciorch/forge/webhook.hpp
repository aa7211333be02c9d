#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <boost/describe/enum.hpp>

#include "ciorch/base/error.hpp"
#include "ciorch/base/text.hpp"
#include "ciorch/expr/value.hpp"

namespace ciorch::forge {

/// `gitea` is Forgejo too. `git` has no API, and takes webhooks in GitHub's form.
enum class Kind : std::uint8_t { github, gitea, gitlab, git };
BOOST_DESCRIBE_ENUM(Kind, github, gitea, gitlab, git)

/// The login of the bot that updates dependencies on GitHub, and the name on its commits.
constexpr std::string_view dependabot = "dependabot[bot]";

struct Webhook {
    /// By their names in upper case.
    const StringMap& headers;
    std::string_view body;
};

/// Whether the sender knows `secret`. Nothing is authentic for an empty secret.
bool is_authentic(Kind kind, const Webhook& webhook, std::string_view secret);

/// What GitHub would have sent.
struct Event {
    /// GitHub's name for it. For one that is `ignored`, the forge's own.
    std::string name;
    /// A push has `ref`, `before`, `after`, `created`, `deleted`, `commits` and `head_commit`. A pull request has
    /// `action`, `number`, and in `pull_request` its `number`, `merged`, `merge_commit_sha`, `head.{ref,sha,repo}` and
    /// `base.{ref,repo}`. Commit ids and the number have been checked, and refs do not start with `-`.
    expr::Value payload;
    /// Why it can start nothing, as for a ping; empty when it can.
    std::string ignored;
    /// The forge's name for the delivery; may be empty.
    std::string delivery_id;
};

/// For an authentic webhook. Fails with what is malformed.
Result<Event> read_event(Kind kind, const Webhook& webhook);

/// For the `pull_request` of a payload. True also when that cannot be determined, as for a fork that was deleted.
bool is_from_fork(const expr::Value& pull_request);
/// Where the base repository keeps a pull request's head, such as `refs/pull/7/head`.
std::string head_ref_of(Kind kind, std::uint64_t number);
/// Whether a commit message says `[skip ci]` in one of GitHub's ways.
bool asks_to_skip(std::string_view message);

}  // namespace ciorch::forge
