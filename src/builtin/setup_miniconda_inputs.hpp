#pragma once

// What the inputs of setup-miniconda ask for. All of it throws Error.

#include "ciorch/builtin/actions.hpp"

#include "conda_file.hpp"

namespace ciorch::builtin {

/// Refuses those that contradict each other, or cannot be honoured.
void check_miniconda_inputs(const Invocation& call);

/// Whether the original would run an installer, and not take the conda of GitHub's image.
bool chooses_installer(const Invocation& call);
/// What that installer has. With `has_own_python` the version of its Python is left open.
Strings installer_packages(const Invocation& call, bool has_own_python);
/// What the step adds to `base`.
Strings base_tools(const Invocation& call);

/// The environment, resolved, with the step's settings. Without `takes_file`, only the file's channels count.
CondaRequest miniconda_request(const Invocation& call, bool takes_file);

/// Sets the outputs about `environment-file`, and returns it, or the copy that has `python-version`. Empty for none.
Path publish_environment_file(const Invocation& call);

}  // namespace ciorch::builtin
