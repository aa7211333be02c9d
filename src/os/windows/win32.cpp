#include "win32.hpp"

#include <map>
#include <mutex>
#include <system_error>

namespace ciorch::os {
namespace {

struct HandleStates {
    std::mutex mutex;
    std::map<int, HandleState> by_fd;
};

/// Never destroyed, since static objects close their descriptors later.
HandleStates& handle_states() {
    static auto* const states = new HandleStates;
    return *states;
}

}  // namespace

HANDLE handle_of(int fd) {
    if (fd < 0) return INVALID_HANDLE_VALUE;
    return fd <= standard_error ? GetStdHandle(STD_INPUT_HANDLE - static_cast<DWORD>(fd)) : LongToHandle(fd);
}

Fd own_handle(HANDLE handle) {
    return handle == nullptr || handle == INVALID_HANDLE_VALUE ? Fd() : Fd(HandleToLong(handle));
}

// NOLINTBEGIN(bugprone-suspicious-stringview-data-usage): the size is the next argument
std::wstring to_utf16(std::string_view text) {
    std::wstring wide(text.size(), L'\0');
    const int size = static_cast<int>(text.size());
    wide.resize(static_cast<std::size_t>(MultiByteToWideChar(CP_UTF8, 0, text.data(), size, wide.data(), size)));
    return wide;
}

std::string to_utf8(std::wstring_view text) {
    std::string narrow(3 * text.size(), '\0');
    const int size = static_cast<int>(text.size());
    narrow.resize(static_cast<std::size_t>(
        WideCharToMultiByte(CP_UTF8, 0, text.data(), size, narrow.data(), 3 * size, nullptr, nullptr)));
    return narrow;
}
// NOLINTEND(bugprone-suspicious-stringview-data-usage)

std::wstring long_path(const Path& path) {
    if (path.empty() || path.native() == null_device) return to_utf16(path.native());
    Path normal = os::absolute(path).lexically_normal();
    if (!normal.has_filename()) normal = normal.parent_path();
    const std::string text = system_spelling(normal);
    return to_utf16(text.starts_with('\\') ? R"(\\?\UNC)" + text.substr(1) : R"(\\?\)" + text);
}

std::wstring fill_text(const std::function<DWORD(wchar_t*, DWORD)>& fill) {
    std::wstring text(MAX_PATH, L'\0');
    DWORD size = 0;
    while ((size = fill(text.data(), static_cast<DWORD>(text.size()))) >= text.size())
        text.resize(std::size_t{2} * size);
    text.resize(size);
    return text;
}

int last_errno() {
    switch (GetLastError()) {
        case ERROR_FILE_NOT_FOUND:
        case ERROR_PATH_NOT_FOUND:
        case ERROR_INVALID_DRIVE:
        case ERROR_DELETE_PENDING: return ENOENT;
        case ERROR_FILE_EXISTS:
        case ERROR_ALREADY_EXISTS: return EEXIST;
        case ERROR_ACCESS_DENIED:
        case ERROR_PRIVILEGE_NOT_HELD: return EACCES;
        case ERROR_SHARING_VIOLATION:
        case ERROR_LOCK_VIOLATION: return EBUSY;
        case ERROR_DISK_FULL:
        case ERROR_HANDLE_DISK_FULL: return ENOSPC;
        case ERROR_NOT_ENOUGH_MEMORY:
        case ERROR_OUTOFMEMORY:
        case ERROR_COMMITMENT_LIMIT:
        case ERROR_NO_SYSTEM_RESOURCES: return ENOMEM;
        case ERROR_TOO_MANY_OPEN_FILES: return EMFILE;
        case ERROR_WRITE_PROTECT: return EROFS;
        case ERROR_CRC:
        case ERROR_IO_DEVICE: return EIO;
        default: return EINVAL;
    }
}

std::string last_windows_error() {
    const DWORD code = GetLastError();
    std::wstring text(512, L'\0');
    text.resize(FormatMessageW(FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS, nullptr, code, 0,
                               text.data(), static_cast<DWORD>(text.size()), nullptr));
    text.erase(text.find_last_not_of(L".\r\n ") + 1);
    return text.empty() ? fmt::format("error {}", code) : to_utf8(text);
}

void throw_last_error(std::string_view attempt) {
    const int code = last_errno();
    if (code == ENOSPC || code == ENOMEM || code == EMFILE || code == EROFS || code == EIO)
        throw_system_error(code, attempt);
    throw Error("{}: {}", attempt, last_windows_error());
}

std::string last_error() {
    return std::generic_category().message(errno);
}

void throw_system_error(int code, std::string_view attempt) {
    const std::string cause = std::generic_category().message(code);
    for (const int temporary : {ENOSPC, EMFILE, ENOMEM, EROFS, EIO}) {
        if (code == temporary) throw MachineError("{}: {}", attempt, cause);
    }
    throw Error("{}: {}", attempt, cause);
}

HandleState state_of(int fd) {
    const std::scoped_lock lock(handle_states().mutex);
    const auto found = handle_states().by_fd.find(fd);
    return found == handle_states().by_fd.end() ? HandleState() : found->second;
}

void set_state(int fd, HandleState state) {
    // The old state closes descriptors of its own, which must happen outside the lock.
    const HandleState old = state_of(fd);
    const std::scoped_lock lock(handle_states().mutex);
    handle_states().by_fd.erase(fd);
    if (state.is_nonblocking || state.locked || state.child) handle_states().by_fd.emplace(fd, std::move(state));
}

Fd make_event() {
    Fd event = own_handle(CreateEventW(nullptr, TRUE, FALSE, nullptr));
    if (!event) throw_last_error("cannot make an event");
    return event;
}

}  // namespace ciorch::os
