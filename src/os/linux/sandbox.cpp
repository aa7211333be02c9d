#include "ciorch/os/linux/sandbox.hpp"

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>

#include <fcntl.h>
#include <linux/capability.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "ciorch/base/units.hpp"

#include "../descriptor_passing.hpp"
#include "../posix/fork.hpp"
#include "file_view.hpp"
#include "mounts.hpp"
#include "namespaces.hpp"
#include "own_network.hpp"

namespace ciorch::os {
namespace {

constexpr std::string_view all_ids = "0 0 4294967295";

/// From the new process to its parent, while it sets up. The text of a failure follows.
enum Notice : std::uint8_t {
    needs_first_ids,
    user_namespace,
    mount_namespace,
    needs_ids,
    processes,
    network_calls,
    network_ports,
    is_ready,
    has_failed
};

struct Capabilities {
    __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
    std::array<__user_cap_data_struct, 2> sets{};
};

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
void enter_view(const Path& root, bool has_own_network, int parent) {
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
    require(unshare(CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWIPC | (has_own_network ? CLONE_NEWNET : 0)),
            "make a nested user namespace");
}

void ask_parent(int parent, Notice notice, int fd = -1) {
    send_descriptor(parent, notice, fd);
    if (!receive_descriptor(parent)) throw Error("the sandbox's parent is gone");
}

/// No program that this process starts inherits the `kept` ones.
void drop_capabilities(std::uint32_t kept) {
    Capabilities rest;
    rest.sets[0].permitted = rest.sets[0].effective = kept;
    require(syscall(SYS_capset, &rest.header, rest.sets.data()), "drop capabilities");
}

void limit_tasks(rlim_t most) {
    rlimit limit{};
    if (most == 0 || getrlimit(RLIMIT_NPROC, &limit) != 0) return;
    limit = {std::min(limit.rlim_cur, most), std::min(limit.rlim_max, most)};
    setrlimit(RLIMIT_NPROC, &limit);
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

void prepare_for_sandboxes() {
    is_real_root();
    connection_filter();
}

Path SandboxPlan::files() const {
    return ViewFolders(folder).files;
}

Path SandboxPlan::changes() const {
    return layer_of(ViewFolders(folder).layers, "/");
}

std::vector<Path> SandboxPlan::written_folders() const {
    std::vector<Path> folders = filter_items(list_folder(ViewFolders(folder).layers), [](const Path& each) {
        return each.extension() != ".work" && !each.filename().native().starts_with("hidden-");
    });
    folders.push_back(files());
    return folders;
}

/// What the parent finds out for the new process before it clones it.
struct Sandbox::Start {
    void set_up(int parent) const {
        const Identity inside = plan.ids == Ids::own ? caller : Identity{caller_inside, caller_inside};
        const bool has_one_id = plan.ids != Ids::all && !plan.is_privileged();
        if (plan.ids != Ids::own) umask(022);
        if (plan.ids == Ids::all) ask_parent(parent, needs_first_ids);
        if (has_one_id) map_one_id(inside, caller);
        build_view(plan, caller.user == 0);
        forget_arguments_and_environment();
        enter_view(ViewFolders(plan.folder).root, plan.has_own_network, parent);
        if (has_one_id) {
            map_one_id(inside, inside);
        } else {
            ask_parent(parent, needs_ids);
        }
        send_descriptor(parent, processes, Fd(open("/proc", O_RDONLY | O_DIRECTORY | O_CLOEXEC)).get());
        if (network) {
            const NetworkHandles handles = set_up_own_network(*network);
            send_descriptor(parent, network_calls, handles.calls.get());
            ask_parent(parent, network_ports, handles.ports.get());
        }
        if (plan.prepare) plan.prepare();
        limit_tasks(plan.most_tasks);
        // What `sudo` has started must be stopped too.
        if (!plan.is_privileged()) drop_capabilities(has_one_id ? 0 : 1U << CAP_KILL);
        prctl(PR_SET_DUMPABLE, 0);
        prctl(PR_SET_PDEATHSIG, SIGKILL);
    }

    const SandboxPlan& plan;
    Identity caller = own_identity();
    std::optional<NetworkPlan> network =
        plan.has_own_network ? std::optional(NetworkPlan{plan.is_closed_port}) : std::nullopt;
};

Sandbox::Sandbox(const SandboxPlan& plan, std::vector<int> kept, const std::function<void()>& body)
    : folder_(plan.folder), is_privileged_(is_real_root() && plan.is_privileged()) {
    auto ends = make_socket_pair();
    const Start start{plan};
    pid_ = clone_single_threaded(CLONE_NEWNS | CLONE_NEWPID | (is_privileged_ ? 0 : CLONE_NEWUSER));
    require(pid_, "make namespaces");
    if (pid_ == 0) {
        kept.push_back(ends.second.get());
        run_as_child(kept, [&] {
            try {
                start.set_up(ends.second.get());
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
        await_set_up(start, ends.first.get());
    } catch (const Error&) {
        end();
        throw;
    }
}

Sandbox::~Sandbox() {
    try {
        if (router_ != 0) ProcessTree::kill_child(router_);
    } catch (const Error&) {
        return;  // it has been waited for already
    }
}

void Sandbox::end() {
    ProcessTree::kill_child(pid_);
    if (router_ != 0) ProcessTree::kill_child(std::exchange(router_, 0));
}

void Sandbox::await_set_up(const Start& start, int socket) {
    Fd calls;
    while (auto notice = receive_descriptor(socket)) {
        switch (notice->first) {
            case user_namespace: user_namespace_ = std::move(notice->second); continue;
            case mount_namespace: mount_namespace_ = std::move(notice->second); continue;
            case processes: processes_ = std::move(notice->second); continue;
            case network_calls: calls = std::move(notice->second); continue;
            case needs_first_ids: map_all_ids(pid_); break;
            case needs_ids:
                if (is_privileged_) {
                    for (const char* map : {"uid_map", "gid_map"})
                        write_file(fmt::format("/proc/{}/{}", pid_, map), all_ids);
                } else {
                    with_right_to_mount([&] { map_all_ids_again(pid_); });
                }
                break;
            case network_ports:
                if (start.plan.is_trial) check_reach_into(pid_);
                send_descriptor(socket, is_ready, -1);
                start_router(start, std::exchange(calls, {}), std::move(notice->second));
                continue;
            case is_ready: return;
            default: throw Error("{}", read_rest(socket));
        }
        send_descriptor(socket, is_ready, -1);
    }
    throw Error("the sandbox's first process was killed");
}

void Sandbox::start_router(const Start& start, Fd calls, Fd ports) {
    router_ = clone_single_threaded(0);
    require(router_, "start a process");
    if (router_ != 0) return;
    run_as_child({calls.get(), ports.get(), user_namespace_.get()}, [&] {
        detach_from_terminal();
        join_user_namespace();
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        serve_own_network({std::move(calls), std::move(ports)}, *start.network);
    });
}

std::size_t Sandbox::count_processes() const {
    const Strings names = list_names(fmt::format("/proc/self/fd/{}", processes_.get()));
    return std::ranges::count_if(names, [](const std::string& name) { return name[0] >= '1' && name[0] <= '9'; });
}

std::vector<int> Sandbox::descriptors() const {
    return {user_namespace_.get(), mount_namespace_.get()};
}

void Sandbox::join_user_namespace() const {
    if (!is_privileged_) require(setns(user_namespace_.get(), CLONE_NEWUSER), "reach the sandbox");
}

void Sandbox::with_right_to_mount(const std::function<void()>& work) const {
    call_in_child(0, descriptors(), nullptr, [&] {
        join_user_namespace();
        require(setns(mount_namespace_.get(), CLONE_NEWNS), "reach the sandbox");
        work();
        return "";
    });
}

void Sandbox::mount_copy(const Path& source, const Path& path) const {
    const ViewFolders view(folder_);
    with_right_to_mount(
        [&] { mount_copy_at({source}, resolve_in(view.root, path), layer_of(view.layers, path), is_privileged_); });
}

void Sandbox::mount_beneath(const Path& source, const Path& upper, const Path& path) const {
    with_right_to_mount([&] {
        mount_overlay({source}, upper, folder_ / "beneath", ViewFolders(folder_).inside(path), is_privileged_);
    });
}

}  // namespace ciorch::os
