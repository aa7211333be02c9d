#include "setup_cache.hpp"

#include <algorithm>
#include <set>

#include "ciorch/os/file_patterns.hpp"
#include "ciorch/os/process.hpp"

#include "cache_step.hpp"
#include "console.hpp"

namespace ciorch::builtin {

std::string ask_package_manager(const Invocation& call, const Strings& argv, const Path& folder) {
    if (!os::find_program(argv[0], value_of(call.env, "PATH")))
        throw Error("there is no {} on the PATH to cache for; install it in an earlier step", argv[0]);
    const os::Captured done = os::capture({argv, call.env, folder});
    if (!done.status.ok() || trim(done.output).empty())
        throw Error("'{}' gave no answer, and ended with {}: {}", join(argv, " "), done.status.describe(),
                    trim(done.errors));
    return std::string(trim(done.output));
}

std::vector<Path> folders_of_lock_files(const Invocation& call, const Strings& patterns) {
    std::set<Path> folders;
    for (const auto& found : os::FilePatterns(patterns, call.workspace, call.home()).find({}))
        folders.insert(found.path.parent_path());
    return {folders.begin(), folders.end()};
}

std::string restore_cached_folders(const Invocation& call, const Strings& folders, const std::string& key,
                                   const std::string& restore_key) {
    std::string matched = restore_dependencies(call, join(folders, "\n"), key, restore_key);
    if (matched.empty()) save_state("folders_to_fill", join(folders, "\n"));
    return matched;
}

void check_cached_folders(const Invocation& call) {
    const Strings folders = nonblank_lines(value_of(call.state, "folders_to_fill"));
    const auto is_there = [&](const std::string& folder) { return os::exists(call.workspace / folder); };
    if (!folders.empty() && std::ranges::none_of(folders, is_there))
        throw Error(
            "there is nothing to cache, since no step has made {}; as on GitHub that fails, so turn the cache off",
            join(folders, " or "));
}

}  // namespace ciorch::builtin
