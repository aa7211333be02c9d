#pragma once

// Windows keeps no list of a process's children, so this program does.

#include <atomic>
#include <map>
#include <mutex>

#include "ciorch/os/process.hpp"

#include "win32.hpp"

namespace ciorch::os {

struct Child {
    Child() = default;
    Child(const Child&) = delete;
    Child& operator=(const Child&) = delete;
    ~Child();

    /// Empty while it runs.
    std::optional<ExitStatus> status() const;
    /// Of its job, or else itself.
    bool has_living_processes() const;
    void kill();

    /// While this is open, no other process gets its id.
    Fd process;
    /// The Job Object that holds it and all its descendants. A child that shares this process's signals has none.
    Fd job;
    HANDLE end_notice = nullptr;
    std::atomic<bool> is_reaped = false;
    std::atomic<bool> was_killed = false;
};

struct Children {
    /// Never destroyed: that would close the jobs while other threads may use them.
    static Children& all();

    std::shared_ptr<Child> find(Pid pid);
    /// A child stays until it is reaped, and its descendants have ended.
    std::map<Pid, std::shared_ptr<Child>> remaining();

    std::mutex mutex;
    std::map<Pid, std::shared_ptr<Child>> by_pid;
    /// Set whenever one ends.
    Fd ended = make_event();
    /// The job of TreeLimits; negative for none.
    int limits = -1;
};

/// The exit code of a process that has been killed.
constexpr int killed_code = 128 + 9;

}  // namespace ciorch::os
