#pragma once

#include "../worker_services.hpp"

namespace ciorch::server {

/// Other events are not about a commit, and some would answer a status with a run.
bool gets_statuses(const std::string& event);

/// Starts the runs that a delivery calls for, unless an earlier try has, and fills in its outcomes or its reason. The
/// mirror must be up to date. Throws Error, and TemporaryError or MissingCommit for what another try may get past.
void start_runs(const WorkerServices& services, const Repository& repository, const git::Repository& mirror,
                store::Delivery& delivery, const expr::Value& payload);

/// `github.event.repository` for an event that no forge has sent.
expr::Object describe_repository(const Repository& repository, const std::string& default_branch);

}  // namespace ciorch::server
