#include "ciorch/os/foreground.hpp"

#include <unistd.h>

#include "exit_status.hpp"
#include "native.hpp"

namespace ciorch::os {

// The first process of a namespace sees no process group.
Foreground::Foreground() : has_terminal_(getpgrp() > 0 && tcgetpgrp(STDIN_FILENO) == getpgrp()) {
    sigemptyset(&held_);
    for (const int number : {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTTOU}) sigaddset(&held_, number);
    sigprocmask(SIG_BLOCK, &held_, &earlier_);
}

Foreground::~Foreground() {
    // A shell in another namespace cannot name the group that it took the terminal from.
    if (has_terminal_) tcsetpgrp(STDIN_FILENO, getpgrp());
    sigprocmask(SIG_SETMASK, &earlier_, nullptr);
}

int Foreground::run(const Command& command) const {
    return wait(fork_process({}, [&] {
        sigset_t none;
        sigemptyset(&none);
        sigprocmask(SIG_SETMASK, &none, nullptr);
        try {
            if (!command.folder.empty()) std::filesystem::current_path(command.folder);
            replace_process(command);
        } catch (const std::exception& error) {
            fmt::print(stderr, "ciorch: {}\n", error.what());
        }
        _exit(127);
    }));
}

int Foreground::wait(Pid child) const {
    while (true) {
        int raw = 0;
        for (Pid ended = 0; (ended = waitpid(-1, &raw, WNOHANG)) > 0;) {
            if (ended == child) return to_exit_status(raw).code;
        }
        const auto [number, is_from_process] = await_signal(held_);
        // What is typed has reached the child by itself.
        if (number == SIGHUP || (number > 0 && number != SIGCHLD && is_from_process)) kill(child, number);
    }
}

}  // namespace ciorch::os
