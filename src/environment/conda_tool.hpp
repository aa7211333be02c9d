#pragma once

#include "ciorch/environment/settings.hpp"

namespace ciorch::environment {

/// The user's own conda configuration.
struct CondaConfiguration {
    static CondaConfiguration read();

    /// Changes when the configuration does.
    std::string text;
    bool names_channels = false;
    /// The files that were read.
    std::vector<Path> files;

    /// Those of its channels that are folders of this machine.
    std::vector<Path> local_channels() const;
};

struct CondaBuild {
    protocol::CondaSpec spec;
    /// `ROOT/envs/ID`, which does not exist yet.
    Path prefix;
    /// Holds the cache of `packages`. A sandbox has it in the place of ROOT, so that the build can link files from the
    /// cache and still reach no other environment.
    Path workshop;
    /// For what the build needs meanwhile.
    Path scratch;
    /// Whether the specification has secrets, which are to stay out of the command line.
    bool is_secret = false;
};

bool is_explicit(const protocol::CondaSpec& spec);

/// Runs micromamba, mamba or conda, in a sandbox if jobs have one. Returns the installed packages as `URL#MD5`, sorted.
/// Throws Error with the solver's message.
Strings build_environment(const CondaBuild& build, const HostSettings& settings);

}  // namespace ciorch::environment
