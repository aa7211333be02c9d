#include "setup_cache.hpp"

#include <algorithm>
#include <set>

#include "ciorch/os/file_patterns.hpp"
#include "ciorch/os/process.hpp"

#include "console.hpp"
#include "entries.hpp"

namespace ciorch::builtin {
namespace {

Invocation with_inputs(Invocation call, expr::Object inputs) {
    call.inputs = std::move(inputs);
    call.ref.clear();  // it names a release of another action
    return call;
}

}  // namespace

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
    const std::string paths = join(folders, "\n");
    std::string matched =
        restore_cache(with_inputs(call, {{"path", paths}, {"key", key}, {"restore-keys", restore_key}}));
    save_state("path", paths);
    save_state("key", key);
    save_state("matched", matched);
    return matched;
}

void save_cached_folders(const Invocation& call, bool needs_one) {
    const Strings folders = nonblank_lines(value_of(call.state, "path"));
    const auto is_there = [&](const std::string& folder) { return os::exists(call.workspace / folder); };
    if (needs_one && value_of(call.state, "matched").empty() && !folders.empty() &&
        std::ranges::none_of(folders, is_there))
        throw Error(
            "there is nothing to cache, since no step has made {}; as on GitHub that fails, so turn the cache off",
            join(folders, " or "));
    cache_post(with_inputs(call, {{"path", value_of(call.state, "path")}}));
}

}  // namespace ciorch::builtin
