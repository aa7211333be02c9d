// No process can adopt orphans here. A job's processes are found as descendants, or else by their session, which
// orphans keep. One that has started a session of its own and lost its parent escapes.

#include <algorithm>
#include <array>
#include <chrono>
#include <csignal>

#include <sys/wait.h>
#include <unistd.h>

#include "../posix/exit_status.hpp"
#include "../posix/native.hpp"
#include "system.hpp"

namespace ciorch::os {
namespace {

const Pipe& child_notices() {
    static const Pipe pipe = make_pipe();
    return pipe;
}

extern "C" void note_ended_child(int /*signal*/) {
    const int earlier = errno;
    std::ignore = write(child_notices().write.get(), "", 1);
    errno = earlier;
}

/// The children that the last reap() has found failed, and those killed since. Each may have led a session.
std::set<Pid>& orphaned_sessions() {
    static std::set<Pid> leaders;
    return leaders;
}

std::set<Pid> descendants_of(std::set<Pid> found, const std::vector<ProcessEntry>& processes) {
    for (std::size_t before = 0; before != found.size();) {
        before = found.size();
        for (const ProcessEntry& each : processes) {
            if (found.contains(each.parent)) found.insert(each.pid);
        }
    }
    return found;
}

std::set<Pid> find_descendants(const std::set<Pid>& spared) {
    const std::vector<ProcessEntry> processes = list_processes();
    // An id that is in use again is no longer that of a session which has lost its leader.
    for (const ProcessEntry& each : processes) orphaned_sessions().erase(each.pid);
    std::set<Pid> found{getpid()};
    for (const ProcessEntry& each : processes) {
        if (const Pid session = getsid(each.pid); session == getpid() || orphaned_sessions().contains(session))
            found.insert(each.pid);
    }
    found = descendants_of(std::move(found), processes);
    for (const Pid pid : descendants_of(spared, processes)) found.erase(pid);
    found.erase(getpid());
    return found;
}

}  // namespace

ProcessTree::ProcessTree() : signals_(duplicate(child_notices().read.get())) {
    for (const Fd* end : {&child_notices().read, &child_notices().write}) set_nonblocking(end->get());
    struct sigaction action{};
    action.sa_handler = note_ended_child;
    action.sa_flags = SA_RESTART | SA_NOCLDSTOP;
    sigaction(SIGCHLD, &action, nullptr);
}

std::vector<std::pair<Pid, ExitStatus>> ProcessTree::reap() {
    std::array<char, 256> notices{};
    read_some(signals_.get(), notices);
    orphaned_sessions().clear();
    std::vector<std::pair<Pid, ExitStatus>> ended;
    int status = 0;
    for (Pid pid = 0; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
        if (!ended.emplace_back(pid, to_exit_status(status)).second.ok()) orphaned_sessions().insert(pid);
    }
    return ended;
}

bool ProcessTree::has_children() {
    return has_descendants({});
}

bool ProcessTree::has_descendants(const std::set<Pid>& spared) {
    return !find_descendants(spared).empty();
}

void ProcessTree::kill_child(Pid pid) {
    if (waitpid(pid, nullptr, WNOHANG) == 0 && kill(pid, SIGKILL) == 0) wait_for(pid);
    orphaned_sessions().insert(pid);
}

std::size_t ProcessTree::kill_descendants(const std::set<Pid>& spared) {
    // A process that frees much memory or waits on a device can take a while to die.
    const auto give_up = std::chrono::steady_clock::now() + std::chrono::seconds(30);
    std::set<Pid> killed;
    while (true) {
        const std::set<Pid> victims = find_descendants(spared);
        const auto is_signalled = [](Pid pid) { return kill(pid, SIGKILL) == 0 || errno == ESRCH; };
        if (std::ranges::count_if(victims, is_signalled) == 0 || std::chrono::steady_clock::now() > give_up) {
            for (const Pid pid : killed) waitpid(pid, nullptr, WNOHANG);
            return victims.size();
        }
        killed.insert(victims.begin(), victims.end());
        usleep(1000);
    }
}

/// sigwait() does not tell who has sent it. A terminal sends only these two to its foreground.
std::pair<int, bool> await_signal(const sigset_t& signals) {
    int number = 0;
    sigwait(&signals, &number);
    return {number, number != SIGINT && number != SIGQUIT};
}

bool forks_helpers() {
    return false;
}

}  // namespace ciorch::os
