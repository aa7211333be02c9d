#include "ciorch/os/paths.hpp"

#include <array>
#include <cstring>

#include "win32.hpp"
// It needs the former.
#include <winioctl.h>

namespace ciorch {

WindowsPath::WindowsPath(const std::filesystem::path& path) : WindowsPath(os::to_utf8(path.native())) {}

WindowsPath::operator std::filesystem::path() const {
    constexpr std::size_t longest_plain_path = 240;
    return text_.size() < longest_plain_path ? os::to_utf16(text_) : os::long_path(*this);
}

}  // namespace ciorch

namespace ciorch::os {
namespace {

/// The start of the kernel's REPARSE_DATA_BUFFER, which only the drivers' headers declare.
struct ReparseHead {
    ULONG tag;
    USHORT size;
    USHORT reserved;
    USHORT target_offset;
    USHORT target_size;
    USHORT shown_offset;
    USHORT shown_size;
};

std::error_code last_problem() {
    return {last_errno(), std::generic_category()};
}

template <class Function>
auto or_throw(const Path& path, Function function) {
    std::error_code problem;
    auto result = function(problem);
    if (problem) throw_system_error(problem.value(), "cannot read " + path.native());
    return result;
}

void create_link(const Path& target, const Path& link, bool is_for_folder) {
    constexpr DWORD without_privilege = 0x2;  // where Developer Mode is on
    const DWORD flags = without_privilege | (is_for_folder ? SYMBOLIC_LINK_FLAG_DIRECTORY : 0);
    if (CreateSymbolicLinkW(long_path(link).c_str(), to_utf16(system_spelling(target)).c_str(), flags) == 0)
        throw_last_error("cannot make the symbolic link " + link.native());
    if (!os::is_symlink(link)) throw Error("cannot make the symbolic link {}: this system has none", link.native());
}

}  // namespace

Path current_path() {
    return to_utf8(fill_text([](wchar_t* text, DWORD size) { return GetCurrentDirectoryW(size, text); }));
}

void current_path(const Path& path) {
    if (SetCurrentDirectoryW(to_utf16(system_spelling(path)).c_str()) == 0)
        throw_last_error("cannot enter " + path.native());
}

Path temp_directory_path() {
    return Path(to_utf8(fill_text([](wchar_t* text, DWORD size) { return GetTempPathW(size, text); }))).parent_path();
}

Path absolute(const Path& path) {
    if (path.is_absolute()) return path;
    return path.root_name().empty() ? current_path() / path
                                    : Path(path.root_name().native() + "/") / path.relative_path();
}

Path real_path_of(int fd) {
    return to_utf8(
        fill_text([&](wchar_t* text, DWORD size) { return GetFinalPathNameByHandleW(handle_of(fd), text, size, 0); }));
}

Path canonical(const Path& path, std::error_code& problem) {
    const Fd fd = open_entry(path, FILE_READ_ATTRIBUTES);
    problem = fd ? std::error_code() : last_problem();
    if (!fd) return {};
    // Some drivers of virtual disks cannot tell.
    const Path real = real_path_of(fd.get());
    return real.empty() ? os::absolute(path).lexically_normal() : real;
}

Path canonical(const Path& path) {
    return or_throw(path, [&](std::error_code& problem) { return os::canonical(path, problem); });
}

Path weakly_canonical(const Path& path, std::error_code& problem) {
    const Path whole = os::absolute(path).lexically_normal();
    if (os::exists(whole) || !whole.has_relative_path()) return os::canonical(whole, problem);
    return os::weakly_canonical(whole.parent_path(), problem) / whole.filename();
}

Path weakly_canonical(const Path& path) {
    return or_throw(path, [&](std::error_code& problem) { return os::weakly_canonical(path, problem); });
}

std::filesystem::file_status symlink_status(const Path& path, std::error_code& problem) {
    const auto status = file_status(path, false);
    problem = status ? std::error_code() : std::error_code(status.error(), std::generic_category());
    if (!status) return std::filesystem::file_status(std::filesystem::file_type::not_found);
    return std::filesystem::file_status(status->type, static_cast<std::filesystem::perms>(status->permissions));
}

std::filesystem::file_status symlink_status(const Path& path) {
    std::error_code missing;
    return os::symlink_status(path, missing);
}

bool is_symlink(const Path& path, std::error_code& problem) {
    return os::symlink_status(path, problem).type() == std::filesystem::file_type::symlink;
}

bool is_symlink(const Path& path) {
    return os::symlink_status(path).type() == std::filesystem::file_type::symlink;
}

Path read_symlink(const Path& path, std::error_code& problem) {
    const Fd fd = open_entry(path, FILE_READ_ATTRIBUTES, OPEN_EXISTING, FILE_FLAG_OPEN_REPARSE_POINT);
    std::array<char, MAXIMUM_REPARSE_DATA_BUFFER_SIZE> data{};
    DWORD size = 0;
    const bool is_read = fd && DeviceIoControl(handle_of(fd.get()), FSCTL_GET_REPARSE_POINT, nullptr, 0, data.data(),
                                               data.size(), &size, nullptr) != 0;
    problem = is_read ? std::error_code() : last_problem();
    ReparseHead head{};
    std::memcpy(&head, data.data(), sizeof head);
    // A symbolic link has flags before its texts, and a junction has none.
    const std::size_t start =
        sizeof head + (head.tag == IO_REPARSE_TAG_SYMLINK ? sizeof(ULONG) : 0) + head.target_offset;
    if (!is_read || start + head.target_size > size) return {};
    std::wstring target(head.target_size / sizeof(wchar_t), L'\0');
    std::memcpy(target.data(), &data.at(start), target.size() * sizeof(wchar_t));
    if (target.starts_with(LR"(\??\)")) target[1] = L'\\';
    return to_utf8(target);
}

Path read_symlink(const Path& path) {
    return or_throw(path, [&](std::error_code& problem) { return os::read_symlink(path, problem); });
}

void create_symlink(const Path& target, const Path& link) {
    create_link(target, link, is_folder(link.parent_path() / target));
}

void create_directory_symlink(const Path& target, const Path& link) {
    create_link(target, link, true);
}

}  // namespace ciorch::os
