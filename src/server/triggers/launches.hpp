#pragma once

// How the daemon makes and starts runs. All of it throws Error, and is for other threads than the loop's unless it says
// otherwise.

#include "ciorch/plan/event_contexts.hpp"

#include "../core.hpp"

namespace ciorch::server {

/// With what all runs of the repository have in common, and no workflow yet.
coordinator::Launch new_launch(const Core& core, const Repository& repository, store::Provenance provenance);

/// Narrows the launch by the text of the repository's settings, and has its run warn of those that it cannot heed.
void apply_settings(coordinator::Launch& launch, const Result<std::string>& text);

/// With what says where the repository is.
plan::Occasion occasion_in(const Repository& repository);

/// Sets the launch's workflows. `read_own` gives the files of its own repository.
void load_calls(const Core& core, coordinator::Launch& launch, const workflow::LoadedWorkflow& root,
                const workflow::RepositoryReader& read_own);

/// Keeps the secrets and variables that its sender gave in the request, for a restart and for reruns.
void seal_given_values(const Core& core, coordinator::Launch& launch);

/// The launch must have been furnished.
store::RunId start_run(const Core& core, coordinator::Launch launch);
/// Records a run that has failed before it began, with `diagnostics` as the log of each of its `jobs`.
store::RunId record_broken_run(const Core& core, const coordinator::Launch& launch, const Strings& jobs,
                               const std::string& diagnostics);
store::RunId repeat_run(const Core& core, const store::RunRecord& earlier, bool only_failed, const Strings& cells,
                        const std::string& actor);

/// In the loop's thread. Returns the agents that hold their cells.
std::vector<coordinator::AgentName> adopt_runs(const Core& core);

}  // namespace ciorch::server
