#include "ciorch/os/process.hpp"

#include <array>

#include "ciorch/os/foreground.hpp"

#include "../process_start.hpp"
#include "children.hpp"
#include "command_line.hpp"

namespace ciorch::os {
namespace {

/// Gives a child its three standard handles, and no others, whatever other threads start meanwhile.
class StartupInfo {
public:
    explicit StartupInfo(std::array<int, 3> fds) {
        for (std::size_t i = 0; i < fds.size(); ++i) {
            const bool is_open = fds[i] >= 0 && GetFileType(handle_of(fds[i])) != FILE_TYPE_UNKNOWN;
            copies_[i] = is_open ? duplicate(fds[i]) : open_entry(null_device, GENERIC_READ | GENERIC_WRITE);
            handles_[i] = handle_of(copies_[i].get());
            SetHandleInformation(handles_[i], HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT);
        }
        SIZE_T size = 0;
        InitializeProcThreadAttributeList(nullptr, 1, 0, &size);
        attributes_.resize(size);
        info_.lpAttributeList = reinterpret_cast<LPPROC_THREAD_ATTRIBUTE_LIST>(attributes_.data());
        if (InitializeProcThreadAttributeList(info_.lpAttributeList, 1, 0, &size) == 0 ||
            UpdateProcThreadAttribute(info_.lpAttributeList, 0, PROC_THREAD_ATTRIBUTE_HANDLE_LIST,
                                      static_cast<void*>(handles_.data()), sizeof handles_, nullptr, nullptr) == 0)
            throw_last_error("cannot start a process");
        info_.StartupInfo = {.cb = sizeof info_,
                             .dwFlags = STARTF_USESTDHANDLES,
                             .hStdInput = handles_[0],
                             .hStdOutput = handles_[1],
                             .hStdError = handles_[2]};
    }
    StartupInfo(const StartupInfo&) = delete;
    StartupInfo& operator=(const StartupInfo&) = delete;
    ~StartupInfo() { DeleteProcThreadAttributeList(info_.lpAttributeList); }

    STARTUPINFOW* get() { return &info_.StartupInfo; }

private:
    std::array<Fd, 3> copies_;
    std::array<HANDLE, 3> handles_{};
    std::vector<char> attributes_;
    STARTUPINFOEXW info_{};
};

/// A group has a console of its own with no window, so that Ctrl-C can be sent to it alone.
DWORD console_flags(Grouping grouping) {
    if (grouping == Grouping::own_session) return DETACHED_PROCESS;
    return grouping == Grouping::shared && GetConsoleCP() != 0 ? 0 : CREATE_NO_WINDOW;
}

/// A group is killed when this process ends, however that happens. A session goes on.
void put_in_job(Child& child, Grouping grouping) {
    child.job = own_handle(CreateJobObjectW(nullptr, nullptr));
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits{};
    // Without the first, a program that crashes would wait for somebody to close a dialog.
    limits.BasicLimitInformation.LimitFlags =
        JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION |
        (grouping == Grouping::own_group ? JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE : 0);
    const auto assign = [&](int job) {
        return AssignProcessToJobObject(handle_of(job), handle_of(child.process.get())) != 0;
    };
    const int outer = Children::all().limits;
    if (child.job &&
        SetInformationJobObject(handle_of(child.job.get()), JobObjectExtendedLimitInformation, &limits,
                                sizeof limits) != 0 &&
        (outer < 0 || assign(outer)) && assign(child.job.get()))
        return;
    const std::string cause = last_windows_error();
    TerminateProcess(handle_of(child.process.get()), killed_code);
    throw Error("cannot put a process in a Job Object: {}", cause);
}

void CALLBACK note_end(void* /*unused*/, BOOLEAN /*has_timed_out*/) {
    SetEvent(handle_of(Children::all().ended.get()));
}

BOOL WINAPI leave_to_child(DWORD /*event*/) {
    return TRUE;
}

}  // namespace

Pid start_process(const Command& command, int input, Outputs outputs, Grouping grouping) {
    const CommandLine line = command_line_of(command);
    if (!command.folder.empty() && !is_folder(command.folder))
        throw Error("the working directory {} does not exist", system_spelling(command.folder));
    std::wstring text = to_utf16(line.text);
    std::wstring variables = environment_block(command.env);
    const std::wstring folder = to_utf16(
        system_spelling(command.folder.empty() ? os::current_path() : os::absolute(command.folder).lexically_normal()));
    StartupInfo startup({input, outputs.output, outputs.errors});
    PROCESS_INFORMATION started{};
    // It is in its job before it can start another.
    const DWORD flags =
        CREATE_SUSPENDED | CREATE_UNICODE_ENVIRONMENT | EXTENDED_STARTUPINFO_PRESENT | console_flags(grouping);
    if (CreateProcessW(to_utf16(system_spelling(line.program)).c_str(), text.data(), nullptr, nullptr, TRUE, flags,
                       variables.data(), folder.c_str(), startup.get(), &started) == 0)
        throw_last_error("cannot start " + command.argv[0]);
    const Fd thread = own_handle(started.hThread);
    const auto child = std::make_shared<Child>();
    child->process = own_handle(started.hProcess);
    if (grouping != Grouping::shared) put_in_job(*child, grouping);
    const auto pid = static_cast<Pid>(started.dwProcessId);
    {
        const std::scoped_lock lock(Children::all().mutex);
        Children::all().by_pid[pid] = child;
    }
    const bool is_watched = RegisterWaitForSingleObject(&child->end_notice, started.hProcess, note_end, nullptr,
                                                        INFINITE, WT_EXECUTEONLYONCE) != 0;
    if (!is_watched || ResumeThread(started.hThread) == static_cast<DWORD>(-1)) {
        const std::string cause = last_windows_error();
        ProcessTree::kill_child(pid);
        throw MachineError("cannot start {}: {}", command.argv[0], cause);
    }
    return pid;
}

bool ExitStatus::was_killed() const {
    return signal != 0;
}

std::string ExitStatus::describe() const {
    if (signal != 0) return "a kill";
    // The system's own codes, such as that of an access violation, are known by their hexadecimal form.
    constexpr int lowest_ordinary = -65536;
    return code < lowest_ordinary ? fmt::format("exit code {} (0x{:08X})", code, static_cast<unsigned>(code))
                                  : fmt::format("exit code {}", code);
}

Pid spawn(const Command& command, Outputs outputs) {
    return start_process(command, -1, outputs, Grouping::own_group);
}

Pid spawn_detached(const Command& command, const LocalChannel& channel) {
    const Pid pid = start_process(command, channel.fd(), {-1, standard_error}, Grouping::own_session);
    if (const auto holder = state_of(channel.fd()).child) *holder = duplicate(Children::all().find(pid)->process.get());
    return pid;
}

ExitStatus run_attached(const Command& command) {
    return wait_for(start_process(command, -1, {standard_output, standard_error}, Grouping::shared));
}

void replace_process(const Command& command) {
    std::_Exit(Foreground().run(command));
}

void redirect_outputs(Outputs outputs) {
    SetStdHandle(STD_OUTPUT_HANDLE, handle_of(duplicate(outputs.output).release()));
    SetStdHandle(STD_ERROR_HANDLE, handle_of(duplicate(outputs.errors).release()));
}

bool forks_helpers() {
    return false;
}

Pid fork_process(const std::vector<int>& /*kept*/, const std::function<void()>& /*body*/) {
    throw Error("this part of the job needs Linux");
}

Pid spawn(const std::function<int()>& /*body*/, Outputs /*outputs*/) {
    return fork_process({}, {});
}

Foreground::Foreground() {
    SetConsoleCtrlHandler(leave_to_child, TRUE);
}

Foreground::~Foreground() {
    SetConsoleCtrlHandler(leave_to_child, FALSE);
}

int Foreground::run(const Command& command) const {
    try {
        return wait(start_process(command, standard_input, {standard_output, standard_error}, Grouping::shared));
    } catch (const Error& error) {
        write_all(standard_error, fmt::format("ciorch: {}\n", error.what()), "a message");
        return 127;
    }
}

int Foreground::wait(Pid child) const {  // NOLINT(readability-convert-member-functions-to-static): not so elsewhere
    return wait_for(child).code;
}

}  // namespace ciorch::os
