// An entry is STEM.data, and STEM.json, which is written last and whose time is that of the entry's last use. So that
// one entry can be added or found without reading all others, `index` has a line with the key and the stem of each, and
// `usage` their sum. Both are written before the entry, and anew by each sweep. Whoever changes any of them holds the
// lock of the repository's prefix.

#include "ciorch/store/caches.hpp"

#include <algorithm>
#include <map>

#include "ciorch/base/hash.hpp"
#include "ciorch/os/trees.hpp"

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

struct CacheUsage {
    std::uint64_t size = 0;
    Timestamp newest = 0;
    Timestamp swept_at = 0;
};
BOOST_DESCRIBE_STRUCT(CacheUsage, (), (size, newest, swept_at))

std::string stem_of(const std::string& scope, const protocol::CacheEntry& entry) {
    return fmt::format("{}-{}", short_hash(entry.version), short_hash(scope + "\n" + entry.key));
}

/// How the line of a key starts, and that of any key that starts with it.
std::string line_start(std::string_view key) {
    return "\n" + replace_all(replace_all(key, "\n", " "), "\t", " ");
}

}  // namespace

struct Caches::Match {
    std::string stem;
    CacheLabel label;

    protocol::CacheEntry entry() const { return {label.key, label.version, label.is_native}; }
};

Caches Caches::of_repository(BlobStore& blobs, const Clock& clock, std::string_view repository) {
    return {blobs, clock, "caches/" + short_hash(repository)};
}

std::vector<Caches> Caches::all(BlobStore& blobs, const Clock& clock) {
    std::vector<Caches> all;
    for (const std::string& name : blobs.list("caches")) {
        if (!blobs.list("caches/" + name).empty()) all.push_back({blobs, clock, "caches/" + name});
    }
    return all;
}

std::string Caches::key_of(std::string_view stem, std::string_view extension) const {
    return fmt::format("{}/{}{}", prefix_, stem, extension);
}

std::set<std::string> Caches::stems_for(const Strings& keys) const {
    std::set<std::string> stems;
    const Result<std::string> index = blobs_.read(key_of("index", ""));
    if (!index) {
        for (const std::string& name : blobs_.list(prefix_)) stems.insert(name.substr(0, name.find('.')));
        return stems;
    }
    for (const std::string& key : keys) {
        const std::string start = line_start(key);
        for (std::size_t at = index->find(start); at != std::string::npos; at = index->find(start, at + 1)) {
            std::string_view rest = std::string_view(*index).substr(at + 1);
            const std::string_view line = take_line(rest);
            if (line.contains('\t')) stems.emplace(line.substr(line.find('\t') + 1));
        }
    }
    return stems;
}

std::vector<Caches::Match> Caches::matches(const Strings& scopes, const Strings& keys, const Strings& versions) const {
    // By rank, of which the lowest is best.
    std::map<std::tuple<std::ptrdiff_t, std::ptrdiff_t, bool, Timestamp, std::string>, CacheLabel> candidates;
    for (const std::string& stem : stems_for(keys)) {
        const auto label = blobs_.read_record<CacheLabel>(key_of(stem, ".json"));
        if (!label) continue;
        const bool has_alias = !label->alias.empty() && contains(versions, label->alias);
        if (!has_alias && !contains(versions, label->version)) continue;
        const auto scope = std::ranges::find(scopes, label->scope);
        const auto key = std::ranges::find_if(keys, [&](const auto& each) { return label->key.starts_with(each); });
        if (scope != scopes.end() && key != keys.end())
            candidates[{scope - scopes.begin(), key - keys.begin(), *key != label->key, -label->created_at, stem}] =
                *label;
    }
    return map_items(candidates,
                     [](const auto& each) { return Match{std::get<std::string>(each.first), each.second}; });
}

std::optional<protocol::CacheHit> Caches::find(const Strings& scopes, const Strings& keys,
                                               const Strings& versions) const {
    for (const Match& match : matches(scopes, keys, versions)) {
        auto file = blobs_.open(key_of(match.stem, ".data"));
        if (file && os::checksum_of(file->get()) == match.label.checksum) {
            blobs_.touch(key_of(match.stem, ".json"), std::nullopt);
            return protocol::CacheHit{match.entry(), std::move(*file)};
        }
        const BlobStore::Lock guard = blobs_.lock(prefix_);
        const auto current = blobs_.read_record<CacheLabel>(key_of(match.stem, ".json"));
        if (current && current->created_at == match.label.created_at) remove(match.stem);
    }
    return std::nullopt;
}

std::optional<std::pair<protocol::CacheEntry, net::RemoteObject>> Caches::locate(const Strings& scopes,
                                                                                 const Strings& keys,
                                                                                 const Strings& versions) const {
    if (blobs_.bucket() == nullptr) return std::nullopt;
    const std::vector<Match> found = matches(scopes, keys, versions);
    auto object = found.empty() ? std::nullopt : blobs_.bucket()->locate(key_of(found.front().stem, ".data"), {});
    if (!object || object->checksum != found.front().label.checksum) return std::nullopt;
    blobs_.touch(key_of(found.front().stem, ".json"), std::nullopt);
    return std::pair(found.front().entry(), std::move(*object));
}

bool Caches::has(const std::string& scope, const protocol::CacheEntry& entry) const {
    return blobs_.read_record<CacheLabel>(key_of(stem_of(scope, entry), ".json")).has_value();
}

void Caches::remove(std::string_view stem) const {
    for (const char* extension : {".json", ".data"}) blobs_.remove(key_of(stem, extension));
}

bool Caches::add(const std::string& scope, const protocol::CacheEntry& entry, int file,
                 const CacheLimits& limits) const {
    BlobStore::Draft draft = blobs_.stage(file);
    if (draft.checksum.empty()) draft.checksum = os::checksum_of(file);
    return add(scope, entry, draft, limits);
}

bool Caches::add(const std::string& scope, const protocol::CacheEntry& entry, const BlobStore::Draft& draft,
                 const CacheLimits& limits) const {
    constexpr Timestamp sweep_interval = Duration(std::chrono::hours(1)).count();
    CacheLabel label{scope, entry.key, entry.version, entry.is_native, entry.alias, draft.checksum};
    const BlobStore::Lock guard = blobs_.lock(prefix_);
    if (has(scope, entry)) return false;
    const std::string usage_key = key_of("usage", "");
    auto stored = blobs_.read_record<CacheUsage>(usage_key);
    if (!stored || !blobs_.find(key_of("index", ""))) {
        sweep(limits);
        stored = blobs_.read_record<CacheUsage>(usage_key);
    }
    CacheUsage usage = stored.value_or(CacheUsage());
    // The newest entry must sort as the newest, even after the clock was set back.
    label.created_at = usage.newest = std::max(clock_.now(), usage.newest + 1);
    usage.size += draft.size;
    const std::string stem = stem_of(scope, entry);
    remove(stem);
    try {
        blobs_.write(usage_key, json::write(usage));
        if (blobs_.find(key_of("index", "")))
            blobs_.open_to_append(key_of("index", ""))(line_start(entry.key) + "\t" + stem);
        draft.put(key_of(stem, ".data"));
        blobs_.write(key_of(stem, ".json"), json::write(label));
    } catch (const Error&) {
        remove(stem);
        throw;
    }
    if (usage.size > limits.size || std::abs(clock_.now() - usage.swept_at) > sweep_interval) sweep(limits);
    return true;
}

std::uint64_t Caches::evict(const CacheLimits& limits) const {
    const BlobStore::Lock guard = blobs_.lock(prefix_);
    return sweep(limits);
}

std::uint64_t Caches::sweep(const CacheLimits& limits) const {
    // A cache of many entries that is at its cap gets some room, or each further entry would cost a sweep.
    constexpr std::size_t many = 100;
    std::vector<std::tuple<Timestamp, std::string, std::uint64_t>> entries;
    std::uint64_t total = 0;
    for (const std::string& name : blobs_.list(prefix_)) {
        if (name.ends_with(".json") || name == "index" || name == "usage") continue;
        const auto info = [&](const std::string& key) { return blobs_.find(key).value_or(BlobStore::Info()); };
        // What has no label counts as never used.
        entries.emplace_back(info(key_of(name.substr(0, name.find('.')), ".json")).touched_at, name,
                             info(key_of(name, "")).size);
        total += std::get<2>(entries.back());
    }
    std::ranges::sort(entries, std::greater());
    const std::uint64_t room = limits.size - (total > limits.size && entries.size() > many ? limits.size / 20 : 0);
    const auto oldest = static_cast<double>(clock_.now()) - (limits.idle_days * 24 * 3600 * 1000);
    CacheUsage usage{.swept_at = clock_.now()};
    std::string index;
    std::uint64_t newer = 0;
    for (const auto& [used_at, name, size] : entries) {
        const std::string stem = name.substr(0, name.find('.'));
        newer += size;
        if (used_at == 0 || newer > room || static_cast<double>(used_at) <= oldest) {
            remove(stem);
            blobs_.remove(key_of(name, ""));
            continue;
        }
        const auto label = blobs_.read_record<CacheLabel>(key_of(stem, ".json")).value_or(CacheLabel());
        usage.size += size;
        usage.newest = std::max(usage.newest, label.created_at);
        index += line_start(label.key) + "\t" + stem;
    }
    if (index.empty()) {
        for (const char* name : {"index", "usage"}) blobs_.remove(key_of(name, ""));
        return total;
    }
    try {
        blobs_.write(key_of("index", ""), index);
        blobs_.write(key_of("usage", ""), json::write(usage));
    } catch (const TemporaryError&) {  // NOLINT(bugprone-empty-catch): the old ones say too much, which does no harm
    }
    return total - usage.size;
}

}  // namespace ciorch::store
