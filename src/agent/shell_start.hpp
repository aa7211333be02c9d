#pragma once

#include "ciorch/runner/failed_step.hpp"

namespace ciorch::agent {

/// What `ciorch shell` starts, once it is where the job was.
struct ShellStart {
    runner::FailedStep step;
    /// For a step whose folder is gone.
    Path workspace;
    /// Empty for an interactive shell.
    Strings command;

    /// `defaults` go below the step's variables. Returns the exit code.
    int run(StringMap defaults) const;
};
BOOST_DESCRIBE_STRUCT(ShellStart, (), (step, workspace, command))

}  // namespace ciorch::agent
