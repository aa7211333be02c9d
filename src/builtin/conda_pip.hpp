#pragma once

#include "ciorch/builtin/actions.hpp"

#include "conda_file.hpp"

namespace ciorch::builtin {

/// Installs the request's `pip` packages with the variables `env`. Throws Error.
void install_with_pip(const Invocation& call, const CondaRequest& request, const Path& prefix, const StringMap& env);

/// The first line that installs a folder as editable, among these and in the files that they name. Empty for none.
std::string find_editable_folder(const Strings& requirements, const Path& folder);

/// Every Python reads the packages in `~/.local`, which on GitHub has none. If the user has some, this gives later
/// steps another folder for `pip install --user`. Returns the call with the same change.
Invocation without_users_packages(Invocation call);

}  // namespace ciorch::builtin
