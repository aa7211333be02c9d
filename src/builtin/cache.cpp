#include "ciorch/archive/archive.hpp"
#include "ciorch/base/hash.hpp"
#include "ciorch/os/file_patterns.hpp"

#include "checkout_credentials.hpp"
#include "console.hpp"
#include "entries.hpp"
#include "toolkit_patterns.hpp"

namespace ciorch::builtin {
namespace {

constexpr std::size_t most_keys = 10;
constexpr int compression_level = 3;

Strings paths_of(const Invocation& call) {
    Strings paths = nonblank_lines(call.required("path"));
    for (auto& path : paths) {
        if (path.starts_with('!')) path = "!" + std::string(trim(path.substr(1)));
    }
    return paths;
}

/// As the toolkit computes it, so that each finds the entries of the other.
std::string version_of(const Invocation& call, const Strings& paths, std::string_view variant = "zstd-without-long") {
    const bool is_only_for_windows = is_windows && !call.lenient_flag("enableCrossOsArchive");
    return sha256_hex(
        fmt::format("{}|{}|{}1.0", join(paths, "|"), variant, is_only_for_windows ? "windows-only|" : ""));
}

/// On GitHub all jobs have the same workspace. Here each cell has its own, which the last two versions make up for.
struct Versions {
    Versions(const Invocation& call, Strings paths)
        : plain(version_of(call, paths)),
          gzipped(version_of(call, paths, "gzip")),
          bound(version_of(call, paths, call.workspace.native())) {
        for (auto& path : paths) path = replace_all(path, system_spelling(call.workspace.parent_path()), "<job>");
        portable = version_of(call, paths);
    }

    std::string plain;
    std::string gzipped;
    /// For an entry that works only where it was made.
    std::string bound;
    /// The same in every cell, even when `path` spells out the workspace.
    std::string portable;
};

/// Restored elsewhere, its `activate` would silently leave the machine's own Python in charge.
bool marks_environment(const Path& file) {
    return file.native().ends_with("/pyvenv.cfg") || file.native().ends_with("/conda-meta");
}

/// Returns the key that matched, or nothing. As on GitHub, an entry that cannot be restored is a miss.
std::string look_up(const Invocation& call, const Strings& keys, const Strings& paths) {
    try {
        const Versions versions(call, paths);
        const auto hit =
            call.storage.find_cache(keys, {versions.plain, versions.gzipped, versions.bound, versions.portable});
        if (!hit) return {};
        const bool only_looks = call.lenient_flag("lookup-only");
        if (!only_looks) {
            const archive::Destination destination{call.workspace,
                                                   os::FilePatterns(paths, call.workspace, call.home()).roots()};
            if (!hit->entry.is_native) archive::check(hit->content.get(), destination);
            archive::unpack(hit->content.get(), destination);
        }
        info(fmt::format("{} the cache entry {} ({})", only_looks ? "Found" : "Restored", hit->entry.key,
                         format_size(os::size_of(hit->content.get()))));
        return hit->entry.key;
    } catch (const std::exception& error) {
        warn(fmt::format("the cache is not restored: {}", error.what()));
        return {};
    }
}

/// Most releases leave `cache-hit` empty after a miss.
bool reports_miss(const Invocation& call) {
    return (!call.is_at_most(1) && call.is_before({3, 0, 5})) || (!call.is_before({4, 1}) && call.is_before({4, 1, 1}));
}

void pack_and_save(const Invocation& call, const std::string& key) {
    protocol::check_cache_key(key);
    const Strings paths = paths_of(call);
    check_file_patterns(paths);
    const Versions versions(call, paths);
    protocol::CacheEntry entry{key, versions.plain, true, versions.portable};
    std::string refusal = call.storage.cache_refusal(entry);
    if (refusal.empty()) {
        std::vector<archive::Member> members;
        for (auto& found : os::FilePatterns(paths, call.workspace, call.home()).find({.implies_descendants = false})) {
            members.push_back({found.path, found.path.lexically_relative(call.workspace)});
        }
        if (members.empty()) throw Error("nothing matches {}", join(paths, ", "));
        const os::Fd file = call.storage.new_file();
        archive::pack(members, archive::Fidelity::exact, compression_level, file.get(), [&](const Path& source) {
            if (marks_environment(source) && os::is_within(source, call.workspace.parent_path()))
                entry = {key, versions.bound, true};
            return without_checkout_token(source);
        });
        refusal = call.storage.save_cache(entry, file.get());
        if (refusal.empty()) {
            info(fmt::format("Saved the cache entry {} ({})", key, format_size(os::size_of(file.get()))));
            return;
        }
    }
    // That another cell was first is no cause for a warning.
    const bool is_expected = !call.storage.cache_refusal(entry).empty();
    (is_expected ? info : warn)(fmt::format("The cache entry {} is not saved: {}", key, refusal));
}

/// As on GitHub, no failure here fails the step.
void save(const Invocation& call, const std::string& key) {
    try {
        pack_and_save(call, key);
    } catch (const std::exception& error) {
        warn(fmt::format("the cache is not saved: {}", error.what()));
    }
}

}  // namespace

std::string restore_cache(const Invocation& call) {
    Strings keys = nonblank_lines(call.input("restore-keys"));
    keys.insert(keys.begin(), call.required("key"));
    if (keys.size() > most_keys) throw Error("a cache takes at most {} keys, the restore keys included", most_keys);
    for (const auto& key : keys) protocol::check_cache_key(key);

    std::string matched = look_up(call, keys, paths_of(call));
    if (matched.empty()) {
        if (call.lenient_flag("fail-on-cache-miss"))
            throw Error("no cache entry matches '{}', and fail-on-cache-miss is set", keys.front());
        info("No cache entry matches: " + join(keys, ", "));
    }
    if (!matched.empty() || reports_miss(call))
        set_output("cache-hit", equals_ignoring_case(matched, keys.front()) ? "true" : "false");
    return matched;
}

void cache(const Invocation& call) {
    save_state("key", call.input("key"));
    save_state("matched", restore_cache(call));
}

void cache_post(const Invocation& call) {
    const std::string key = value_of(call.state, "key");
    if (key.empty()) return;
    if (equals_ignoring_case(key, value_of(call.state, "matched"))) {
        info(fmt::format("The cache entry {} is up to date", key));
    } else {
        save(call, key);
    }
}

void cache_restore(const Invocation& call) {
    set_output("cache-primary-key", call.input("key"));
    if (const std::string matched = restore_cache(call); !matched.empty()) set_output("cache-matched-key", matched);
}

void cache_save(const Invocation& call) {
    save(call, call.input("key"));
}

}  // namespace ciorch::builtin
