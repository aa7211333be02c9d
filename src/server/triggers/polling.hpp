#pragma once

// Finds the events that no webhook has brought, and keeps the two from both starting a run. All of it throws Error.

#include "../repository_store.hpp"

namespace ciorch::server {

/// Adds a delivery for each branch and tag of the mirror that has changed. The first time, it only takes note of them.
void poll_refs(RepositoryStore& repos, const Repository& repository, const git::Repository& mirror);
/// The same for the open pull requests, for a repository with an API.
void poll_pull_requests(RepositoryStore& repos, const Repository& repository);

/// How a webhook squares with what polling has found.
struct Reconciliation {
    /// What is known of its ref once it has been dealt with; unset for an event that polling does not find.
    std::optional<SeenRef> seen;
    /// Why it is to start nothing; empty when it may.
    std::string reason_to_skip;
    /// A delivery that has been added for a push that came before it with no webhook, and that is to go first.
    std::optional<store::Delivery> missed;
};

/// The mirror must be up to date.
Reconciliation reconcile(RepositoryStore& repos, const Repository& repository, const git::Repository& mirror,
                         const std::string& event, const expr::Value& payload);

}  // namespace ciorch::server
