#pragma once

// Payloads in GitHub's shape: what the forges' translations share, and what is checked of the result.

#include <initializer_list>
#include <string>
#include <string_view>

#include "ciorch/forge/webhook.hpp"

namespace ciorch::forge {

expr::Value first_truthy(const expr::Value& preferred, const expr::Value& otherwise);
Event ignored_event(std::string name, std::string reason);

/// SHA-1 or SHA-256, in full.
bool is_commit_id(std::string_view text);
/// Adds what follows from `before` and `after`, and puts the oldest of `commits` first.
expr::Value completed_push(const expr::Value& push);
/// Whether the head is no branch. Anyone who can read a repository on Gitea can open such a pull request, by pushing
/// to `refs/for/`, and it then seems to come from the repository itself.
bool has_no_head_branch(const expr::Value& pull_request);

/// These two fail with the member that is not as Event promises.
Result<void> check_push(const expr::Value& payload);
Result<void> check_pull_request(const expr::Value& payload);

}  // namespace ciorch::forge
