// TreeVersions::restore().

#include <ranges>
#include <set>
#include <unordered_map>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "file_versions.hpp"
#include "version_file.hpp"

namespace ciorch::os {
namespace {

class TreeRestorer {
public:
    TreeRestorer(const Path& folder, const TreeVersions::Codec& codec, const TreeVersion& wanted)
        : folder_(folder), codec_(codec), wanted_(wanted), states_(wanted.files.size()) {}

    void restore(const std::vector<Path>& roots, const TreeVersions::CacheSource& source_of) {
        compare(roots);
        remove_unwanted(source_of);
        find_first_names();
        for (const FileVersion& each : wanted_.files) {
            if (!state_of(each).kept && !state_of(each).is_cache) make(std::string(each.path), each);
        }
        // Inner folders go first, since an outer one may be closed.
        for (const std::string& path : std::views::reverse(changed_folders_)) {
            if (const FileVersion* found = wanted_.find(path)) apply_status(path, *found);
        }
        save_last_seen();
    }

private:
    /// Of one wanted file.
    struct State {
        /// Its status, if it is there already.
        std::optional<FileVersion::Status> kept;
        /// Whether a cache stays in its place.
        bool is_cache = false;
    };
    struct Unwanted {
        std::string path;
        /// Unset when it has changed since it was last seen.
        std::optional<FileVersion> known;
    };

    State& state_of(const FileVersion& version) { return states_[&version - wanted_.files.data()]; }

    void compare(const std::vector<Path>& roots) {
        auto next = wanted_.files.begin();
        visit_statuses(roots, [&](const std::string& path, const FileVersion::Status& status) {
            const FileVersion* known = seen_.seek(path);
            if (known != nullptr && !is_unchanged(known->status, status)) known = nullptr;
            while (next != wanted_.files.end() && next->path < path) ++next;
            if (next != wanted_.files.end() && next->path == path && keep(path, status, *next, known)) return;
            unwanted_.push_back({path, known == nullptr ? std::nullopt : std::optional(*known)});
            if (status.names > 1) relinked_.insert(status.inode);
        });
    }

    bool keep(const std::string& path, const FileVersion::Status& status, const FileVersion& version,
              const FileVersion* known) {
        if (known == nullptr || !known->is_like(version)) {
            if (!version.is_folder() || !S_ISDIR(status.mode)) return false;
            open_folder(path);
        }
        state_of(version).kept = status;
        return true;
    }

    void remove_unwanted(const TreeVersions::CacheSource& source_of) {
        std::set<std::string> cache_folders;
        for (const auto& [path, known] : std::views::reverse(unwanted_)) {
            const auto source = source_of(path);
            if (!cache_folders.contains(path) && !(source && is_kept(*source))) {
                remove(path);
                continue;
            }
            cache_folders.insert(path.substr(0, path.rfind('/')));
            if (const FileVersion* replaced = wanted_.find(path)) state_of(*replaced).is_cache = true;
            if (known) known_caches_.push_back(*known);
        }
    }

    bool is_kept(const std::string& path) {
        const FileVersion* found = wanted_.find(path);
        return found != nullptr && found->is_file() && state_of(*found).kept;
    }

    void find_first_names() {
        std::set<std::uint64_t> missing;
        for (const FileVersion& each : wanted_.files) {
            if (!state_of(each).kept && each.status.names > 1) missing.insert(each.status.inode);
        }
        for (const FileVersion& each : wanted_.files) {
            if (state_of(each).kept && each.is_file() && each.status.names > 1 && missing.contains(each.status.inode))
                first_names_.emplace(each.status.inode, each.path);
        }
    }

    /// With the caches that are known, which the next scan then need not store again.
    void save_last_seen() {
        VersionWriter writer(folder_ / last_seen);
        for (const FileVersion& each : wanted_.files) {
            for (; !known_caches_.empty() && known_caches_.back().path < each.path; known_caches_.pop_back())
                writer.add(known_caches_.back());
            const auto& [kept, is_cache] = state_of(each);
            if (is_cache) continue;
            FileVersion now = each;
            const bool is_as_seen =
                kept && !relinked_.contains(kept->inode) && !(each.is_folder() && changed_folders_.contains(each.path));
            now.status = is_as_seen ? *kept : status_at(std::string(each.path)).value();
            writer.add(now);
        }
        for (const FileVersion& each : std::views::reverse(known_caches_)) writer.add(each);
        writer.finish();
    }

    void open_folder(const std::string& path) {
        if (changed_folders_.insert(path).second) chmod(path.c_str(), S_IRWXU);
    }

    /// The folder above a root is not this class's to change.
    void open_parent(const std::string& path) {
        const std::string parent = path.substr(0, path.rfind('/'));
        if (wanted_.find(parent) != nullptr || access(parent.c_str(), W_OK) != 0) open_folder(parent);
    }

    void remove(const std::string& path) {
        open_parent(path);
        if (std::remove(path.c_str()) != 0) throw_system_error(errno, "cannot remove " + path);
    }

    void make(const std::string& path, const FileVersion& version) {
        open_parent(path);
        const FileVersion::Status& status = version.status;
        if (version.is_folder()) {
            make_folders(path);
            open_folder(path);
            return;
        }
        if (version.is_file() && status.names > 1) {
            if (const auto [first, is_new] = first_names_.emplace(status.inode, path); !is_new) {
                std::filesystem::create_hard_link(first->second, path);
                relinked_.insert(status_at(path).value().inode);
                return;
            }
        }
        if (version.is_file()) {
            write_content(path, version.content);
        } else if (S_ISLNK(status.mode)) {
            std::filesystem::create_symlink(version.link_target, path);
        } else if (mknod(path.c_str(), status.mode, status.device) != 0) {
            throw_system_error(errno, "cannot make " + path);
        }
        apply_status(path, version);
    }

    void write_content(const std::string& path, const FileVersion::Content& content) {
        if (content.pack != pack_number_) pack_ = value_or_throw(open_to_read(pack_file(folder_, content.pack)));
        pack_number_ = content.pack;
        const Fd file(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
        if (!file) throw_system_error(errno, "cannot write " + path);
        if (content.is_encoded == 0) {
            copy_range(pack_.get(), content.offset, content.size, file.get(), path);
            return;
        }
        std::string bytes(content.size, '\0');
        if (pread(pack_.get(), bytes.data(), bytes.size(), static_cast<off_t>(content.offset)) != std::ssize(bytes))
            throw Error("cannot read what was kept of {}", path);
        write_all(file.get(), codec_.decode(bytes), path);
    }

    const Path& folder_;
    const TreeVersions::Codec& codec_;
    const TreeVersion& wanted_;
    std::vector<State> states_;
    VersionReader seen_{folder_ / last_seen};
    std::vector<Unwanted> unwanted_;
    /// The last path first.
    std::vector<FileVersion> known_caches_;
    std::set<std::string, std::less<>> changed_folders_;
    /// By the inode that it had, one name of each file that had several and lacks one.
    std::unordered_map<std::uint64_t, std::string> first_names_;
    /// The inodes that have gained or lost a name, which changes their status.
    std::set<std::uint64_t> relinked_;
    Fd pack_;
    std::uint64_t pack_number_ = 0;
};

}  // namespace

void TreeVersions::restore(const TreeVersion& version, const std::vector<Path>& roots,
                           const CacheSource& source_of) const {
    TreeRestorer(folder_, codec_, version).restore(roots, source_of);
    await_clock_tick(folder_);
}

}  // namespace ciorch::os
