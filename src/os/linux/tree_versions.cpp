#include "ciorch/os/linux/tree_versions.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <set>

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include "ciorch/base/text.hpp"

#include "file_versions.hpp"
#include "version_file.hpp"

namespace ciorch::os {
namespace {

/// What rescan() has found since, in a small version of its own. An entry with no mode is gone.
std::string changes_of(const std::string& name) {
    return name + ".changes";
}

/// Describes files, and appends the content of those that have changed to a new pack.
class VersionScanner {
public:
    VersionScanner(const Path& folder, const TreeVersions::Codec& codec, std::uint64_t most_bytes)
        : folder_(folder), codec_(codec), most_bytes_(most_bytes) {
        make_folders(folder);
        for (const Path& file : list_folder(folder)) {
            if (file.extension() != ".pack") continue;
            stored_ += size_of(file);
            number_ = std::max(number_, value_or_throw(parse_count(file.stem().native())) + 1);
        }
    }

    /// What it returns is valid until the next call, and while `path` is.
    FileVersion describe(const std::string& path, const FileVersion::Status& status) {
        link_target_ = S_ISLNK(status.mode) ? std::filesystem::read_symlink(path).native() : "";
        attributes_ = read_attributes(path);
        FileVersion version{.status = status, .path = path, .link_target = link_target_, .attributes = attributes_};
        if (!version.is_file()) return version;
        if (const auto twin = linked_.find(status.inode); twin != linked_.end()) {
            version.content = twin->second;
        } else {
            version.content = store(path, status.size);
            if (status.names > 1) linked_[status.inode] = version.content;
        }
        return version;
    }

private:
    FileVersion::Content store(const std::string& path, std::uint64_t size) {
        if (stored_ + end_ + size > most_bytes_) throw Error("its files take more than {}", format_size(most_bytes_));
        const Fd file(open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
        if (!file) throw_system_error(errno, "cannot read " + path);
        if (!pack_) pack_ = create_file(pack_file(folder_, number_));
        const auto encoded = codec_.encode ? codec_.encode(path, file.get()) : std::nullopt;
        if (encoded) {
            write_all(pack_.get(), *encoded, path);
        } else {
            copy_range(file.get(), 0, size, pack_.get(), path);
        }
        const FileVersion::Content content{number_, end_, encoded ? encoded->size() : size, encoded ? 1U : 0U};
        end_ += content.size;
        return content;
    }

    const Path& folder_;
    const TreeVersions::Codec& codec_;
    std::uint64_t most_bytes_;
    std::uint64_t stored_ = 0;
    std::uint64_t number_ = 1;
    Fd pack_;
    std::uint64_t end_ = 0;
    std::string link_target_;
    std::string attributes_;
    /// By inode, for the files with several names.
    std::map<std::uint64_t, FileVersion::Content> linked_;
};

}  // namespace

TreeVersion TreeVersions::scan(const std::string& name, const std::vector<Path>& roots,
                               std::uint64_t most_bytes) const {
    VersionScanner scanner(folder_, codec_, most_bytes);
    VersionReader seen(folder_ / last_seen);
    VersionWriter writer(folder_ / name);
    visit_statuses(roots, [&](const std::string& path, const FileVersion::Status& status) {
        const FileVersion* known = seen.seek(path);
        writer.add(known != nullptr && is_unchanged(known->status, status) ? *known : scanner.describe(path, status));
    });
    writer.finish();
    for (const std::string& each : {changes_of(name), std::string(last_seen)}) remove_tree(folder_ / each);
    std::filesystem::create_hard_link(folder_ / name, folder_ / last_seen);
    await_clock_tick(folder_);
    return load(name);
}

void TreeVersions::rescan(const std::string& name, const Strings& paths) const {
    VersionScanner scanner(folder_, codec_, std::numeric_limits<std::uint64_t>::max());
    const Path file = folder_ / changes_of(name);
    TreeVersion changes = VersionReader(file).read_rest();
    VersionWriter writer(file);
    for (const std::string& path : std::set(paths.begin(), paths.end())) {
        const auto status = status_at(path);
        writer.add(status ? scanner.describe(path, *status) : FileVersion{.path = path});
    }
    writer.finish();
    changes.merge(VersionReader(file).read_rest());
    save(changes_of(name), changes);
}

void TreeVersions::save(const std::string& name, const TreeVersion& version) const {
    VersionWriter writer(folder_ / name);
    for (const FileVersion& each : version.files) writer.add(each);
    writer.finish();
    remove_tree(folder_ / changes_of(name));
}

TreeVersion TreeVersions::load(const std::string& name) const {
    if (!os::exists(folder_ / name)) throw Error("{} is missing", (folder_ / name).string());
    TreeVersion version = VersionReader(folder_ / name).read_rest();
    version.merge(VersionReader(folder_ / changes_of(name)).read_rest());
    std::erase_if(version.files, [](const FileVersion& each) { return each.status.mode == 0; });
    return version;
}

void TreeVersions::keep_only(const Strings& names) const {
    std::set<std::string> kept(names.begin(), names.end());
    kept.insert(last_seen);
    for (const std::string& name : names) kept.insert(changes_of(name));
    std::set<std::uint64_t> packs;
    for (const std::string& name : kept) {
        for (VersionReader reader(folder_ / name); const auto& each = reader.next(); reader.advance())
            packs.insert(each->content.pack);
    }
    for (const std::uint64_t pack : packs) kept.insert(pack_file(folder_, pack).filename());
    for (const std::string& name : list_names(folder_)) {
        if (!kept.contains(name)) remove_tree(folder_ / name);
    }
}

}  // namespace ciorch::os
