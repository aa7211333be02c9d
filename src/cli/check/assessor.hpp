#pragma once

#include "ciorch/schedule/machine.hpp"
#include "ciorch/settings/table.hpp"
#include "ciorch/store/home.hpp"

#include "assessment.hpp"
#include "probes.hpp"

namespace ciorch::cli {

/// What a run would find here.
struct Circumstances {
    store::Home home;
    /// Of the working tree.
    Path root;
    schedule::Machine machine;
    protocol::EnvironmentOptions options;
    /// Why no job can start; empty when they can.
    std::string sandbox_problem;
    /// The names of those that are given.
    Strings secrets;
    ActionSource actions;
    /// Whether to ask no host.
    bool is_offline = false;
};

/// Gives each cell its obstacles and its outlook.
void assess(std::vector<CheckedWorkflow>& workflows, const Circumstances& here);

/// The globs for `skip-platforms` that leave out the cells whose labels this machine does not take.
Strings platforms_to_skip(const std::vector<CheckedWorkflow>& workflows, const schedule::Machine& machine);

}  // namespace ciorch::cli
