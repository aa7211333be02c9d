#include "ciorch/os/process.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>

#include <fcntl.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../process_start.hpp"
#include "exit_status.hpp"
#include "fork.hpp"
#include "native.hpp"

namespace ciorch::os {
namespace {

#ifdef POSIX_SPAWN_CLOEXEC_DEFAULT
constexpr int inherits_nothing = POSIX_SPAWN_CLOEXEC_DEFAULT;
#else
constexpr int inherits_nothing = 0;  // here descriptors close on exec from the moment that they are made
#endif

std::vector<char*> c_strings(const Strings& strings) {
    std::vector<char*> pointers;
    pointers.reserve(strings.size() + 1);
    for (const auto& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
    pointers.push_back(nullptr);
    return pointers;
}

Strings assignments_of(const StringMap& env) {
    Strings variables;
    variables.reserve(env.size());
    for (const auto& [name, value] : env) {
        std::string& text = variables.emplace_back();
        text.reserve(name.size() + 1 + value.size());
        text.append(name).append(1, '=').append(value);
    }
    return variables;
}

bool is_program(const Path& path) {
    struct stat status{};
    return stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) && access(path.c_str(), X_OK) == 0;
}

int number_of(Signal signal) {
    return std::array{SIGINT, SIGTERM, SIGKILL, 0}.at(static_cast<std::size_t>(signal));
}

[[noreturn]] void refuse_start(const Command& command) {
    if (errno == E2BIG) {
        const auto largest =
            std::ranges::max_element(command.env, {}, [](const auto& each) { return each.second.size(); });
        throw Error("cannot start {}: its arguments and environment are too large (the largest variable is {})",
                    command.argv[0], largest == command.env.end() ? "none" : largest->first);
    }
    const int cause = errno;
    if (!command.folder.empty() && !is_folder(command.folder)) {
        throw Error("the working directory {} does not exist", command.folder.string());
    }
    throw_system_error(cause, "cannot start " + command.argv[0]);
}

}  // namespace

Pid start_process(const Command& command, int input, Outputs outputs, Grouping grouping) {
    const auto locate = [&] {
        const auto found = find_program(command.argv.at(0), value_of(command.env, "PATH"), command.folder);
        if (!found) throw Error("cannot start {}: there is no such program on the PATH", command.argv[0]);
        return found->native();
    };
    const std::string program = command.argv.at(0).starts_with('/') ? command.argv[0] : locate();
    const Strings variables = assignments_of(command.env);

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    if (input < 0) {
        posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    } else {
        posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    }
    posix_spawn_file_actions_adddup2(&actions, outputs.output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, outputs.errors, STDERR_FILENO);
    if (!command.folder.empty()) posix_spawn_file_actions_addchdir_np(&actions, command.folder.c_str());

    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    sigset_t signals;
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    const int group_flag =
        std::array{0, POSIX_SPAWN_SETPGROUP, POSIX_SPAWN_SETSID}.at(static_cast<std::size_t>(grouping));
    posix_spawnattr_setflags(&attributes, static_cast<short>(POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
                                                             group_flag | inherits_nothing));

    pid_t pid = 0;
    const int problem = posix_spawn(&pid, program.c_str(), &actions, &attributes, c_strings(command.argv).data(),
                                    c_strings(variables).data());
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    if (problem == 0) return pid;
    locate();
    errno = problem;
    refuse_start(command);
}

Fd file_to_read(std::string_view input) {
    Fd file = make_memory_file();
    write_all(file.get(), input, "a command's input");
    rewind(file.get());
    return file;
}

Pipe make_input_pipe() {
    return make_pipe();
}

bool ExitStatus::was_killed() const {
    return signal == SIGKILL || signal == SIGTERM;
}

std::string ExitStatus::describe() const {
    return signal == 0 ? fmt::format("exit code {}", code) : fmt::format("signal {} ({})", signal, strsignal(signal));
}

std::optional<Path> find_program(const std::string& name, std::string_view search_path, const Path& folder) {
    if (name.contains('/')) return is_program(folder / name) ? std::optional(folder / name) : std::nullopt;
    for (const auto& entry : split(search_path, ':')) {
        if (Path candidate = folder / entry / name; !entry.empty() && is_program(candidate)) return candidate;
    }
    return std::nullopt;
}

ExitStatus wait_for(Pid pid) {
    int status = 0;
    while (waitpid(pid, &status, 0) < 0) {
        if (errno != EINTR) throw Error("cannot wait for process {}: {}", pid, last_error());
    }
    return to_exit_status(status);
}

ExitStatus run_attached(const Command& command) {
    return wait_for(start_process(command, -1, {STDOUT_FILENO, STDERR_FILENO}, Grouping::shared));
}

void signal_process(Pid pid, Signal signal) {
    kill(pid, number_of(signal));
}

bool signal_group(Pid leader, Signal signal) {
    return kill(-leader, number_of(signal)) == 0;
}

Pid fork_process(const std::vector<int>& kept, const std::function<void()>& body) {
    const pid_t pid = fork();
    if (pid < 0) throw_system_error(errno, "cannot start a process");
    if (pid > 0) return pid;
    run_as_child(kept, body);
}

void run_as_child(const std::vector<int>& kept, const std::function<void()>& body) {
    try {
        close_all_but(kept);
        body();
    } catch (const std::exception& error) {
        fmt::print(stderr, "ciorch: {}\n", error.what());
        _exit(1);
    }
    _exit(0);
}

Pid spawn(const Command& command, Outputs outputs) {
    return start_process(command, -1, outputs, Grouping::own_group);
}

Pid spawn_detached(const Command& command, const LocalChannel& channel) {
    return start_process(command, channel.fd(), {create_file("/dev/null").get(), STDERR_FILENO}, Grouping::own_session);
}

Pid spawn(const std::function<int()>& body, Outputs outputs) {
    return fork_process({outputs.output, outputs.errors}, [&] {
        detach_from_terminal();
        redirect_outputs(outputs);
        for (const int number : {SIGINT, SIGTERM}) std::ignore = std::signal(number, SIG_DFL);
        sigset_t none;
        sigemptyset(&none);
        sigprocmask(SIG_SETMASK, &none, nullptr);
        _exit(body());
    });
}

void replace_process(const Command& command) {
    const auto program = find_program(command.argv.at(0), value_of(command.env, "PATH"));
    if (!program) throw Error("cannot start {}: there is no such program, or it is not executable", command.argv[0]);
    for (const int number : {SIGPIPE, SIGXFSZ}) std::ignore = std::signal(number, SIG_DFL);
    execve(program->c_str(), c_strings(command.argv).data(), c_strings(assignments_of(command.env)).data());
    refuse_start(command);
}

void signal_from_helper(Pid pid, Signal signal) {
    signal_process(pid, signal);
}

void close_inherited_descriptors() {
    close_all_but({});
}

void redirect_outputs(Outputs outputs) {
    dup2(outputs.output, STDOUT_FILENO);
    dup2(outputs.errors, STDERR_FILENO);
}

void detach_from_terminal() {
    setsid();
    const Fd nothing(open("/dev/null", O_RDWR | O_CLOEXEC));
    dup2(nothing.get(), STDIN_FILENO);
    dup2(nothing.get(), STDOUT_FILENO);
}

}  // namespace ciorch::os
