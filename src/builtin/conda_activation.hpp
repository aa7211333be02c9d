#pragma once

// Makes an environment the one that commands see. All of it throws Error.

#include "ciorch/builtin/actions.hpp"

namespace ciorch::builtin {

/// What `conda activate` makes of `env`. The packages' own variables and scripts go over `variables`.
StringMap activated(StringMap env, const Path& prefix, const StringMap& variables = {});

/// For later steps, as `conda activate` would.
void activate(const Invocation& call, const Path& prefix, const StringMap& variables);

/// The same for the setup actions on Windows, where no profile does it. `prefix` may be empty.
void activate_without_profiles(const Invocation& call, const Path& prefix);
/// For a login shell, whose profile may activate another conda.
std::string reactivation_script(const Path& prefix, const StringMap& variables);

/// The text of conda_activate.sh.
extern const char* const conda_activate_script;

/// Has each later login shell get the step's PATH back, which /etc/profile may have replaced, and then run `script`,
/// which is for any POSIX shell. It goes through login_preamble() and BASH_ENV, so no file of the user's changes.
void run_in_login_shells(const Invocation& call, std::string_view script = {});

/// For `powershell` and `fish`, whose profile must be the job's own. `hook` is the command that prints conda's or
/// micromamba's functions for that shell. `prefix` is the environment to activate, or empty.
void initialise_profile(const Invocation& call, std::string_view shell, const Strings& hook, const Path& prefix);

}  // namespace ciorch::builtin
