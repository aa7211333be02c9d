#pragma once

// What the ways to ask for conda have in common. All of it throws Error.

#include "ciorch/builtin/actions.hpp"

#include "conda_file.hpp"
#include "setup_step.hpp"

namespace ciorch::builtin {

/// The owner of $CONDA. As on GitHub, setup-miniconda takes the one that is there.
inline constexpr const char* base_owner = "base";

/// That of the input `environment-file`; empty for none.
CondaRequest read_environment_file(const Invocation& call);
/// With the step's variables in its channels, and its paths made absolute from `folder` or the request's own.
protocol::CondaSpec resolve_spec(const Invocation& call, const CondaRequest& request, const Path& folder);

/// Asks the supervisor for it, and has its programs trust what the machine trusts.
protocol::CondaEnvironment provide_environment(const Invocation& call, const protocol::CondaSpec& spec,
                                               bool wants_latest);

/// With its `pip` packages and its variables, for a resolved specification. See CondaSpec for the `owner`.
protocol::CondaEnvironment obtain_environment(const Invocation& call, const CondaRequest& request, std::string owner);

/// The same as a real folder at `prefix`, in place of any environment that is there.
void create_environment(const Invocation& call, const CondaRequest& request, const Path& prefix);

/// What the supervisor tells of the machine, with no environment.
protocol::CondaEnvironment conda_configuration(const Invocation& call);

/// Makes the environment $CONDA, and has its conda keep what it makes to this job.
void install_base(Invocation& call, const protocol::CondaEnvironment& base);

/// Has conda and mamba download into the job, and look among the repository's earlier downloads first.
void use_package_caches(Invocation& call);

/// Where the installation at `root` has the environment of that name.
Path environment_folder(const Path& root, const std::string& name);

/// Empty when the environment lacks it.
std::string version_in(const protocol::CondaEnvironment& environment, std::string_view package);

}  // namespace ciorch::builtin
