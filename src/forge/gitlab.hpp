#pragma once

// GitLab's payloads in GitHub's shape.

#include "ciorch/forge/webhook.hpp"

namespace ciorch::forge {

Event translate_gitlab_event(const expr::Value& payload);
/// The `pull_request` for a merge request and its target project as the API gives them.
expr::Value translate_listed_merge_request(const expr::Value& request, const expr::Value& project);

}  // namespace ciorch::forge
