#include <boost/algorithm/string/case_conv.hpp>

#include "ciorch/base/encoding.hpp"
#include "ciorch/builtin/hash_files.hpp"
#include "ciorch/expr/json.hpp"

#include "console.hpp"
#include "setup_cache.hpp"

namespace ciorch::builtin {
namespace {

/// Of `NAME@VERSION` or `^NAME@VERSION`.
std::string manager_name(std::string_view text) {
    if (text.starts_with('^')) text.remove_prefix(1);
    return std::string(text.substr(0, text.find('@')));
}

/// v5 caches for any that it knows, and later versions only for npm.
std::string manager_in_manifest(const Invocation& call) {
    if (call.is_before({5}) || !equals_ignoring_case(call.input("package-manager-cache"), "true")) return {};
    const std::string text = decode_text_file(os::read_file(call.workspace / "package.json").value_or(""));
    const expr::Value manifest = expr::parse_json(text).value_or(expr::Value());
    std::string name = manager_name(manifest["packageManager"].string());
    if (call.is_before({6})) return contains({"npm", "yarn", "pnpm"}, name) ? name : "";
    const expr::Value& managers = manifest["devEngines"]["packageManager"];
    for (const expr::Value& manager : managers.is_array() ? managers.items() : expr::Array{managers}) {
        if (manager_name(manager["name"].string()) == "npm") return "npm";
    }
    return name == "npm" ? name : "";
}

Strings lock_files(const Invocation& call, const std::string& manager) {
    if (Strings given = nonblank_lines(call.input("cache-dependency-path")); !given.empty()) return given;
    const StringMap usual{{"npm", "package-lock.json, npm-shrinkwrap.json, yarn.lock"},
                          {"pnpm", "pnpm-lock.yaml"},
                          {"yarn", "yarn.lock"}};
    for (const auto& name : comma_list(usual.at(manager))) {
        if (os::exists(call.workspace / name)) return {name};
    }
    throw Error("the workspace has no lock file ({}); is the repository checked out?", usual.at(manager));
}

struct CacheFolders {
    Strings paths;
    /// Whether the manager removes what the project no longer needs, so that an older entry is a good start.
    bool are_pruned = false;
};

/// Each project may have a yarn and a folder of its own.
CacheFolders yarn_folders(const Invocation& call, const Strings& locks) {
    CacheFolders folders{.are_pruned = true};
    for (const Path& project : folders_of_lock_files(call, locks)) {
        const auto ask = [&](const Strings& argv) { return ask_package_manager(call, argv, project); };
        const bool is_classic = ask({"yarn", "--version"}).starts_with("1.");
        const std::string folder =
            is_classic ? ask({"yarn", "cache", "dir"}) : ask({"yarn", "config", "get", "cacheFolder"});
        if (!contains(folders.paths, folder)) folders.paths.push_back(folder);
        folders.are_pruned = folders.are_pruned && !is_classic && !os::is_folder(project / ".yarn/cache") &&
                             ask({"yarn", "config", "get", "enableGlobalCache"}).contains("false");
    }
    return folders;
}

CacheFolders cache_folders(const Invocation& call, const std::string& manager, const Strings& locks) {
    if (manager == "yarn") return yarn_folders(call, locks);
    if (manager == "pnpm") return {{ask_package_manager(call, {"pnpm", "store", "path", "--silent"}, call.workspace)}};
    std::string folder = ask_package_manager(call, {"npm", "config", "get", "cache"}, call.workspace);
    // What the user has in theirs is neither packed nor needed.
    if (folder == call.home() / ".npm" && os::exists(Path(folder) / "_cacache"))
        set_variable("npm_config_cache", folder = call.temp / "npm-cache");
    os::make_folders(folder);  // on GitHub, npm has made it for the log of that question
    return {{folder}};
}

}  // namespace

void restore_node_downloads(const Invocation& call) {
    const std::string manager =
        call.has("cache") ? call.choice("cache", {"npm", "yarn", "pnpm"}) : manager_in_manifest(call);
    if (manager.empty()) return;
    const Strings locks = lock_files(call, manager);
    const std::string hash = hash_files({locks.begin(), locks.end()}, call.workspace, call.home());
    if (hash.empty()) throw Error("no file in the workspace matches {}", join(locks, ", "));
    const CacheFolders folders = cache_folders(call, manager, locks);
    const std::string family =
        fmt::format("node-cache-Linux-{}-{}", boost::algorithm::to_lower_copy(call.layout.architecture), manager);
    const std::string key = family + "-" + hash;
    const std::string matched = restore_cached_folders(call, folders.paths, key, folders.are_pruned ? family : "");
    set_output("cache-primary-key", key);
    set_output("cache-matched-key", matched);
    set_output("cache-hit", matched.empty() ? "false" : "true");
}

}  // namespace ciorch::builtin
