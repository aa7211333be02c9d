#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <map>

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "ciorch/os/platform.hpp"
#include "ciorch/os/process.hpp"

#include "../posix/exit_status.hpp"
#include "../posix/native.hpp"

namespace ciorch::os {
namespace {

/// From parent to child, for all processes of the machine.
std::multimap<Pid, Pid> read_process_tree() {
    std::multimap<Pid, Pid> children;
    for (const Path& entry : list_folder("/proc")) {
        const auto pid = parse_count(entry.filename().native());
        if (!pid) continue;
        try {
            const std::string status = read_file(entry / "stat").value_or("");
            // "pid (name) state parent ...", where the name may hold anything.
            const Strings fields = split(std::string_view(status).substr(status.rfind(')') + 1, 32), ' ');
            if (fields.size() > 2) children.emplace(parse_count(fields[2]).value_or(0), *pid);
        } catch (const Error&) {
            continue;  // it ended while being read
        }
    }
    return children;
}

std::vector<Pid> find_descendants(const std::set<Pid>& spared) {
    const auto children = read_process_tree();
    std::vector<Pid> found{getpid()};
    for (std::size_t i = 0; i < found.size() && found.size() <= children.size(); ++i) {
        const auto [first, last] = children.equal_range(found[i]);
        for (auto child = first; child != last; ++child) {
            if (!spared.contains(child->second)) found.push_back(child->second);
        }
    }
    found.erase(found.begin());
    return found;
}

}  // namespace

bool ProcessTree::has_children() {
    siginfo_t info{};
    return waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) == 0;
}

bool ProcessTree::has_descendants(const std::set<Pid>& spared) {
    return has_children() && (spared.empty() || !find_descendants(spared).empty());
}

void ProcessTree::kill_child(Pid pid) {
    if (waitpid(pid, nullptr, WNOHANG) == 0 && kill(pid, SIGKILL) == 0) wait_for(pid);
}

ProcessTree::ProcessTree() {
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    sigprocmask(SIG_BLOCK, &signals, nullptr);
    signals_ = Fd(signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK));
    if (!signals_) throw_system_error(errno, "cannot watch child processes");
}

std::vector<std::pair<Pid, ExitStatus>> ProcessTree::reap() {
    std::array<char, sizeof(signalfd_siginfo)> notice{};
    read_some(signals_.get(), notice);
    std::vector<std::pair<Pid, ExitStatus>> ended;
    int status = 0;
    for (Pid pid = 0; (pid = waitpid(-1, &status, WNOHANG)) > 0;) ended.emplace_back(pid, to_exit_status(status));
    return ended;
}

std::size_t ProcessTree::kill_descendants(const std::set<Pid>& spared) {
    // A process that frees much memory or waits on a device can take a while to die.
    const auto give_up = std::chrono::steady_clock::now() + std::chrono::seconds(30);
    while (has_children()) {
        std::size_t signalled = 0;
        const std::vector<Pid> victims = find_descendants(spared);
        for (const Pid pid : victims) {
            if (waitpid(pid, nullptr, WNOHANG) == pid || kill(pid, SIGKILL) == 0 || errno == ESRCH) ++signalled;
        }
        if (signalled == 0 || std::chrono::steady_clock::now() > give_up) return victims.size();
        // Not a wait on fd(): reading it would swallow the notice of a spared child's end.
        usleep(1000);
    }
    return 0;
}

std::pair<int, bool> await_signal(const sigset_t& signals) {
    siginfo_t about{};
    const int number = sigwaitinfo(&signals, &about);
    return {number, about.si_code == SI_USER};
}

bool forks_helpers() {
    return environment_variable("CIORCH_START_JOBS") != "exec";
}

void die_with_writer_of(int fd) {
    setpgid(0, 0);
    if (fcntl(fd, F_SETOWN, -getpid()) != 0 || fcntl(fd, F_SETSIG, SIGKILL) != 0 || fcntl(fd, F_SETFL, O_ASYNC) != 0)
        throw Error("cannot watch a pipe: {}", last_error());
    if (wait_readable(std::array{fd}, Duration::zero())[0]) throw Error("the process at the other end is gone");
}

}  // namespace ciorch::os
