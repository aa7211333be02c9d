#include "ciorch/os/files.hpp"

#include "ciorch/os/disk.hpp"
#include "ciorch/os/file_entries.hpp"
#include "ciorch/os/file_parts.hpp"

#include "win32.hpp"

namespace ciorch::os {
namespace {

constexpr std::int64_t ticks_per_second = 10'000'000;
/// Windows counts from 1601.
constexpr std::int64_t ticks_before_1970 = 11'644'473'600 * ticks_per_second;

std::uint64_t from_halves(DWORD high, DWORD low) {
    return (std::uint64_t{high} << 32U) | low;
}

/// Other reparse points, such as files in the cloud, count as what they stand for.
bool is_link(HANDLE handle, DWORD attributes) {
    FILE_ATTRIBUTE_TAG_INFO tag{};
    return (attributes & FILE_ATTRIBUTE_REPARSE_POINT) != 0 &&
           GetFileInformationByHandleEx(handle, FileAttributeTagInfo, &tag, sizeof tag) != 0 &&
           (tag.ReparseTag == IO_REPARSE_TAG_SYMLINK || tag.ReparseTag == IO_REPARSE_TAG_MOUNT_POINT);
}

Fd open_to_write(const Path& path, DWORD access, DWORD disposition) {
    Fd fd;
    if (!despite_open_files([&] { return static_cast<bool>(fd = open_entry(path, access, disposition)); }))
        throw_last_error("cannot write " + path.native());
    return fd;
}

}  // namespace

Fd open_entry(const Path& path, DWORD access, DWORD disposition, DWORD flags) {
    return own_handle(CreateFileW(long_path(path).c_str(), access,
                                  FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, nullptr, disposition,
                                  flags | FILE_FLAG_BACKUP_SEMANTICS, nullptr));
}

bool despite_open_files(const std::function<bool()>& attempt) {
    constexpr DWORD longest_pause = 256;
    for (DWORD pause = 1; !attempt(); pause *= 4) {
        const DWORD code = GetLastError();
        if (pause > longest_pause || (code != ERROR_SHARING_VIOLATION && code != ERROR_ACCESS_DENIED)) return false;
        Sleep(pause);
    }
    return true;
}

std::expected<FileStatus, int> file_status(int fd) {
    using Type = std::filesystem::file_type;
    const std::shared_ptr<Fd> locked = state_of(fd).locked;
    HANDLE handle = handle_of(locked ? locked->get() : fd);
    if (fd < 0) return std::unexpected(EBADF);
    if (GetFileType(handle) != FILE_TYPE_DISK) return FileStatus{.type = Type::unknown, .identity = {0, fd}};
    BY_HANDLE_FILE_INFORMATION about{};
    if (GetFileInformationByHandle(handle, &about) == 0) return std::unexpected(last_errno());
    const bool is_folder = (about.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY) != 0;
    FileStatus status{is_folder ? Type::directory : Type::regular,
                      (about.dwFileAttributes & FILE_ATTRIBUTE_READONLY) != 0 ? 0444U : 0644U,
                      from_halves(about.nFileSizeHigh, about.nFileSizeLow),
                      about.nNumberOfLinks,
                      {about.dwVolumeSerialNumber, from_halves(about.nFileIndexHigh, about.nFileIndexLow)}};
    if (is_folder) status.permissions = 0755;
    if (is_link(handle, about.dwFileAttributes)) status.type = Type::symlink;
    const FILETIME written = about.ftLastWriteTime;
    const auto ticks =
        static_cast<std::int64_t>(from_halves(written.dwHighDateTime, written.dwLowDateTime)) - ticks_before_1970;
    status.modified = {ticks / ticks_per_second, static_cast<long>(ticks % ticks_per_second * 100)};
    return status;
}

std::expected<FileStatus, int> file_status(const Path& path, bool follows_links) {
    const Fd fd =
        open_entry(path, FILE_READ_ATTRIBUTES, OPEN_EXISTING, follows_links ? 0 : FILE_FLAG_OPEN_REPARSE_POINT);
    return fd ? file_status(fd.get()) : std::unexpected(last_errno());
}

void set_modified(int fd, timespec time) {
    const auto ticks =
        static_cast<std::uint64_t>((time.tv_sec * ticks_per_second) + (time.tv_nsec / 100) + ticks_before_1970);
    const FILETIME written{static_cast<DWORD>(ticks), static_cast<DWORD>(ticks >> 32U)};
    SetFileTime(handle_of(fd), nullptr, nullptr, &written);
}

void check_listable(const std::string& folder) {
    if (!open_entry(folder, FILE_LIST_DIRECTORY)) throw_last_error("cannot read " + folder);
}

Result<Fd> open_to_read(const Path& path) {
    if (path.native() == "/dev/stdin") return duplicate(standard_input);
    Fd fd = open_entry(path, GENERIC_READ);
    if (!fd) return failed("cannot read {}: {}", path.native(), last_windows_error());
    if (file_status(fd.get()).value_or(FileStatus()).type == std::filesystem::file_type::directory)
        return failed("cannot read {}: it is a folder", path.native());
    return fd;
}

Fd create_file(const Path& path) {
    // CREATE_ALWAYS would refuse a hidden file.
    Fd fd = open_to_write(path, GENERIC_WRITE | FILE_READ_ATTRIBUTES, OPEN_ALWAYS);
    if (size_of(fd.get()) > 0 && SetEndOfFile(handle_of(fd.get())) == 0)
        throw_last_error("cannot write " + path.native());
    return fd;
}

Fd open_to_append(const Path& path) {
    return open_to_write(path, (FILE_GENERIC_WRITE & ~DWORD{FILE_WRITE_DATA}) | FILE_READ_ATTRIBUTES, OPEN_ALWAYS);
}

void seek(int fd, std::uint64_t offset) {
    SetFilePointerEx(handle_of(fd), {.QuadPart = static_cast<LONGLONG>(offset)}, nullptr, FILE_BEGIN);
}

std::string read_at(int fd, std::uint64_t offset, std::size_t size) {
    LARGE_INTEGER position{};
    SetFilePointerEx(handle_of(fd), {}, &position, FILE_CURRENT);
    seek(fd, offset);
    std::string bytes(size, '\0');
    std::span<char> rest(bytes);
    while (const std::size_t count = rest.empty() ? 0 : read_some(fd, rest).value_or(0)) rest = rest.subspan(count);
    bytes.resize(size - rest.size());
    seek(fd, static_cast<std::uint64_t>(position.QuadPart));
    return bytes;
}

void flush_to_disk(int fd, std::string_view what) {
    if (FlushFileBuffers(handle_of(fd)) == 0) throw_last_error(fmt::format("cannot write {}", what));
}

Timestamp modified_at(const Path& path) {
    const timespec time = file_status(path, true).value_or(FileStatus()).modified;
    return (Timestamp{time.tv_sec} * 1000) + (time.tv_nsec / 1'000'000);
}

void touch(const Path& path) {
    FILETIME now{};
    GetSystemTimePreciseAsFileTime(&now);
    if (const Fd fd = open_entry(path, FILE_WRITE_ATTRIBUTES)) SetFileTime(handle_of(fd.get()), nullptr, &now, &now);
}

bool exists(const Path& path) {
    return file_status(path, true).has_value();
}

bool is_folder(const Path& path) {
    return file_status(path, true).value_or(FileStatus()).type == std::filesystem::file_type::directory;
}

std::optional<std::uint64_t> plain_file_size(const std::string& path) {
    const FileStatus status = file_status(path, false).value_or(FileStatus());
    const bool is_plain =
        status.type == std::filesystem::file_type::regular && status.names == 1 && (status.permissions & 0200U) != 0;
    return is_plain ? std::optional(status.size) : std::nullopt;
}

std::optional<Ownership> ownership_of(const Path& path) {
    const DWORD attributes = GetFileAttributesW(long_path(path).c_str());
    if (attributes == INVALID_FILE_ATTRIBUTES) return std::nullopt;
    return Ownership{attributes, 0, 0, false};
}

void set_ownership(const Path& path, const Ownership& ownership) {
    SetFileAttributesW(long_path(path).c_str(), ownership.mode);
}

std::string disk_problem(const Path& folder) {
    constexpr std::uint64_t least_bytes = std::uint64_t{16} << 20U;
    ULARGE_INTEGER available{};
    if (GetDiskFreeSpaceExW(long_path(folder).c_str(), &available, nullptr, nullptr) == 0)
        return last_errno() == EIO ? "has a failing disk" : "";
    return available.QuadPart < least_bytes ? full_disk : "";
}

}  // namespace ciorch::os
