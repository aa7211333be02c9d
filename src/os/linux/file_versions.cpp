#include "file_versions.hpp"

#include <array>
#include <condition_variable>
#include <mutex>
#include <thread>

#include <fcntl.h>
#include <linux/limits.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "ciorch/base/text.hpp"
#include "ciorch/os/platform.hpp"

namespace ciorch::os {
namespace {

constexpr std::int64_t nanoseconds_per_second = 1'000'000'000;

FileVersion::Status to_version_status(const struct stat& status) {
    const auto count = [](const timespec& time) { return (time.tv_sec * nanoseconds_per_second) + time.tv_nsec; };
    return {status.st_mode,
            status.st_uid,
            status.st_gid,
            status.st_rdev,
            static_cast<std::uint64_t>(status.st_size),
            status.st_nlink,
            status.st_ino,
            count(status.st_mtim),
            count(status.st_ctim),
            static_cast<std::uint64_t>(status.st_blocks) * 512};
}

struct ListedEntry {
    std::string name;
    FileVersion::Status status;
    std::vector<ListedEntry> entries;
};

/// Lists trees on several threads, since nearly all the time goes into waiting for the kernel's answers one by one.
class TreeLister {
public:
    void list(std::vector<ListedEntry>& roots) {
        constexpr unsigned most_threads = 8;
        add_folders("", roots);
        {
            std::vector<std::jthread> threads;
            for (unsigned i = 1; i < std::min(cpu_count(), most_threads); ++i) threads.emplace_back([this] { work(); });
            work();
        }
        if (failure_) std::rethrow_exception(failure_);
    }

private:
    void add_folders(const std::string& prefix, std::vector<ListedEntry>& entries) {
        for (ListedEntry& entry : entries) {
            if (S_ISDIR(entry.status.mode)) folders_.emplace_back(prefix + entry.name, &entry.entries);
        }
    }

    void work() {
        std::unique_lock lock(mutex_);
        while (true) {
            changed_.wait(lock, [&] { return !folders_.empty() || busy_ == 0; });
            if (folders_.empty()) return;
            const auto [path, entries] = std::move(folders_.back());
            folders_.pop_back();
            ++busy_;
            lock.unlock();
            const std::exception_ptr failure = list_entries(path, *entries);
            lock.lock();
            if (failure) failure_ = failure;
            add_folders(path + "/", *entries);
            --busy_;
            changed_.notify_all();
        }
    }

    static std::exception_ptr list_entries(const std::string& path, std::vector<ListedEntry>& entries) {
        try {
            const Fd folder(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
            if (!folder) throw_system_error(errno, "cannot list " + path);
            Strings names = list_names(folder.get());
            std::ranges::sort(names);
            entries.reserve(names.size());
            for (std::string& name : names) {
                struct stat status{};
                if (fstatat(folder.get(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0)
                    throw_system_error(errno, fmt::format("cannot look at {}/{}", path, name));
                entries.push_back({std::move(name), to_version_status(status)});
            }
            return nullptr;
        } catch (const Error&) {
            return std::current_exception();
        }
    }

    std::mutex mutex_;
    std::condition_variable changed_;
    std::vector<std::pair<std::string, std::vector<ListedEntry>*>> folders_;
    std::size_t busy_ = 0;
    std::exception_ptr failure_;
};

/// What the folder `a` holds comes after `a.py`, since a dot comes before a slash.
void visit_entries(std::string& path, const std::vector<ListedEntry>& entries, const VersionVisitor& visit) {
    const std::size_t length = path.size();
    std::vector<const ListedEntry*> waiting;
    const auto enter_last = [&] {
        visit_entries(path.append(waiting.back()->name) += '/', waiting.back()->entries, visit);
        path.resize(length);
        waiting.pop_back();
    };
    for (const ListedEntry& entry : entries) {
        while (!waiting.empty() && waiting.back()->name + '/' < entry.name) enter_last();
        visit(path.append(entry.name), entry.status);
        path.resize(length);
        if (!entry.entries.empty()) waiting.push_back(&entry);
    }
    while (!waiting.empty()) enter_last();
}

/// Without SELinux's label, which is the system's to give.
Strings attribute_names(const std::string& path) {
    if (llistxattr(path.c_str(), nullptr, 0) <= 0) return {};
    std::string list(XATTR_LIST_MAX, '\0');
    list.resize(std::max<ssize_t>(llistxattr(path.c_str(), list.data(), list.size()), 0));
    return filter_items(split(list, '\0'),
                        [](const auto& name) { return !name.empty() && name != "security.selinux"; });
}

void write_attributes(const std::string& path, std::string_view attributes) {
    for (const std::string& name : attribute_names(path)) lremovexattr(path.c_str(), name.c_str());
    while (!attributes.empty()) {
        const std::string name(attributes.substr(0, attributes.find('\0')));
        attributes.remove_prefix(name.size() + 1);
        const std::size_t size = value_or_throw(parse_count(take_line(attributes)));
        if (lsetxattr(path.c_str(), name.c_str(), attributes.data(), size, 0) != 0)
            throw_system_error(errno, fmt::format("cannot set {} of {}", name, path));
        attributes.remove_prefix(size);
    }
}

}  // namespace

bool FileVersion::is_file() const {
    return S_ISREG(status.mode);
}

bool FileVersion::is_folder() const {
    return S_ISDIR(status.mode);
}

bool FileVersion::is_like(const FileVersion& other) const {
    const auto essence = [](const FileVersion& each) {
        return std::tie(each.status.mode, each.status.user, each.status.group, each.status.device, each.status.modified,
                        each.content, each.link_target, each.attributes);
    };
    return essence(*this) == essence(other);
}

std::optional<FileVersion::Status> status_at(const std::string& path) {
    struct stat status{};
    if (lstat(path.c_str(), &status) == 0) return to_version_status(status);
    if (errno == ENOENT || errno == ENOTDIR) return std::nullopt;
    throw_system_error(errno, "cannot look at " + path);
}

void visit_statuses(const std::vector<Path>& roots, const VersionVisitor& visit) {
    std::vector<ListedEntry> entries;
    for (const Path& root : roots) {
        if (const auto status = status_at(root)) entries.push_back({root, *status});
    }
    std::ranges::sort(entries, {}, &ListedEntry::name);
    TreeLister().list(entries);
    std::string path;
    visit_entries(path, entries, visit);
}

std::uint64_t space_of_trees(const std::vector<Path>& roots) {
    std::uint64_t space = 0;
    visit_statuses(roots, [&](const std::string&, const FileVersion::Status& status) {
        space += status.space / (S_ISDIR(status.mode) ? 1 : std::max<std::uint64_t>(status.names, 1));
    });
    return space;
}

bool is_unchanged(const FileVersion::Status& then, const FileVersion::Status& now) {
    return then.inode == now.inode && then.changed == now.changed && then.modified == now.modified &&
           then.size == now.size && then.mode == now.mode;
}

std::string read_attributes(const std::string& path) {
    std::string attributes;
    for (const std::string& name : attribute_names(path)) {
        std::string value(XATTR_SIZE_MAX, '\0');
        const ssize_t size = lgetxattr(path.c_str(), name.c_str(), value.data(), value.size());
        if (size < 0) throw_system_error(errno, fmt::format("cannot read {} of {}", name, path));
        attributes += fmt::format("{}{}{}\n{}", name, '\0', size, value.substr(0, size));
    }
    return attributes;
}

void apply_status(const std::string& path, const FileVersion& version) {
    const FileVersion::Status& status = version.status;
    if (lchown(path.c_str(), status.user, status.group) != 0)
        throw_system_error(errno, "cannot set the owner of " + path);
    write_attributes(path, version.attributes);
    if (!S_ISLNK(status.mode) && chmod(path.c_str(), status.mode & 07777U) != 0)
        throw_system_error(errno, "cannot set the mode of " + path);
    const auto seconds = std::chrono::floor<std::chrono::seconds>(std::chrono::nanoseconds(status.modified)).count();
    const timespec time{seconds, status.modified - (seconds * nanoseconds_per_second)};
    if (utimensat(AT_FDCWD, path.c_str(), std::array{time, time}.data(), AT_SYMLINK_NOFOLLOW) != 0)
        throw_system_error(errno, "cannot set the time of " + path);
}

void copy_range(int from, std::uint64_t offset, std::uint64_t size, int to, const std::string& what) {
    auto position = static_cast<off_t>(offset);
    while (size > 0) {
        const ssize_t count = sendfile(to, from, &position, std::min<std::uint64_t>(size, 1U << 30U));
        if (count < 0) throw_system_error(errno, "cannot copy " + what);
        if (count == 0) throw Error("cannot copy {}: it is shorter than it was", what);
        size -= count;
    }
}

void await_clock_tick(const Path& folder) {
    const Path probe = folder / "clock";
    const auto now = [&] {
        remove_tree(probe);
        create_file(probe);
        return status_at(probe).value().changed;
    };
    for (const std::int64_t start = now(); now() == start;) std::this_thread::sleep_for(std::chrono::microseconds(500));
}

}  // namespace ciorch::os
