#pragma once

#include "ciorch/protocol/environments.hpp"

namespace ciorch::environment {

/// Where an agent keeps things.
struct Folders {
    /// Holds the jobs' folders.
    Path work;
    Path tool_cache;
    /// Conda's environments and packages, and what is known of images and containers.
    Path environments;
    /// What jobs are not to see of ciorch's own.
    std::vector<Path> state;
    /// Unless the options name another folder.
    Path bases;
};
BOOST_DESCRIBE_STRUCT(Folders, (), (work, tool_cache, environments, state, bases))

/// What all jobs of one agent share.
struct HostSettings {
    Folders folders;
    protocol::EnvironmentOptions options;
    /// The only part of the caller's environment that steps see.
    StringMap variables;
    std::string name;
    std::string architecture;
    /// Where all ciorch processes of the machine agree on who has what.
    Path locks;

    bool uses_sandbox = false;
    bool keeps_changes_in_memory = false;
    /// Why sandboxes cannot have networks of their own here; empty when they can.
    std::string network_problem;
    /// These settings are for one job from a fork, which must get none of the user's credentials.
    bool is_confined = false;
    /// An engine has given its GPUs to this agent alone, and may call those of others by the same ids.
    bool owns_gpus = false;

    Path bases() const { return options.bases.empty() ? folders.bases : Path(options.bases); }

    /// With no sandbox, until try_sandbox() says otherwise.
    static HostSettings of_this_process(Folders folders, protocol::EnvironmentOptions options);
};
BOOST_DESCRIBE_STRUCT(HostSettings, (),
                      (folders, options, variables, name, architecture, locks, uses_sandbox, keeps_changes_in_memory,
                       network_problem, is_confined, owns_gpus))

}  // namespace ciorch::environment
