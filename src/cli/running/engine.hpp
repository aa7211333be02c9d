#pragma once

#include <vector>

#include "ciorch/agent/launcher.hpp"
#include "ciorch/coordinator/coordinator.hpp"

#include "../commands.hpp"

namespace ciorch::cli {

/// A coordinator and one agent in this process. All of it throws Error.
class Engine {
public:
    /// `execution` must outlive it. Make it before reading secrets or large files, which
    /// workers would inherit.
    Engine(const store::Home& home, const Execution& execution, const settings::Values& values);

    store::Store& store() { return store_; }
    /// Runs them side by side, and returns the exit code. `on_recorded` is
    /// called once all are in the store.
    int run(std::vector<coordinator::Launch> launches, const std::function<void()>& on_recorded);

private:
    const Execution& execution_;
    coordinator::MachineOptions machine_;
    /// Null when the jobs go to a pool.
    std::unique_ptr<agent::Launcher> launcher_;
    store::Store store_;
};

}  // namespace ciorch::cli
