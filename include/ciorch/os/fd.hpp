#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "ciorch/base/error.hpp"
#include "ciorch/base/units.hpp"

namespace ciorch::os {

/// Owns a file descriptor, which on Windows is a handle or a socket. No child inherits one that was made here.
class Fd {
public:
    Fd() = default;
    explicit Fd(int number) : number_(number) {}
    Fd(Fd&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
    Fd& operator=(Fd&& other) noexcept {
        std::swap(number_, other.number_);
        return *this;
    }
    ~Fd() { close(); }

    int get() const { return number_; }
    explicit operator bool() const { return number_ >= 0; }
    void close();
    /// For a library that takes the descriptor over.
    int release() { return std::exchange(number_, -1); }

private:
    int number_ = -1;
};

constexpr int standard_input = 0;
constexpr int standard_output = 1;
constexpr int standard_error = 2;

struct Pipe {
    Fd read;
    Fd write;
};

Fd duplicate(int fd);
Pipe make_pipe();
std::pair<Fd, Fd> make_socket_pair();
/// The arguments are those of socket(). Gives no descriptor when that fails.
Fd open_socket(int family, int type, int protocol);
void set_nonblocking(int fd);
/// Fewer wake-ups for a pipe that carries much. Has no effect where the system refuses.
void enlarge_pipe(int fd);

/// 0 at the end of the stream or when the peer is gone; empty when a non-blocking descriptor has nothing yet.
std::optional<std::size_t> read_some(int fd, std::span<char> buffer);
/// False when the reader is gone. Throws Error for other failures, such as a full disk, naming `what`.
bool write_all(int fd, std::string_view bytes, std::string_view what);
/// For each descriptor, whether it can be read, after waiting until one can or `timeout` passes. Negative descriptors
/// are never ready.
std::vector<bool> wait_readable(std::span<const int> fds, std::optional<Duration> timeout);

/// The text for `errno`.
std::string last_error();

/// The machine is at fault, and not the work: it has run out of a resource, or a device fails.
class MachineError : public TemporaryError {
public:
    using TemporaryError::TemporaryError;
};

/// Throws `ATTEMPT: CAUSE`, as a MachineError when `code` stands for one.
[[noreturn]] void throw_system_error(int code, std::string_view attempt);

}  // namespace ciorch::os
