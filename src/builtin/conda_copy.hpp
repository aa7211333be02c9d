#pragma once

// Copies of an environment that work at another path, as if conda had installed them there. All of it throws Error.

#include "ciorch/base/text.hpp"
#include "ciorch/os/files.hpp"

namespace ciorch::builtin {

/// `to` may exist, but must not have any of the same files.
void copy_environment(const Path& from, const Path& to);

/// The same for some of its files, which are relative to it. Those that it lacks are left out.
void copy_environment_files(const Path& from, const Path& to, const Strings& files);

/// The files of the installed packages whose names pass `is_wanted`, relative to the environment.
Strings files_of_packages(const Path& prefix, const std::function<bool(const std::string&)>& is_wanted);

}  // namespace ciorch::builtin
