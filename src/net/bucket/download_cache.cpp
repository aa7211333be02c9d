// Each copy is NAME/data, whose time is that of its last use. Whoever makes, checks or removes one locks its folder.

#include "ciorch/net/download_cache.hpp"

#include <algorithm>

#include "ciorch/os/file_lock.hpp"
#include "ciorch/os/trees.hpp"

namespace ciorch::net {

os::Fd DownloadCache::open(const RemoteObject& object, const std::function<std::string()>& renew_url,
                           const TransferOptions& options) const {
    if (object.name.empty() || !is_alphanumeric(object.name, ""))
        throw Error("'{}' is not the name of an object", printable(object.name));
    const Path copy = folder_ / object.name / "data";
    const bool is_kept = object.size <= capacity_;
    os::Fd one_at_a_time;
    if (is_kept) {
        one_at_a_time = os::lock_folder(copy.parent_path(), os::LockMode::exclusive);
        os::touch(copy);
        if (auto known = os::open_to_read(copy); known && os::checksum_of(known->get()) == object.checksum)
            return std::move(*known);
        os::remove_tree(copy);
        make_room(object.size);
    }
    os::Fd file = os::make_unnamed_file(folder_);
    download(object, renew_url, file.get(), options);
    if (!is_kept) return file;
    make_room(object.size);  // others may have come meanwhile
    os::publish_file(file.get(), copy);
    os::rewind(file.get());
    return file;
}

void DownloadCache::make_room(std::uint64_t size) const {
    std::vector<std::pair<Timestamp, Path>> newest_first;
    for (const Path& each : os::list_folder(folder_)) {
        if (os::is_folder(each)) newest_first.emplace_back(os::modified_at(each / "data"), each);
    }
    std::ranges::sort(newest_first, std::greater());
    for (const auto& [used_at, each] : newest_first) {
        size += os::size_of(each / "data");
        if (size <= capacity_ && used_at != 0) continue;
        // A folder with no data is that of a failed download, unless it has only just been made.
        constexpr Timestamp moment = 60'000;
        if (used_at == 0 && timestamp_now() - os::modified_at(each) < moment) continue;
        if (const os::Fd unused = os::try_lock(each, os::LockMode::exclusive)) os::remove_tree(each);
    }
}

}  // namespace ciorch::net
