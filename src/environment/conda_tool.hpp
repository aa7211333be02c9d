#pragma once

#include "ciorch/environment/settings.hpp"

namespace ciorch::environment {

struct CondaBuild {
    protocol::CondaSpec spec;
    /// `ROOT/envs/ID`, which does not exist yet.
    Path prefix;
    /// Holds the caches: see BuildCache. A sandbox has it in the place of ROOT, so that the build can link files from
    /// the cache and still reach no other environment.
    Path build_root;
    /// For what the build needs meanwhile.
    Path scratch;
    /// Those in the specification, which are to stay out of the command line and of all that is kept.
    Strings secrets;

    bool is_secret() const { return !secrets.empty(); }
};

bool is_explicit(const protocol::CondaSpec& spec);

/// Runs micromamba, mamba or conda, in a sandbox if jobs have one. Returns the installed packages as `URL#MD5`, sorted.
/// Throws Error with the solver's message.
Strings build_environment(const CondaBuild& build, const HostSettings& settings);

}  // namespace ciorch::environment
