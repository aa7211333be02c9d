#include "ciorch/os/fd.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <system_error>

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

namespace ciorch::os {

void Fd::close() {
    if (number_ >= 0) ::close(std::exchange(number_, -1));
}

std::string last_error() {
    return std::generic_category().message(errno);
}

void throw_system_error(int code, std::string_view attempt) {
    constexpr std::array temporary{ENOSPC, EDQUOT, EMFILE, ENFILE, ENOMEM, EAGAIN, EIO, EROFS, ESTALE, ENOLCK};
    const std::string cause = std::generic_category().message(code);
    if (std::ranges::count(temporary, code) > 0) throw MachineError("{}: {}", attempt, cause);
    throw Error("{}: {}", attempt, cause);
}

Fd duplicate(int fd) {
    Fd copy(fcntl(fd, F_DUPFD_CLOEXEC, 0));
    if (!copy) throw_system_error(errno, "cannot open one more file");
    return copy;
}

void set_nonblocking(int fd) {
    fcntl(fd, F_SETFL, O_NONBLOCK);
}

std::optional<std::size_t> read_some(int fd, std::span<char> buffer) {
    while (true) {
        const ssize_t count = read(fd, buffer.data(), buffer.size());
        if (count >= 0) return static_cast<std::size_t>(count);
        if (errno == EAGAIN) return std::nullopt;
        if (errno == ECONNRESET) return 0;
        if (errno != EINTR) throw_system_error(errno, "cannot read");
    }
}

bool write_all(int fd, std::string_view bytes, std::string_view what) {
    while (!bytes.empty()) {
        const ssize_t count = write(fd, bytes.data(), bytes.size());
        if (count >= 0) {
            bytes.remove_prefix(static_cast<std::size_t>(count));
        } else if (errno == EPIPE || errno == ECONNRESET) {
            return false;
        } else if (errno == EAGAIN) {
            pollfd request{fd, POLLOUT, 0};
            poll(&request, 1, -1);
        } else if (errno != EINTR) {
            throw_system_error(errno, fmt::format("cannot write {}", what));
        }
    }
    return true;
}

std::vector<bool> wait_readable(std::span<const int> fds, std::optional<Duration> timeout) {
    std::vector<pollfd> requests;
    requests.reserve(fds.size());
    for (const int fd : fds) requests.push_back({fd, POLLIN, 0});
    const int limit = timeout ? static_cast<int>(std::clamp<Duration::rep>(timeout->count(), 0, INT_MAX)) : -1;
    if (poll(requests.data(), requests.size(), limit) < 0 && errno != EINTR) throw_system_error(errno, "cannot wait");
    std::vector<bool> ready;
    ready.reserve(requests.size());
    for (const pollfd& request : requests) ready.push_back(request.revents != 0);
    return ready;
}

}  // namespace ciorch::os
