#include "ciorch/os/local_channel.hpp"

#include "../descriptor_passing.hpp"
#include "win32.hpp"

namespace ciorch::os {
namespace {

struct MessageHead {
    std::int64_t number = 0;
    /// The process in which `fd` is open.
    DWORD holder = 0;
    int fd = -1;
};

/// A child gets the handle at once, so that it is closed if the child dies first. Any other receiver takes it from
/// this process.
void lend_handle(int socket, int fd, MessageHead& head) {
    const std::shared_ptr<Fd> child = state_of(socket).child;
    HANDLE holder = child && *child ? handle_of(child->get()) : GetCurrentProcess();
    HANDLE copy = nullptr;
    if (DuplicateHandle(GetCurrentProcess(), handle_of(fd), holder, &copy, 0, FALSE, DUPLICATE_SAME_ACCESS) == 0)
        return;
    head.holder = GetProcessId(holder);
    head.fd = HandleToLong(copy);
}

}  // namespace

bool send_descriptor(int socket, std::int64_t number, int fd, std::string_view payload) {
    MessageHead head{number};
    if (fd >= 0) lend_handle(socket, fd, head);
    if (fd >= 0 && head.fd < 0) return false;
    return write_all(socket, std::string(reinterpret_cast<const char*>(&head), sizeof head).append(payload),
                     "a message");
}

std::optional<std::pair<std::int64_t, Fd>> receive_descriptor(int socket) {
    MessageHead head;
    for (std::span rest(reinterpret_cast<char*>(&head), sizeof head); !rest.empty();) {
        const std::size_t count = read_some(socket, rest).value_or(0);
        if (count == 0) return std::nullopt;
        rest = rest.subspan(count);
    }
    if (head.fd < 0 || head.holder == GetCurrentProcessId()) return std::pair(head.number, Fd(head.fd));
    const Fd holder = own_handle(OpenProcess(PROCESS_DUP_HANDLE, FALSE, head.holder));
    HANDLE taken = nullptr;
    if (!holder || DuplicateHandle(handle_of(holder.get()), handle_of(head.fd), GetCurrentProcess(), &taken, 0, FALSE,
                                   DUPLICATE_SAME_ACCESS | DUPLICATE_CLOSE_SOURCE) == 0)
        return std::nullopt;
    return std::pair(head.number, own_handle(taken));
}

LocalChannel LocalChannel::from_parent() {
    LocalChannel channel(own_handle(handle_of(standard_input)));
    SetStdHandle(STD_INPUT_HANDLE, handle_of(open_entry(null_device, GENERIC_READ).release()));
    return channel;
}

}  // namespace ciorch::os
