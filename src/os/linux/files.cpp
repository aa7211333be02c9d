#include "ciorch/os/files.hpp"

#include <algorithm>
#include <array>

#include <dirent.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "ciorch/base/units.hpp"
#include "ciorch/os/file_status.hpp"

#include "../posix/native.hpp"

namespace ciorch::os {

void copy_content(int from, int to, std::string_view what) {
    off_t offset = 0;
    while (copy_file_range(from, &offset, to, nullptr, std::size_t{1} << 30U, 0) > 0) {
    }
    // The rest, where the kernel would not copy; this also finds the cause of a failure.
    lseek(from, offset, SEEK_SET);
    read_pieces(from, [&](std::string_view piece) { write_all(to, piece, what); });
}

std::optional<Ownership> ownership_of(const Path& path) {
    struct stat status{};
    if (lstat(path.c_str(), &status) != 0) return std::nullopt;
    return Ownership{status.st_mode, status.st_uid, status.st_gid, llistxattr(path.c_str(), nullptr, 0) > 0};
}

bool rename_to_new(const Path& from, const Path& to) {
    return renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), RENAME_NOREPLACE) == 0;
}

std::vector<std::string> list_names(const Path& folder) {
    const Fd fd(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    return fd ? list_names(fd.get()) : std::vector<std::string>();
}

std::vector<std::string> list_names(int open_folder) {
    std::vector<std::string> names;
    alignas(dirent64) std::array<char, 8192> buffer;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    for (ssize_t size = 0; (size = getdents64(open_folder, buffer.data(), buffer.size())) > 0;) {
        for (ssize_t at = 0; at < size;) {
            const auto* entry = reinterpret_cast<const dirent64*>(buffer.data() + at);
            if (const std::string_view name = entry->d_name; name != "." && name != "..") names.emplace_back(name);
            at += entry->d_reclen;
        }
    }
    return names;
}

void enlarge_pipe(int fd) {
    fcntl(fd, F_SETPIPE_SZ, 256 * 1024);
}

void close_all_but(std::vector<int> kept) {
    std::ranges::sort(kept);
    unsigned first = 3;
    const auto close_up_to = [&](unsigned last) {
        if (first > last || close_range(first, last, 0) == 0) return;
        for (const Path& entry : list_folder("/proc/self/fd")) {  // kernels before 5.9
            const auto fd = parse_count(entry.filename().native()).value_or(0);
            if (fd >= first && fd <= last) close(static_cast<int>(fd));
        }
    };
    for (const int fd : kept) {
        close_up_to(static_cast<unsigned>(fd) - 1);
        first = static_cast<unsigned>(fd) + 1;
    }
    close_up_to(~0U);
}

Fd make_memory_file() {
    Fd file(memfd_create("ciorch", MFD_CLOEXEC));
    if (!file) throw_system_error(errno, "cannot make a file in memory");
    return file;
}

Fd open_unnamed_file(const Path& folder) {
    return Fd(open(folder.c_str(), O_RDWR | O_TMPFILE | O_CLOEXEC, 0600));
}

int sync_data(int fd) {
    return fdatasync(fd);
}

std::string descriptor_path(int fd) {
    return fmt::format("/proc/self/fd/{}", fd);
}

Path path_for_other_processes(int fd) {
    const Path own = descriptor_path(fd);
    return std::filesystem::canonical(own.parent_path()) / own.filename();
}

Path real_path_of(int fd) {
    return std::filesystem::read_symlink(descriptor_path(fd));
}

}  // namespace ciorch::os
