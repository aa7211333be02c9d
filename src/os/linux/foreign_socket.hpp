#pragma once

#include "ciorch/os/process.hpp"

namespace ciorch::os {

/// A socket of another process, which this one may trace. All of it throws Error.
class ForeignSocket {
public:
    /// `number` is the descriptor's in that thread.
    ForeignSocket(Pid thread, int number);

    int fd() const { return socket_.get(); }
    /// One of SOL_SOCKET that is a number.
    int option(int name) const;

    /// Makes a socket like it in this process's network, which `install` is to put in its place with the given flags
    /// of a descriptor. The other process's epoll sets then watch that one.
    void replace(const std::function<void(int replacement, unsigned flags)>& install) const;

private:
    Fd take(int number) const;
    Fd make_replacement() const;

    Pid thread_;
    int number_;
    Fd process_;
    Fd socket_;
};

}  // namespace ciorch::os
