#include "ciorch/os/sandbox.hpp"

#include <array>
#include <csignal>
#include <cstring>

#include <fcntl.h>
#include <linux/capability.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "ciorch/base/units.hpp"

#include "file_view.hpp"
#include "fork.hpp"
#include "mounts.hpp"

namespace ciorch::os {
namespace {

constexpr std::string_view all_ids = "0 0 4294967295";

/// From the new process to its parent, while it sets up. The text of a failure follows.
enum Notice : std::uint8_t { user_namespace, mount_namespace, needs_ids, is_ready, has_failed };

struct Capabilities {
    __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
    std::array<__user_cap_data_struct, 2> sets{};
};

void require(long result, std::string_view what) {
    if (result < 0) throw Error("cannot {}: {}", what, last_error());
}

std::string read_rest(int fd) {
    std::string text;
    read_pieces(fd, [&](std::string_view piece) { text += piece; });
    return text;
}

void keep_own_ids(uid_t user, gid_t group) {
    write_file("/proc/self/setgroups", "deny");
    write_file("/proc/self/uid_map", fmt::format("{0} {0} 1", user));
    write_file("/proc/self/gid_map", fmt::format("{0} {0} 1", group));
}

/// /proc shows both to others, and they may hold secrets.
void forget_arguments_and_environment() {
    constexpr std::size_t arguments_start = 45;  // of the fields that follow the name
    constexpr std::size_t environment_end = 48;
    const std::string status = value_or_throw(read_file("/proc/self/stat"));
    const Strings fields = split(status.substr(status.rfind(')') + 2), ' ');
    const std::uint64_t start = value_or_throw(parse_count(fields.at(arguments_start)));
    const std::uint64_t size = value_or_throw(parse_count(fields.at(environment_end))) - start;
    // In a bundle, the loader's arguments come before the program's name.
    char* const area = program_invocation_name - (reinterpret_cast<std::uintptr_t>(program_invocation_name) - start);
    clearenv();
    std::memset(area, 0, size);
    std::string_view("ciorch").copy(area, size - 1);
}

/// The namespace in which the view was built lives on for the parent, and what that mounts there arrives here. Since
/// the last namespace belongs to a nested user namespace, its mounts are locked together.
void enter_view(const Path& root, int parent) {
    for (const auto& [notice, name] :
         {std::pair{user_namespace, "/proc/self/ns/user"}, {mount_namespace, "/proc/self/ns/mnt"}}) {
        send_descriptor(parent, notice, value_or_throw(open_to_read(name)).get());
    }
    require(unshare(CLONE_NEWNS), "make a mount namespace");
    set_propagation("/", MS_SLAVE);
    require(chdir(root.c_str()), "enter the sandbox");
    require(syscall(SYS_pivot_root, ".", "."), "change the root folder");
    require(umount2(".", MNT_DETACH), "leave the host's mounts");
    require(chdir("/"), "enter the sandbox");
    require(unshare(CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWIPC), "make a nested user namespace");
}

void set_up(const SandboxPlan& plan, int parent, uid_t user, gid_t group) {
    if (!is_real_root()) keep_own_ids(user, group);
    build_view(plan);
    forget_arguments_and_environment();
    enter_view(ViewFolders(plan.folder).root, parent);
    if (is_real_root()) {
        send_descriptor(parent, needs_ids, -1);
        if (!receive_descriptor(parent)) throw Error("the sandbox was given no user ids");
    } else {
        keep_own_ids(user, group);
        Capabilities none;
        require(syscall(SYS_capset, &none.header, none.sets.data()), "drop capabilities");
    }
    prctl(PR_SET_DUMPABLE, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
}

/// Like fork(), but no library can add a thread to the child, as TSan does. With a thread it could not change
/// namespaces.
Pid clone_alone(long namespaces) {
    return static_cast<Pid>(syscall(SYS_clone, namespaces | SIGCHLD, nullptr, nullptr, nullptr, nullptr));
}

}  // namespace

bool is_real_root() {
    // Asked before the first sandbox is made, and so true of its parent.
    static const bool answer = [] {
        Capabilities own;
        return geteuid() == 0 && syscall(SYS_capget, &own.header, own.sets.data()) == 0 &&
               (own.sets[0].effective & (1U << CAP_SYS_ADMIN)) != 0 &&
               read_file("/proc/self/uid_map").value_or("").contains(" 4294967295");
    }();
    return answer;
}

Sandbox::Sandbox(const SandboxPlan& plan, std::vector<int> kept, const std::function<void()>& body)
    : folder_(plan.folder) {
    auto ends = make_socket_pair();
    const uid_t user = geteuid();
    const gid_t group = getegid();
    pid_ = clone_alone(CLONE_NEWNS | CLONE_NEWPID | (is_real_root() ? 0 : CLONE_NEWUSER));
    require(pid_, "make namespaces");
    if (pid_ == 0) {
        kept.push_back(ends.second.get());
        live_as_child(kept, [&] {
            try {
                set_up(plan, ends.second.get(), user, group);
            } catch (const std::exception& error) {
                send_descriptor(ends.second.get(), has_failed, -1);
                write_all(ends.second.get(), error.what(), "a message");
                return;
            }
            if (!send_descriptor(ends.second.get(), is_ready, -1)) return;
            ends.second.close();
            body();
        });
    }
    ends.second.close();
    try {
        await_set_up(ends.first.get());
    } catch (const Error&) {
        signal_process(pid_, Signal::kill);
        wait_for(pid_);
        throw;
    }
}

void Sandbox::await_set_up(int socket) {
    while (auto notice = receive_descriptor(socket)) {
        switch (notice->first) {
            case user_namespace: user_namespace_ = std::move(notice->second); break;
            case mount_namespace: mount_namespace_ = std::move(notice->second); break;
            case needs_ids:
                for (const char* map : {"uid_map", "gid_map"})
                    write_file(fmt::format("/proc/{}/{}", pid_, map), all_ids);
                send_descriptor(socket, is_ready, -1);
                break;
            case is_ready: return;
            default: throw Error("{}", read_rest(socket));
        }
    }
    throw Error("the sandbox's first process was killed");
}

std::vector<int> Sandbox::descriptors() const {
    return {user_namespace_.get(), mount_namespace_.get()};
}

void Sandbox::with_right_to_mount(const std::function<void()>& work) const {
    Pipe complaints = make_pipe();
    std::vector<int> kept = descriptors();
    kept.push_back(complaints.write.get());
    const auto body = [&] {
        try {
            if (!is_real_root()) require(setns(user_namespace_.get(), CLONE_NEWUSER), "reach the sandbox");
            require(setns(mount_namespace_.get(), CLONE_NEWNS), "reach the sandbox");
            work();
        } catch (const std::exception& error) {
            write_all(complaints.write.get(), error.what(), "a message");
        }
    };
    const Pid child = clone_alone(0);
    require(child, "start a process");
    if (child == 0) live_as_child(kept, body);
    complaints.write.close();
    const std::string complaint = read_rest(complaints.read.get());
    const ExitStatus status = wait_for(child);
    if (!complaint.empty() || !status.ok()) throw Error("{}", complaint.empty() ? status.describe() : complaint);
}

void Sandbox::mount_copy(const Path& source, const Path& path) const {
    const ViewFolders view(folder_);
    with_right_to_mount([&] { mount_copy_at(source, view.inside(path), view.layers); });
}

void Sandbox::mount_beneath(const Path& source, const Path& folder) const {
    with_right_to_mount(
        [&] { mount_overlay(source, folder, folder_ / "beneath", ViewFolders(folder_).inside(folder)); });
}

}  // namespace ciorch::os
