#pragma once

#include "ciorch/runner/scene.hpp"

namespace ciorch::agent {

/// What `ciorch shell` starts, once it is where the job was.
struct ShellStart {
    runner::Scene scene;
    /// For a scene whose folder is gone.
    Path workspace;
    /// Empty for an interactive shell.
    Strings command;

    /// `defaults` go below the scene's variables. Returns the exit code.
    int run(StringMap defaults) const;
};
BOOST_DESCRIBE_STRUCT(ShellStart, (), (scene, workspace, command))

}  // namespace ciorch::agent
