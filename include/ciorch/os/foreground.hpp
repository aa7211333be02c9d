#pragma once

#include <csignal>

#include "ciorch/os/process.hpp"

namespace ciorch::os {

/// Lends the terminal to a child, as a shell does. While it lives, neither Ctrl-C nor a hang-up nor SIGTERM ends this
/// process, which can therefore clean up after the child.
class Foreground {
public:
    Foreground();
    Foreground(const Foreground&) = delete;
    Foreground& operator=(const Foreground&) = delete;
    ~Foreground();

    /// With this process's input and outputs. Exit code 127 is for one that cannot start.
    int run(const Command& command) const;
    /// Passes on the signals that are meant for the child, and reaps all others that end. Returns its exit code, or 128
    /// and its signal.
    int wait(Pid child) const;

private:
#ifndef _WIN32
    sigset_t held_{};
    sigset_t earlier_{};
    bool has_terminal_;
#endif
};

}  // namespace ciorch::os
