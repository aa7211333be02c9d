#pragma once

// Gitea's and Forgejo's payloads in GitHub's shape. They keep the members that GitHub does not have.

#include "ciorch/forge/webhook.hpp"

namespace ciorch::forge {

Event translate_gitea_event(const std::string& name, const expr::Value& payload);
/// From a webhook or from the API.
expr::Value translate_gitea_pull_request(const expr::Value& request);

}  // namespace ciorch::forge
