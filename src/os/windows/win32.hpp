#pragma once

// What the Windows sources share.

#include <winsock2.h>
// After the former, which it would otherwise replace with an older one.
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include <windows.h>

#include "ciorch/os/file_status.hpp"

namespace ciorch::os {

/// A handle has 32 bits that count and is a multiple of four, so a descriptor is its number, and 0 to 2 are free to
/// stand for the standard handles.
HANDLE handle_of(int fd);
/// Gives no descriptor for a null or invalid one.
Fd own_handle(HANDLE handle);

std::wstring to_utf16(std::string_view text);
std::string to_utf8(std::wstring_view text);
/// The form in which Windows takes an absolute path of any length, and changes nothing in it.
std::wstring long_path(const Path& path);
/// Calls a function that fills a buffer, and returns the size that it has used or else the size that it needs.
std::wstring fill_text(const std::function<DWORD(wchar_t*, DWORD)>& fill);

/// The `errno` that is closest to the thread's last error.
int last_errno();
std::string last_windows_error();
/// As throw_system_error(), for the thread's last error.
[[noreturn]] void throw_last_error(std::string_view attempt);

/// Of a file or folder, which others may still read, write, rename and remove.
Fd open_entry(const Path& path, DWORD access, DWORD disposition = OPEN_EXISTING, DWORD flags = 0);
/// Gives an open file or folder another name. It needs the access DELETE.
bool rename_entry(int fd, const Path& to, bool replaces);
/// Repeats an `attempt` for a moment while it fails because another process has the file open, as virus scanners and
/// processes that are ending do.
bool despite_open_files(const std::function<bool()>& attempt);

/// What POSIX keeps with a descriptor, and Windows does not. It goes when the handle is closed.
struct HandleState {
    bool is_nonblocking = false;
    /// Of a FileLock: what is locked, and the byte that stands for it.
    std::shared_ptr<Fd> locked;
    std::uint64_t locked_byte = 0;
    /// Both ends of a socket pair share this. It is the process that one of them has been given to, if any.
    std::shared_ptr<Fd> child;
};
HandleState state_of(int fd);
void set_state(int fd, HandleState state);

/// Sets an event once a pipe that this program has made can be read, or has ended. It takes nothing from the pipe.
class PipeWatch {
public:
    PipeWatch(HANDLE pipe, HANDLE event);
    PipeWatch(const PipeWatch&) = delete;
    PipeWatch& operator=(const PipeWatch&) = delete;
    ~PipeWatch();

    bool is_done() const { return !is_pending_ || HasOverlappedIoCompleted(&request_); }

private:
    HANDLE pipe_;
    OVERLAPPED request_{};
    bool is_pending_ = false;
};

/// It stays set until it is reset.
Fd make_event();

}  // namespace ciorch::os
