#pragma once

#include <mutex>

#include "ciorch/plan/event_contexts.hpp"
#include "ciorch/server/settings.hpp"

#include "coordinator_client.hpp"
#include "repository_store.hpp"

namespace ciorch::server {

/// The first two are as in coordinator::Launch.
struct RerunChoice {
    bool only_failed = false;
    Strings cells;
    protocol::ResumeRequest resume;
};

/// Makes and starts all of a daemon's runs. For other threads than the loop's, but for open_unfinished(). All of it
/// throws Error.
class RunStarter {
public:
    RunStarter(const Settings& settings, RepositoryStore& repos, store::RunStore& store,
               const CoordinatorClient& coordinator, coordinator::Observer& observer)
        : settings_(settings), repos_(repos), store_(store), coordinator_(coordinator), observer_(observer) {}

    /// With what all runs of the repository have in common, and no workflow yet.
    coordinator::Launch new_launch(const Repository& repository, store::Provenance provenance) const;
    /// Narrows the launch by the text of the repository's settings, and has its run warn of those that it cannot heed.
    void narrow_settings(coordinator::Launch& launch, const Result<std::string>& text) const;
    /// Gives the launch its secrets, and reads the workflows that `root` calls. `read_own` gives the files of its own
    /// repository.
    std::shared_ptr<const workflow::CallGraph> load_calls(coordinator::Launch& launch,
                                                          const workflow::LoadedWorkflow& root,
                                                          const workflow::RepositoryReader& read_own) const;
    /// Keeps the secrets and variables that its sender gave in the request, for a restart and for reruns.
    void seal_given_values(coordinator::Launch& launch) const;
    /// Gives them back to a launch whose request has them.
    void open_given_values(coordinator::Launch& launch) const;

    store::RunId start(coordinator::Launch launch);
    /// Records a run that has failed before it began, with `diagnostics` as the log of each of its `jobs`.
    store::RunId record_broken(const coordinator::Launch& launch, const Strings& jobs, const std::string& diagnostics);
    store::RunId repeat(const store::RunRecord& earlier, const RerunChoice& choice, const std::string& actor);
    /// A run is in the store a moment before the coordinator has it. After this, it has all that were there before.
    void await_starts();

    /// The runs that the last daemon has left. It ends those that cannot go on.
    std::vector<coordinator::OpenedRun> open_unfinished();

private:
    void provide_values(coordinator::Launch& launch) const;
    /// What a stored launch lacks.
    void restore_values(coordinator::Launch& launch) const;

    const Settings& settings_;
    RepositoryStore& repos_;
    store::RunStore& store_;
    const CoordinatorClient& coordinator_;
    coordinator::Observer& observer_;
    /// So that runs reach the coordinator in the order of their ids, and no two reruns get one attempt's number.
    std::mutex start_mutex_;
};

/// For a working tree, once it has its event: it writes only its sender's caches, and cancels only its sender's runs.
void confine_to_sender(coordinator::RunRequest& request);

/// With what says where the repository is.
plan::TriggerEvent trigger_event_in(const Repository& repository);

}  // namespace ciorch::server
