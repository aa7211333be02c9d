#include "ciorch/os/file_entries.hpp"

#include "win32.hpp"

namespace ciorch::os {

Fd create_in_place_of(const Path& path) {
    // With a colon, the content would vanish into a stream of another file.
    if (path.relative_path().native().find_first_of(R"(:*?"<>|)") != std::string::npos)
        throw Error(R"(cannot write {}: on Windows a name cannot hold any of : * ? " < > |)", path.native());
    if (list_names(path).empty()) remove_tree(path);
    Fd file = open_entry(path, GENERIC_WRITE | FILE_READ_ATTRIBUTES, CREATE_NEW);
    if (!file) throw_last_error("cannot write " + path.native());
    return file;
}

void make_hard_link(const Path& original, const Path& path) {
    const Fd file = value_or_throw(open_to_read(original));
    if (is_same_file(file.get(), path)) return;
    create_in_place_of(path);
    remove_tree(path);
    if (CreateHardLinkW(long_path(path).c_str(), long_path(original).c_str(), nullptr) == 0)
        copy_content(file.get(), create_in_place_of(path).get(), path.native());
}

void make_symbolic_link(const std::string& target, const Path& path) {
    if (!is_folder(path)) remove_tree(path);
    os::create_symlink(target, path);
}

void set_permissions(int fd, unsigned permissions) {
    FILE_BASIC_INFO about{};
    if (GetFileInformationByHandleEx(handle_of(fd), FileBasicInfo, &about, sizeof about) == 0 ||
        (about.FileAttributes & FILE_ATTRIBUTE_DIRECTORY) != 0)
        return;
    const DWORD others = about.FileAttributes & ~DWORD{FILE_ATTRIBUTE_READONLY | FILE_ATTRIBUTE_NORMAL};
    about = {.FileAttributes =
                 others | FILE_ATTRIBUTE_ARCHIVE | ((permissions & 0200U) == 0 ? FILE_ATTRIBUTE_READONLY : 0)};
    SetFileInformationByHandle(handle_of(fd), FileBasicInfo, &about, sizeof about);
}

void set_permissions(const Path& path, unsigned permissions) {
    if (const Fd fd = open_entry(path, FILE_READ_ATTRIBUTES | FILE_WRITE_ATTRIBUTES))
        set_permissions(fd.get(), permissions);
}

void set_modified(const Path& path, timespec time) {
    if (const Fd fd = open_entry(path, FILE_WRITE_ATTRIBUTES, OPEN_EXISTING, FILE_FLAG_OPEN_REPARSE_POINT))
        set_modified(fd.get(), time);
}

}  // namespace ciorch::os
