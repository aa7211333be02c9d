#pragma once

// The `cache` input of the setup actions.

#include "ciorch/builtin/actions.hpp"

namespace ciorch::builtin {

/// Without `cache`, it is for the package manager that package.json names. Throws Error.
void restore_node_downloads(const Invocation& call);
/// `python` is the program of that `version`. Throws Error.
void restore_python_downloads(Invocation& call, const std::string& version, const Path& python);

/// What a package manager prints for a question about its folders. Throws Error, also when it is not installed.
std::string ask_package_manager(const Invocation& call, const Strings& argv, const Path& folder);

/// The folders that hold the files which the patterns match.
std::vector<Path> folders_of_lock_files(const Invocation& call, const Strings& patterns);

/// Returns the key that matched, or nothing. The caller is to set the output `cache-hit`.
std::string restore_cached_folders(const Invocation& call, const Strings& folders, const std::string& key,
                                   const std::string& restore_key);
/// The `post` of an action that may have called restore_cached_folders(). With `needs_one` it throws Error when no
/// entry matched and the job has made none of the folders.
void save_cached_folders(const Invocation& call, bool needs_one);

}  // namespace ciorch::builtin
