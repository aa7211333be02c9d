#include <algorithm>
#include <chrono>

#include "children.hpp"

namespace ciorch::os {
namespace {

HANDLE signal_arrival() {
    static HANDLE event = CreateEventW(nullptr, FALSE, FALSE, nullptr);
    return event;
}

BOOL WINAPI swallow_own_signal(DWORD /*event*/) {
    return SetEvent(signal_arrival());
}

/// Only a process of a console can signal it, and is signalled too. False for one that has another console already.
bool signal_console_of(Pid pid, Signal signal) {
    static std::mutex one_console;
    const std::scoped_lock lock(one_console);
    const HANDLE handles[] = {handle_of(standard_input), handle_of(standard_output), handle_of(standard_error)};
    if (signal_arrival() == nullptr || AttachConsole(static_cast<DWORD>(pid)) == 0) return false;
    SetConsoleCtrlHandler(swallow_own_signal, TRUE);
    // Leaving the console removes the handler, so the signal must have arrived by then.
    constexpr DWORD longest_wait = 2000;
    const bool is_sent =
        GenerateConsoleCtrlEvent(signal == Signal::interrupt ? CTRL_C_EVENT : CTRL_BREAK_EVENT, 0) != 0;
    if (is_sent) WaitForSingleObject(signal_arrival(), longest_wait);
    FreeConsole();
    for (DWORD fd = 0; fd < 3; ++fd) SetStdHandle(STD_INPUT_HANDLE - fd, handles[fd]);
    return is_sent;
}

}  // namespace

Child::~Child() {
    if (end_notice != nullptr) UnregisterWaitEx(end_notice, INVALID_HANDLE_VALUE);
}

std::optional<ExitStatus> Child::status() const {
    if (WaitForSingleObject(handle_of(process.get()), 0) != WAIT_OBJECT_0) return std::nullopt;
    DWORD code = 1;
    GetExitCodeProcess(handle_of(process.get()), &code);
    return ExitStatus{static_cast<int>(code), was_killed && code == killed_code ? killed_code - 128 : 0};
}

bool Child::has_living_processes() const {
    JOBOBJECT_BASIC_ACCOUNTING_INFORMATION counts{};
    if (job)
        QueryInformationJobObject(handle_of(job.get()), JobObjectBasicAccountingInformation, &counts, sizeof counts,
                                  nullptr);
    return counts.ActiveProcesses > 0 || !status();
}

void Child::kill() {
    was_killed = true;
    if (job) TerminateJobObject(handle_of(job.get()), killed_code);
    TerminateProcess(handle_of(process.get()), killed_code);
}

Children& Children::all() {
    static auto* const children = new Children;
    return *children;
}

std::shared_ptr<Child> Children::find(Pid pid) {
    const std::scoped_lock lock(mutex);
    const auto found = by_pid.find(pid);
    return found == by_pid.end() ? nullptr : found->second;
}

std::map<Pid, std::shared_ptr<Child>> Children::remaining() {
    const std::scoped_lock lock(mutex);
    std::erase_if(by_pid,
                  [](const auto& each) { return each.second->is_reaped && !each.second->has_living_processes(); });
    return by_pid;
}

ExitStatus wait_for(Pid pid) {
    const auto child = Children::all().find(pid);
    if (!child || child->is_reaped) throw Error("cannot wait for process {}: it is no child", pid);
    if (WaitForSingleObject(handle_of(child->process.get()), INFINITE) != WAIT_OBJECT_0)
        throw_last_error(fmt::format("cannot wait for process {}", pid));
    child->is_reaped = true;
    Children::all().remaining();
    return child->status().value();
}

void signal_process(Pid pid, Signal signal) {
    signal_group(pid, signal);
}

void signal_from_helper(Pid pid, Signal signal) {
    FreeConsole();
    signal_console_of(pid, signal);
}

void close_inherited_descriptors() {}  // a child gets only the handles that are named for it

bool signal_group(Pid leader, Signal signal) {
    const auto child = Children::all().find(leader);
    if (!child || !child->has_living_processes()) return false;
    if (signal == Signal::probe) return true;
    if (signal == Signal::kill || !signal_console_of(leader, signal)) child->kill();
    return true;
}

ProcessTree::ProcessTree() : signals_(duplicate(Children::all().ended.get())) {}

std::vector<std::pair<Pid, ExitStatus>> ProcessTree::reap() {
    ResetEvent(handle_of(signals_.get()));
    std::vector<std::pair<Pid, ExitStatus>> ended;
    for (const auto& [pid, child] : Children::all().remaining()) {
        if (const auto status = child->status(); status && !child->is_reaped.exchange(true))
            ended.emplace_back(pid, *status);
    }
    return ended;
}

bool ProcessTree::has_children() {
    return has_descendants({});
}

bool ProcessTree::has_descendants(const std::set<Pid>& spared) {
    return std::ranges::any_of(Children::all().remaining(),
                               [&](const auto& each) { return !spared.contains(each.first); });
}

void ProcessTree::kill_child(Pid pid) {
    const auto child = Children::all().find(pid);
    if (!child || child->is_reaped) return;
    child->kill();
    wait_for(pid);
}

std::size_t ProcessTree::kill_descendants(const std::set<Pid>& spared) {
    // A process that frees much memory or waits on a device can take a while to die.
    const auto give_up = std::chrono::steady_clock::now() + std::chrono::seconds(30);
    while (true) {
        auto victims = Children::all().remaining();
        std::erase_if(victims, [&](const auto& each) { return spared.contains(each.first); });
        if (victims.empty() || std::chrono::steady_clock::now() > give_up) return victims.size();
        for (const auto& [pid, child] : victims) {
            child->kill();
            child->is_reaped = true;
        }
        Sleep(1);
    }
}

}  // namespace ciorch::os
