#pragma once

// What the ways to ask for conda have in common. All of it throws Error.

#include "ciorch/builtin/actions.hpp"

#include "conda_file.hpp"

namespace ciorch::builtin {

/// The owner of $CONDA. As on GitHub, setup-miniconda takes the one that is there.
inline constexpr const char* base_owner = "base";

/// With the step's variables in its channels, and its paths made absolute from `folder` or the wish's own.
protocol::CondaSpec resolve_spec(const Invocation& call, const CondaWish& wish, const Path& folder);

/// Asks the keeper for it, and has its programs trust what the machine trusts.
protocol::CondaEnvironment provide_environment(const Invocation& call, const protocol::CondaSpec& spec,
                                               bool wants_latest);

/// With its `pip` packages and its variables, for a resolved specification. See CondaSpec for the `owner`.
protocol::CondaEnvironment obtain_environment(const Invocation& call, const CondaWish& wish, std::string owner);

/// Makes the environment $CONDA, and has its conda keep what it makes to this job.
void install_base(const Invocation& call, const protocol::CondaEnvironment& base);

/// Has conda and mamba download into the job, and look among the repository's earlier downloads first.
void use_package_caches(const Invocation& call);

/// Makes the prefix known as `name`, or at the path that `name` is.
Path name_environment(const Invocation& call, const Path& root, const std::string& name, const Path& prefix);

/// Empty when the environment lacks it.
std::string version_in(const protocol::CondaEnvironment& environment, std::string_view package);

/// From the workspace, with `~` for the home folder.
Path input_path(const Invocation& call, const std::string& path);

/// For inputs that say where to download from or to.
void warn_of_idle_inputs(const Invocation& call, const Strings& names);

}  // namespace ciorch::builtin
