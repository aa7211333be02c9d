#pragma once

#include "ciorch/forge/api.hpp"
#include "ciorch/server/settings.hpp"
#include "ciorch/store/run_store.hpp"

namespace ciorch::server {

/// A commit status that the forge does not have yet.
struct DueStatus {
    /// The runs and jobs that share its name.
    std::vector<std::pair<store::RunId, std::string>> jobs;
    forge::CommitStatus status;

    /// What the follow-up of each of those runs keeps for the job, once this is posted.
    std::string posted_state() const { return fmt::format("{} {}", name_of(status.state), status.description); }
};

/// For the `runs` that have the follow-up, among `all` of one commit; the worst first. A forge takes a commit for
/// passed when all that it has so far is green, and may merge it then, so no success must arrive before what is pending
/// or has failed.
std::vector<DueStatus> due_statuses(store::RunStore& store, const Settings& settings, forge::Kind forge,
                                    const std::vector<store::RunRecord>& runs,
                                    const std::vector<store::RunRecord>& all);

}  // namespace ciorch::server
