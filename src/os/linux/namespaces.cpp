#include "namespaces.hpp"

#include <algorithm>
#include <array>
#include <csignal>

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "ciorch/os/linux/sandbox.hpp"
#include "ciorch/os/platform.hpp"

#include "../descriptor_passing.hpp"
#include "../posix/fork.hpp"

namespace ciorch::os {
namespace {

/// A forked copy of the process has closed the descriptor, and may have reused its number.
struct {
    Pid holder = 0;
    int fd = -1;
} last_namespace;  // NOLINT(cppcoreguidelines-avoid-non-const-global-variables)

constexpr unsigned ids_above_caller = 65535 - caller_inside;

/// Lines of "inside outside count".
std::string id_map(std::uint64_t below, std::uint64_t caller, std::uint64_t above) {
    return fmt::format("0 {} {}\n{} {} 1\n{} {} {}\n", below, caller_inside, caller_inside, caller, caller_inside + 1,
                       above, ids_above_caller);
}

/// 0 when it is done, and otherwise the process that is doing it.
Pid start_id_map(Pid child, const std::string& kind, std::uint64_t first, unsigned own, int errors) {
    const std::string map = id_map(first, own, first + caller_inside);
    if (is_real_root()) {
        write_file(fmt::format("/proc/{}/{}_map", child, kind), map);
        return 0;
    }
    Command command{{fmt::format("new{}map", kind), std::to_string(child)}, {{"PATH", environment_variable("PATH")}}};
    append(command.argv, split_words(replace_all(map, "\n", " ")));
    return spawn(command, {errors, errors});
}

}  // namespace

void require(long result, std::string_view what) {
    if (result < 0) throw_system_error(errno, fmt::format("cannot {}", what));
}

std::string read_rest(int fd) {
    std::string text;
    read_pieces(fd, [&](std::string_view piece) { text += piece; });
    return text;
}

Pid clone_single_threaded(long namespaces) {
    return static_cast<Pid>(syscall(SYS_clone, namespaces | SIGCHLD, nullptr, nullptr, nullptr, nullptr));
}

std::string call_in_child(long namespaces, std::vector<int> kept, const std::function<void(Pid)>& prepare_child,
                          const std::function<std::string()>& work) {
    auto [ours, theirs] = make_socket_pair();
    const int socket = theirs.get();
    const Pid child = clone_single_threaded(namespaces);
    require(child, "start a process");
    if (child == 0) {
        kept.push_back(socket);
        run_as_child(kept, [&] {
            prctl(PR_SET_PDEATHSIG, SIGKILL);
            if (!receive_descriptor(socket)) return;
            try {
                write_all(socket, "+" + work(), "a message");
            } catch (const std::exception& error) {
                write_all(socket, fmt::format("-{}", error.what()), "a message");
            }
        });
    }
    theirs.close();
    try {
        if (prepare_child) prepare_child(child);
    } catch (const Error&) {
        ProcessTree::kill_child(child);
        throw;
    }
    send_descriptor(ours.get(), 0, -1);
    const std::string answer = read_rest(ours.get());
    const ExitStatus status = wait_for(child);
    if (!answer.starts_with('+')) throw Error("{}", answer.empty() ? status.describe() : answer.substr(1));
    return answer.substr(1);
}

void map_one_id(Identity inside, Identity outside) {
    write_file("/proc/self/setgroups", "deny");
    write_file("/proc/self/uid_map", fmt::format("{} {} 1", inside.user, outside.user));
    write_file("/proc/self/gid_map", fmt::format("{} {} 1", inside.group, outside.group));
}

void map_all_ids(Pid child) {
    const auto ids = subordinate_ids();
    if (!ids) throw Error("this user has no subordinate ids");
    Pipe errors = make_pipe();
    const std::array programs{start_id_map(child, "uid", ids->first_user, geteuid(), errors.write.get()),
                              start_id_map(child, "gid", ids->first_group, getegid(), errors.write.get())};
    errors.write.close();
    const std::string error_text = read_rest(errors.read.get());
    if (std::ranges::count_if(programs, [](Pid program) { return program != 0 && !wait_for(program).ok(); }) > 0)
        throw Error("cannot use this user's subordinate ids: {}", join(nonblank_lines(error_text), " "));
    if (namespace_with_all_ids() < 0)
        last_namespace = {getpid(), open(fmt::format("/proc/{}/ns/user", child).c_str(), O_RDONLY | O_CLOEXEC)};
}

int namespace_with_all_ids() {
    return last_namespace.holder == getpid() ? last_namespace.fd : -1;
}

void map_all_ids_again(Pid process) {
    for (const char* map : {"uid_map", "gid_map"})
        write_file(fmt::format("/proc/{}/{}", process, map), id_map(0, caller_inside, caller_inside + 1));
}

}  // namespace ciorch::os
