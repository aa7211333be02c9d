#include "blob_copy.hpp"

#include <set>

#include "ciorch/os/trees.hpp"
#include "ciorch/store/logs.hpp"

namespace ciorch::server {

void BlobCopier::put(const std::string& key, int original) {
    if (to_.bucket() != nullptr) {
        to_.put(key, original);
        return;
    }
    // A hard link would tie the original's time and content to the copy's.
    const os::Fd file = to_.new_file();
    os::copy_content(original, file.get(), key);
    os::flush_to_disk(file.get(), key);
    to_.put(key, file.get());
}

void BlobCopier::copy(const std::string& key) {
    constexpr std::uint64_t large_size = std::uint64_t{1} << 20U;
    const Result<os::Fd> original = from_.open(key);
    if (!original && !from_.find(key)) return;  // a running server has just removed it
    if (!original) throw Error("cannot copy {}", original.error());
    const std::string digest = os::sha256_of(original->get());
    // A log may grow, and must not take another with it.
    const bool may_share = os::size_of(original->get()) >= large_size && !store::is_log_key(key);
    to_.remove(key);
    if (may_share && copies_.contains(digest)) {
        value_or_throw(to_.share(copies_.at(digest))).put(key);
        return;
    }
    put(key, original->get());
    if (os::sha256_of(value_or_throw(to_.open(key)).get()) != digest)
        throw Error("the copy of {} differs from the original", key);
    if (may_share) copies_[digest] = key;
}

void BlobCopier::copy_all(const std::string& prefix, const std::function<void(std::uint64_t)>& note) {
    const Strings keys = from_.keys(prefix);
    const std::set<std::string> wanted(keys.begin(), keys.end());
    for (const std::string& key : to_.keys(prefix)) {
        if (!wanted.contains(key)) to_.remove(key);
    }
    for (const std::string& key : keys) {
        const auto info = from_.find(key);
        if (!info) continue;
        if (const auto copied = to_.find(key);
            !copied || copied->size != info->size || copied->touched_at != info->touched_at) {
            copy(key);
            if (to_.find(key)) to_.touch(key, info->touched_at);
        }
        note(info->size);
    }
}

}  // namespace ciorch::server
