#include "ciorch/os/fd.hpp"

#include <algorithm>
#include <list>

#include "ciorch/os/local_socket.hpp"
#include "ciorch/os/platform.hpp"

#include "../process_start.hpp"
#include "win32.hpp"

namespace ciorch::os {
namespace {

bool is_socket(int fd) {
    int type = 0;
    int size = sizeof type;
    return GetFileType(handle_of(fd)) == FILE_TYPE_PIPE &&
           getsockopt(static_cast<SOCKET>(fd), SOL_SOCKET, SO_TYPE, reinterpret_cast<char*>(&type), &size) == 0;
}

Fd own_socket(SOCKET socket) {
    return socket == INVALID_SOCKET ? Fd() : Fd(static_cast<int>(socket));
}

/// The first end takes overlapped requests, without which nothing could wait for it. Programs expect an end that does
/// not, so the second does only if it is `duplex`.
std::pair<Fd, Fd> make_named_pipe(DWORD direction) {
    constexpr DWORD buffer_size = 64 * 1024;
    const bool is_duplex = direction == PIPE_ACCESS_DUPLEX;
    const std::wstring name = to_utf16(R"(\\.\pipe\ciorch-)" + random_hex(16));
    Fd first = own_handle(
        CreateNamedPipeW(name.c_str(), direction | FILE_FLAG_OVERLAPPED | FILE_FLAG_FIRST_PIPE_INSTANCE,
                         PIPE_TYPE_BYTE | PIPE_REJECT_REMOTE_CLIENTS, 1, buffer_size, buffer_size, 0, nullptr));
    if (!first) throw_last_error("cannot make a pipe");
    Fd second = own_handle(CreateFileW(name.c_str(), GENERIC_WRITE | (is_duplex ? GENERIC_READ : FILE_READ_ATTRIBUTES),
                                       0, nullptr, OPEN_EXISTING, is_duplex ? FILE_FLAG_OVERLAPPED : 0, nullptr));
    if (!second) throw_last_error("cannot make a pipe");
    return {std::move(first), std::move(second)};
}

/// Waits for the end of a read or write, whichever way its handle was opened.
bool transfer(HANDLE handle, DWORD& count, const std::function<BOOL(OVERLAPPED*)>& start) {
    // With a request, a file would be read or written at the request's offset, and not at its position.
    if (GetFileType(handle) != FILE_TYPE_PIPE) return start(nullptr) != 0;
    const Fd event = make_event();
    OVERLAPPED request{};
    request.hEvent = handle_of(event.get());
    return (start(&request) != 0 || GetLastError() == ERROR_IO_PENDING) &&
           GetOverlappedResult(handle, &request, &count, TRUE) != 0;
}

bool is_peer_gone() {
    const DWORD code = GetLastError();
    return code == ERROR_BROKEN_PIPE || code == ERROR_NO_DATA || code == ERROR_PIPE_NOT_CONNECTED;
}

bool is_pipe_empty(HANDLE pipe) {
    DWORD available = 0;
    return PeekNamedPipe(pipe, nullptr, 0, nullptr, &available, nullptr) != 0 && available == 0;
}

bool is_readable_now(int fd) {
    if (fd < 0) return false;
    const DWORD type = GetFileType(handle_of(fd));
    if (type == FILE_TYPE_PIPE) return !is_pipe_empty(handle_of(fd));
    return type == FILE_TYPE_DISK || WaitForSingleObject(handle_of(fd), 0) == WAIT_OBJECT_0;
}

DWORD size_for_one_call(std::size_t size) {
    return static_cast<DWORD>(std::min(size, std::size_t{1} << 24U));
}

}  // namespace

void Fd::close() {
    if (number_ < 0) return;
    const int fd = std::exchange(number_, -1);
    const DWORD earlier_error = GetLastError();
    set_state(fd, {});
    if (is_socket(fd)) {
        closesocket(static_cast<SOCKET>(fd));
    } else {
        CloseHandle(handle_of(fd));
    }
    SetLastError(earlier_error);
}

Fd duplicate(int fd) {
    Fd copy;
    HANDLE handle = nullptr;
    if (WSAPROTOCOL_INFOW about{}; !is_socket(fd)) {
        if (DuplicateHandle(GetCurrentProcess(), handle_of(fd), GetCurrentProcess(), &handle, 0, FALSE,
                            DUPLICATE_SAME_ACCESS) != 0)
            copy = own_handle(handle);
    } else if (WSADuplicateSocketW(static_cast<SOCKET>(fd), GetCurrentProcessId(), &about) == 0) {
        copy = own_socket(WSASocketW(FROM_PROTOCOL_INFO, FROM_PROTOCOL_INFO, FROM_PROTOCOL_INFO, &about, 0,
                                     WSA_FLAG_OVERLAPPED | WSA_FLAG_NO_HANDLE_INHERIT));
    }
    if (!copy) throw_last_error("cannot open one more file");
    set_state(copy.get(), state_of(fd));
    return copy;
}

Pipe make_pipe() {
    auto [read, write] = make_named_pipe(PIPE_ACCESS_INBOUND);
    return {std::move(read), std::move(write)};
}

Pipe make_input_pipe() {
    HANDLE read = nullptr;
    HANDLE write = nullptr;
    if (CreatePipe(&read, &write, nullptr, 64 * 1024) == 0) throw_last_error("cannot make a pipe");
    return {own_handle(read), own_handle(write)};
}

std::pair<Fd, Fd> make_socket_pair() {
    auto ends = make_named_pipe(PIPE_ACCESS_DUPLEX);
    const HandleState state{.child = std::make_shared<Fd>()};
    set_state(ends.first.get(), state);
    set_state(ends.second.get(), state);
    return ends;
}

Fd open_socket(int family, int type, int protocol) {
    return own_socket(WSASocketW(family, type, protocol, nullptr, 0, WSA_FLAG_OVERLAPPED | WSA_FLAG_NO_HANDLE_INHERIT));
}

Fd accept_from(int listener) {
    Fd client = own_socket(accept(static_cast<SOCKET>(listener), nullptr, nullptr));
    if (!client) errno = WSAGetLastError() == WSAEWOULDBLOCK ? EAGAIN : ECONNABORTED;
    return client;
}

Fd listen_at(const Path& path) {
    throw Error("cannot listen at {}: ciorch does not use Unix sockets on Windows", path.native());
}

Fd connect_to(const Path& path) {
    throw Error("cannot use the socket {}: ciorch does not use Unix sockets on Windows", path.native());
}

void set_nonblocking(int fd) {
    HandleState state = state_of(fd);
    state.is_nonblocking = true;
    set_state(fd, std::move(state));
}

void enlarge_pipe(int /*fd*/) {}

std::optional<std::size_t> read_some(int fd, std::span<char> buffer) {
    HANDLE handle = handle_of(fd);
    const bool is_pipe = GetFileType(handle) == FILE_TYPE_PIPE;
    DWORD count = 0;
    const auto read = [&](OVERLAPPED* request) {
        return ReadFile(handle, buffer.data(), size_for_one_call(buffer.size()), &count, request);
    };
    do {  // a write of no bytes does not end a pipe
        if (state_of(fd).is_nonblocking && is_pipe_empty(handle)) return std::nullopt;
        if (transfer(handle, count, read)) continue;
        if (is_peer_gone() || GetLastError() == ERROR_HANDLE_EOF) return 0;
        throw_last_error("cannot read");
    } while (count == 0 && is_pipe && !buffer.empty());
    return count;
}

bool write_all(int fd, std::string_view bytes, std::string_view what) {
    HANDLE handle = handle_of(fd);
    for (DWORD count = 0; !bytes.empty(); bytes.remove_prefix(count)) {
        const auto write = [&](OVERLAPPED* request) {
            return WriteFile(handle, bytes.data(), size_for_one_call(bytes.size()), &count, request);
        };
        if (transfer(handle, count, write)) continue;
        if (is_peer_gone()) return false;
        throw_last_error(fmt::format("cannot write {}", what));
    }
    return true;
}

PipeWatch::PipeWatch(HANDLE pipe, HANDLE event) : pipe_(pipe) {
    static char nothing = 0;
    request_.hEvent = event;
    is_pending_ = ReadFile(pipe, &nothing, 0, nullptr, &request_) == 0 && GetLastError() == ERROR_IO_PENDING;
    if (!is_pending_) SetEvent(event);
}

PipeWatch::~PipeWatch() {
    if (!is_pending_) return;
    CancelIoEx(pipe_, &request_);
    // The event may be shared, and so does not tell of this request.
    while (!HasOverlappedIoCompleted(&request_)) SleepEx(0, TRUE);
}

std::vector<bool> wait_readable(std::span<const int> fds, std::optional<Duration> timeout) {
    if (std::ranges::none_of(fds, is_readable_now) && (!timeout || *timeout > Duration::zero())) {
        // One event serves all pipes, since a wait takes only 64 handles.
        const Fd event = make_event();
        std::vector<HANDLE> handles{handle_of(event.get())};
        std::list<PipeWatch> watches;
        for (const int fd : fds) {
            if (fd >= 0 && GetFileType(handle_of(fd)) == FILE_TYPE_PIPE) {
                watches.emplace_back(handle_of(fd), handles.front());
            } else if (fd >= 0) {
                handles.push_back(handle_of(fd));
            }
        }
        const DWORD limit = timeout ? static_cast<DWORD>(std::min<Duration::rep>(timeout->count(), INT_MAX)) : INFINITE;
        if (std::ranges::none_of(watches, &PipeWatch::is_done) &&
            WaitForMultipleObjects(static_cast<DWORD>(handles.size()), handles.data(), FALSE, limit) == WAIT_FAILED)
            throw_last_error("cannot wait");
    }
    std::vector<bool> ready;
    ready.reserve(fds.size());
    for (const int fd : fds) ready.push_back(is_readable_now(fd));
    return ready;
}

}  // namespace ciorch::os
