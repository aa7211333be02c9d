#include "ciorch/os/files.hpp"
#include "ciorch/os/platform.hpp"

#include "../process_start.hpp"
#include "win32.hpp"

namespace ciorch::os {
namespace {

Path draft_in(const Path& folder) {
    return folder / (".draft-" + random_hex(8));
}

Fd create_draft(const Path& path, DWORD flags) {
    Fd fd = open_entry(path, GENERIC_READ | GENERIC_WRITE | DELETE, CREATE_NEW, flags);
    if (!fd) throw_last_error("cannot write in " + path.parent_path().native());
    return fd;
}

/// False when `path` is taken, and it is not to be replaced.
bool write_and_rename(const Path& path, bool replaces, const std::function<void(int)>& write) {
    const Path draft = draft_in(path.parent_path());
    try {
        const Fd fd = create_draft(draft, 0);
        write(fd.get());
        if (despite_open_files([&] { return rename_entry(fd.get(), path, replaces); })) return true;
        if (replaces || last_errno() != EEXIST) throw_last_error("cannot write " + path.native());
    } catch (const Error&) {
        remove_tree(draft);
        throw;
    }
    remove_tree(draft);
    return false;
}

}  // namespace

void replace_file(const Path& path, std::string_view bytes) {
    write_and_rename(path, true, [&](int draft) { write_all(draft, bytes, path.native()); });
}

/// Windows has no file without a name. It removes this one when it is closed, even by the death of its process.
Fd make_unnamed_file(const Path& folder) {
    make_folders(folder);
    return create_draft(draft_in(folder), FILE_FLAG_DELETE_ON_CLOSE);
}

bool publish_file(int fd, const Path& path) {
    make_folders(path.parent_path());
    return !os::exists(path) &&
           write_and_rename(path, false, [&](int draft) { copy_content(fd, draft, path.native()); });
}

Path path_for_other_processes(int fd) {
    return real_path_of(fd);
}

Fd file_to_read(std::string_view input) {
    Fd file = make_unnamed_file(os::temp_directory_path());
    write_all(file.get(), input, "a command's input");
    rewind(file.get());
    return file;
}

}  // namespace ciorch::os
