#include "conda_build_cache.hpp"

#include <algorithm>

#include "ciorch/base/hash.hpp"
#include "ciorch/os/trees.hpp"

namespace ciorch::environment {
namespace {

/// The tool itself decides whether to trust an index. This only says when a download is likely.
constexpr Timestamp recent_indexes = Timestamp{10} * 60 * 1000;
/// Each takes a descriptor, of which a process often has 1024.
constexpr std::size_t most_claims = 500;

}  // namespace

std::vector<Path> packages_in(const Path& cache) {
    if (!os::is_folder(cache) || os::is_symlink(cache)) return {};
    // Conda writes the record last.
    if (os::exists(cache / "info/index.json"))
        return os::exists(cache / "info/repodata_record.json") ? std::vector{cache} : std::vector<Path>();
    std::vector<Path> packages;
    for (const Path& entry : os::list_folder(cache))
        std::ranges::move(packages_in(entry), std::back_inserter(packages));
    return packages;
}

BuildCache::BuildCache(Path build_root, const std::string& id)
    : build_root_(std::move(build_root)), own_(build_root_ / "builds" / id / "packages") {
    os::make_folders(build_root_ / "claims");
    for (const Path& cache : {own_, build_root_ / "packages"}) {
        os::make_folders(cache);
        os::append_to_file(cache / "urls.txt", "");  // by which conda knows a cache
    }
}

std::string BuildCache::folders_at(const Path& root) const {
    return fmt::format("{},{}", (root / own_.lexically_relative(build_root_)).native(), (root / "packages").native());
}

os::Fd BuildCache::take_indexes() const {
    os::FileLock turn = os::lock(build_root_, os::LockMode::exclusive);
    const Path shared = build_root_ / "indexes";
    os::rename_to_new(build_root_ / "packages/cache", shared);  // where ciorch 0.1.0 left them
    if (std::filesystem::is_directory(os::symlink_status(shared))) os::copy_tree(shared, own_ / "cache");
    return std::abs(timestamp_now() - os::modified_at(shared)) < recent_indexes ? os::Fd() : std::move(turn);
}

void BuildCache::replace_indexes(const Path& folder) const {
    if (os::is_symlink(folder) || os::list_names(folder).empty()) return;
    os::remove_tree(build_root_ / "indexes");
    os::rename_to_new(folder, build_root_ / "indexes");
}

void BuildCache::share_copy_of_indexes() const {
    if (!std::filesystem::is_directory(os::symlink_status(own_ / "cache"))) return;
    const Path copy = own_.parent_path() / "indexes";
    os::copy_tree(own_ / "cache", copy);
    os::touch(copy);
    replace_indexes(copy);
}

void BuildCache::share_indexes() const {
    if (const os::FileLock turn = os::try_lock(build_root_, os::LockMode::exclusive)) replace_indexes(own_ / "cache");
}

/// These stay, so there are at most 4096. Two packages that have the same may be downloaded twice.
Path BuildCache::claim_folder(const std::string& url) const {
    Path folder = build_root_ / "claims" / sha256_hex(url).substr(0, 3);
    os::make_new_folder(folder);
    return folder;
}

BuildCache::Claims BuildCache::claim(const Strings& urls) const {
    Claims claims;
    for (const auto& url : urls) {
        if (claims.urls.size() == most_claims) break;
        if (os::FileLock lock = os::try_lock(claim_folder(url), os::LockMode::exclusive)) {
            claims.urls.push_back(url);
            claims.locks.push_back(std::move(lock));
        }
    }
    return claims;
}

void BuildCache::await(const Strings& urls) const {
    for (const auto& url : urls) os::lock(claim_folder(url), os::LockMode::shared);
}

void BuildCache::share_packages() const {
    for (const Path& package : own_packages()) {
        const Path place = build_root_ / "packages" / package.lexically_relative(own_);
        os::make_folders(place.parent_path());
        // One that is there stays, since another build may be reading it.
        os::rename_to_new(package, place);
    }
}

}  // namespace ciorch::environment
