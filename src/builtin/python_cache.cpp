#include "ciorch/builtin/hash_files.hpp"
#include "ciorch/os/platform.hpp"
#include "ciorch/os/process.hpp"

#include "console.hpp"
#include "setup_cache.hpp"
#include "setup_step.hpp"

namespace ciorch::builtin {
namespace {

Strings poetry_folders(const Invocation& call, const std::vector<Path>& projects) {
    Strings folders;
    for (const Path& project : projects) {
        const auto ask = [&](const char* key) { return ask_package_manager(call, {"poetry", "config", key}, project); };
        const std::string shared = ask("virtualenvs.path");
        if (!contains(folders, shared)) folders.push_back(shared);
        if (equals_ignoring_case(ask("virtualenvs.in-project"), "true"))
            folders.push_back((project / ".venv").lexically_relative(call.workspace));
    }
    return folders;
}

}  // namespace

void restore_python_downloads(Invocation& call, const std::string& version, const Path& python) {
    const std::string tool = call.choice("cache", {"pip", "pipenv", "poetry"});
    const StringMap variables{{"pip", "PIP_CACHE_DIR"}, {"pipenv", "WORKON_HOME"}, {"poetry", "POETRY_CACHE_DIR"}};
    const StringMap lock_files{
        {"pip", "**/requirements.txt"}, {"pipenv", "**/Pipfile.lock"}, {"poetry", "**/poetry.lock"}};
    const Strings patterns = nonblank_lines(call.input("cache-dependency-path", lock_files.at(tool)));
    std::string hash = hash_files({patterns.begin(), patterns.end()}, call.workspace, call.home());
    if (hash.empty() && tool == "pip" && !call.is_before({4, 6}))
        hash = hash_files({"**/pyproject.toml"}, call.workspace, call.home());
    if (hash.empty())
        throw Error("no file in the workspace matches {}; is the repository checked out?", join(patterns, ", "));

    // The folder is the job's own, so that what the user has in theirs is neither packed nor needed.
    const std::string& variable = variables.at(tool);
    if (value_of(call.env, variable).empty()) export_location(call, variable, call.temp / (tool + "-cache"));
    const std::vector<Path> projects = tool == "poetry" ? folders_of_lock_files(call, patterns) : std::vector<Path>();
    const Strings folders = tool == "poetry" ? poetry_folders(call, projects) : Strings{value_of(call.env, variable)};
    // Wheels that were built here need this system's libraries.
    const std::string family =
        fmt::format("setup-python-{}-{}-{}-{}-", call.layout.architecture, os::distribution(), version, tool);
    const std::string matched = restore_cached_folders(call, folders, family + hash, tool == "pip" ? family : "");
    // Poetry would otherwise make its environments with the Python that it was installed for.
    for (const Path& project : projects) {
        const os::Captured done = os::capture({{"poetry", "env", "use", python}, call.env, project});
        if (!done.status.ok()) warn(fmt::format("'poetry env use' has failed: {}", trim(done.errors)));
    }
    set_output("cache-hit", equals_ignoring_case(matched, family + hash) ? "true" : "false");
}

}  // namespace ciorch::builtin
