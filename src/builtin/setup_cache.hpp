#pragma once

#include "ciorch/builtin/actions.hpp"

namespace ciorch::builtin {

/// What a package manager prints for a question about its folders. Throws Error, also when it is not installed.
std::string ask_package_manager(const Invocation& call, const Strings& argv, const Path& folder);

/// The folders that hold the files which the patterns match.
std::vector<Path> folders_of_lock_files(const Invocation& call, const Strings& patterns);

/// restore_dependencies(), for a `post` that calls check_cached_folders().
std::string restore_cached_folders(const Invocation& call, const Strings& folders, const std::string& key,
                                   const std::string& restore_key);
/// Throws Error when the step asked for a cache and the job has made none of its folders.
void check_cached_folders(const Invocation& call);

}  // namespace ciorch::builtin
