// An entry is STEM.data, and STEM.json, which is written last and whose time is that of the entry's last use. Whoever
// adds or removes entries holds the lock of the repository's folder.

#include "ciorch/store/caches.hpp"

#include <algorithm>

#include "ciorch/base/hash.hpp"
#include "ciorch/store/record_file.hpp"

namespace ciorch::store {
namespace {

struct CacheLabel {
    std::string scope;
    std::string key;
    std::string version;
    bool is_native = false;
    std::string alias;
    std::string checksum;
    Timestamp created_at = 0;
};
BOOST_DESCRIBE_STRUCT(CacheLabel, (), (scope, key, version, is_native, alias, checksum, created_at))

std::string short_hash(std::string_view text) {
    return sha256_hex(text).substr(0, 24);
}

Path with_extension(Path path, const char* extension) {
    return path.replace_extension(extension);
}

std::string checksum_of(int file) {
    Checksum checksum;
    os::rewind(file);
    os::read_pieces(file, [&](std::string_view piece) { checksum.add(piece); });
    os::rewind(file);
    return checksum.hex();
}

void remove_cache_entry(const Path& stem) {
    for (const char* extension : {".json", ".data"}) os::remove_tree(with_extension(stem, extension));
}

struct Candidate {
    /// Lower is better.
    std::tuple<std::ptrdiff_t, std::ptrdiff_t, bool, Timestamp> rank;
    Path stem;
    CacheLabel label;
};

std::vector<Candidate> rank_candidates(const Path& folder, const Strings& scopes, const Strings& keys,
                                       const Strings& versions) {
    std::vector<Candidate> candidates;

    for (const Path& file : os::list_folder(folder)) {
        auto label = file.extension() == ".json" ? read_record<CacheLabel>(file) : std::nullopt;
        if (!label) continue;
        const bool has_alias = !label->alias.empty() && contains(versions, label->alias);
        if (!has_alias && !contains(versions, label->version)) continue;
        const auto scope = std::ranges::find(scopes, label->scope);
        const auto key = std::ranges::find_if(keys, [&](const auto& each) { return label->key.starts_with(each); });
        if (scope == scopes.end() || key == keys.end()) continue;
        candidates.push_back({{scope - scopes.begin(), key - keys.begin(), *key != label->key, -label->created_at},
                              file,
                              std::move(*label)});
    }
    std::ranges::sort(candidates, {}, &Candidate::rank);
    return candidates;
}

}  // namespace

Caches Caches::of_repository(const Path& root, std::string_view repository) {
    return Caches(root / short_hash(repository));
}

Path Caches::stem_of(const std::string& scope, const protocol::CacheEntry& entry) const {
    return folder_ / fmt::format("{}-{}", short_hash(entry.version), short_hash(scope + "\n" + entry.key));
}

std::optional<protocol::CacheHit> Caches::find(const Strings& scopes, const Strings& keys,
                                               const Strings& versions) const {
    for (auto& [rank, stem, label] : rank_candidates(folder_, scopes, keys, versions)) {
        auto file = os::open_to_read(with_extension(stem, ".data"));
        if (file && checksum_of(file->get()) == label.checksum) {
            os::touch(with_extension(stem, ".json"));
            return protocol::CacheHit{{std::move(label.key), std::move(label.version), label.is_native},
                                      std::move(*file)};
        }
        const os::Fd guard = os::lock(folder_, os::LockMode::exclusive);
        const auto current = read_record<CacheLabel>(with_extension(stem, ".json"));
        if (current && current->created_at == label.created_at) remove_cache_entry(stem);
    }
    return std::nullopt;
}

bool Caches::has(const std::string& scope, const protocol::CacheEntry& entry) const {
    return read_record<CacheLabel>(with_extension(stem_of(scope, entry), ".json")).has_value();
}

bool Caches::add(const std::string& scope, const protocol::CacheEntry& entry, int file) const {
    CacheLabel label{scope, entry.key, entry.version, entry.is_native, entry.alias, checksum_of(file), timestamp_now()};
    os::make_folders(folder_);
    const os::Fd guard = os::lock(folder_, os::LockMode::exclusive);
    if (has(scope, entry)) return false;
    // The newest entry must sort as the newest, even after the clock was set back.
    for (const Path& path : os::list_folder(folder_)) {
        if (const auto other = path.extension() == ".json" ? read_record<CacheLabel>(path) : std::nullopt)
            label.created_at = std::max(label.created_at, other->created_at + 1);
    }
    const Path stem = stem_of(scope, entry);
    remove_cache_entry(stem);
    try {
        os::publish_file(file, with_extension(stem, ".data"));
        write_record(with_extension(stem, ".json"), label);
    } catch (const Error&) {
        remove_cache_entry(stem);
        throw;
    }
    return true;
}

std::uint64_t Caches::evict(const CacheLimits& limits) const {
    if (!os::exists(folder_)) return 0;
    const os::Fd guard = os::lock(folder_, os::LockMode::exclusive);
    std::vector<std::pair<Timestamp, Path>> entries;
    for (const Path& file : os::list_folder(folder_)) {
        // What has no label counts as never used.
        if (file.extension() == ".json") continue;
        const Path label = with_extension(file, ".json");
        entries.emplace_back(std::filesystem::exists(label) ? os::modified_at(label) : 0, file);
    }
    std::ranges::sort(entries, std::greater());
    const auto oldest = static_cast<double>(timestamp_now()) - (limits.idle_days * 24 * 3600 * 1000);
    std::uint64_t kept = 0;
    std::uint64_t freed = 0;
    for (const auto& [used_at, file] : entries) {
        const std::uint64_t size = os::size_of(file);
        kept += size;
        if (used_at != 0 && kept <= limits.size && static_cast<double>(used_at) > oldest) continue;
        remove_cache_entry(file);
        os::remove_tree(file);
        freed += size;
    }
    return freed;
}

}  // namespace ciorch::store
