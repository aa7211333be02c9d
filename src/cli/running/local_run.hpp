#pragma once

#include <vector>

#include "ciorch/agent/launcher.hpp"
#include "ciorch/coordinator/coordinator.hpp"

#include "../commands.hpp"

namespace ciorch::cli {

/// The last step of resolving a local run's settings: tries them on this machine, and takes in what the user answers
/// where there is no sandbox. Empty when the jobs go to a pool, whose paths are those of its nodes. Throws Error.
std::optional<environment::HostSettings> settle_machine(const store::Home& home, const Strings& secret_files,
                                                        settings::MachineOptions& machine);

/// A coordinator and one agent in this process, or a pool's agents. All of it throws Error.
class LocalRun {
public:
    /// `execution` and `values` must outlive it.
    LocalRun(const store::Home& home, const Execution& execution, const settings::Values& values,
             const std::optional<environment::HostSettings>& host);

    /// Runs them side by side, and returns the exit code. `on_recorded` is
    /// called once all are in the store.
    int run(std::vector<coordinator::Launch> launches, const std::function<void()>& on_recorded);

private:
    /// Stops the launcher once no job is left, and returns whether the runs are saved too.
    bool wind_down(const coordinator::RunControl& runs) const;

    const Execution& execution_;
    const settings::Values& values_;
    /// Null when the jobs go to a pool.
    std::unique_ptr<agent::Launcher> launcher_;
    std::unique_ptr<store::RunStore> store_;
};

}  // namespace ciorch::cli
