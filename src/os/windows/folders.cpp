#include <cstddef>
#include <cstring>

#include "ciorch/os/files.hpp"
#include "ciorch/os/platform.hpp"

#include "win32.hpp"

namespace ciorch::os {
namespace {

/// FILE_RENAME_FLAG_POSIX_SEMANTICS and its like, which older headers lack. With them, a file that is open loses its
/// name at once. File systems other than NTFS refuse them.
constexpr auto rename_with_flags = static_cast<FILE_INFO_BY_HANDLE_CLASS>(22);
constexpr DWORD replace_even_if_open = 0x1U | 0x2U;
constexpr auto delete_with_flags = static_cast<FILE_INFO_BY_HANDLE_CLASS>(21);
constexpr DWORD delete_even_if_open_or_read_only = 0x1U | 0x2U | 0x10U;

/// For a file, a link or an empty folder.
bool delete_entry(const Path& path) {
    const auto open = [&] { return open_entry(path, DELETE, OPEN_EXISTING, FILE_FLAG_OPEN_REPARSE_POINT); };
    DWORD flags = delete_even_if_open_or_read_only;
    if (const Fd fd = open();
        fd && SetFileInformationByHandle(handle_of(fd.get()), delete_with_flags, &flags, sizeof flags) != 0)
        return true;
    if (last_errno() == ENOENT) return true;
    SetFileAttributesW(long_path(path).c_str(), FILE_ATTRIBUTE_NORMAL);
    const Fd fd = open();
    FILE_DISPOSITION_INFO disposition{TRUE};
    return fd &&
           SetFileInformationByHandle(handle_of(fd.get()), FileDispositionInfo, &disposition, sizeof disposition) != 0;
}

/// Only the first file that stays open is waited for, since a tree may have thousands.
bool remove_entries(const Path& path, bool& waits) {
    if (file_status(path, false).value_or(FileStatus()).type == std::filesystem::file_type::directory) {
        for (const std::string& name : list_names(path)) remove_entries(path / name, waits);
    }
    const bool is_removed = waits ? despite_open_files([&] { return delete_entry(path); }) : delete_entry(path);
    waits = waits && is_removed;
    return is_removed;
}

}  // namespace

bool rename_entry(int fd, const Path& to, bool replaces) {
    const std::wstring name = long_path(to);
    const std::size_t name_size = name.size() * sizeof(wchar_t);
    std::vector<FILE_RENAME_INFO> room(2 + (name_size / sizeof(FILE_RENAME_INFO)));
    room.front().FileNameLength = static_cast<DWORD>(name_size);
    std::memcpy(reinterpret_cast<char*>(room.data()) + offsetof(FILE_RENAME_INFO, FileName), name.data(), name_size);
    const auto rename = [&](FILE_INFO_BY_HANDLE_CLASS kind, DWORD flags) {
        std::memcpy(static_cast<void*>(room.data()), &flags, sizeof flags);
        return SetFileInformationByHandle(handle_of(fd), kind, room.data(),
                                          static_cast<DWORD>(room.size() * sizeof(FILE_RENAME_INFO))) != 0;
    };
    return (replaces && rename(rename_with_flags, replace_even_if_open)) || rename(FileRenameInfo, replaces ? 1 : 0);
}

bool rename_to_new(const Path& from, const Path& to) {
    return !file_status(to, false) &&
           despite_open_files([&] { return MoveFileExW(long_path(from).c_str(), long_path(to).c_str(), 0) != 0; });
}

std::vector<std::string> list_names(const Path& folder) {
    std::vector<std::string> names;
    WIN32_FIND_DATAW entry{};
    HANDLE search = FindFirstFileExW(long_path(folder.empty() ? Path() : folder / "*").c_str(), FindExInfoBasic, &entry,
                                     FindExSearchNameMatch, nullptr, FIND_FIRST_EX_LARGE_FETCH);
    if (search == INVALID_HANDLE_VALUE) return names;
    do {
        if (std::string name = to_utf8(entry.cFileName); name != "." && name != "..") names.push_back(std::move(name));
    } while (FindNextFileW(search, &entry) != 0);
    FindClose(search);
    return names;
}

void make_folders(const Path& path) {
    if (is_folder(path)) return;
    if (const Path parent = path.parent_path(); !parent.empty() && parent != path) make_folders(parent);
    if (!make_new_folder(path) && !is_folder(path))
        throw_system_error(EEXIST, "cannot make the folder " + path.native());
}

bool make_new_folder(const Path& path) {
    if (CreateDirectoryW(long_path(path).c_str(), nullptr) != 0) return true;
    if (last_errno() != EEXIST) throw_last_error("cannot make the folder " + path.native());
    return false;
}

/// It inherits who may enter it. ciorch's state and the temporary folder are in the user's profile by default.
Path make_unique_folder(const Path& parent, std::string_view prefix) {
    make_folders(parent);
    while (true) {
        if (Path path = parent / (std::string(prefix) + random_hex(3)); make_new_folder(path)) return path;
    }
}

bool remove_tree(const Path& path) noexcept {
    try {
        bool waits = true;
        return remove_entries(path, waits);
    } catch (const std::exception&) {
        return false;
    }
}

}  // namespace ciorch::os
