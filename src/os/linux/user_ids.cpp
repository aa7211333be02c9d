#include "ciorch/os/linux/user_ids.hpp"

#include <csignal>

#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ciorch/os/linux/sandbox.hpp"
#include "ciorch/os/platform.hpp"

#include "call_filters.hpp"
#include "mounts.hpp"
#include "namespaces.hpp"

namespace ciorch::os {
namespace {

/// Neither useradd nor systemd hands out the ids from here on.
constexpr std::uint64_t roots_first_id = 0x70000000;

std::optional<std::uint64_t> first_id_in(const Path& file) {
    const std::string lines = read_file(file).value_or("");
    const passwd* account = lines.empty() ? nullptr : getpwuid(geteuid());
    if (account == nullptr) return std::nullopt;
    for (const auto& line : nonblank_lines(lines)) {
        const Strings fields = split(line, ':');
        const bool is_own = fields[0] == account->pw_name || fields[0] == std::to_string(account->pw_uid);
        if (!is_own || fields.size() != 3 || parse_count(fields[2]).value_or(0) < 65535) continue;
        if (const auto first = parse_count(fields[1])) return *first;
    }
    return std::nullopt;
}

/// A program with the set-user-id bit gains nothing under NoNewPrivileges, or in a namespace with few ids.
bool can_ask_for_ids() {
    const std::string path = environment_variable("PATH");
    const auto program = find_program("newuidmap", path);
    struct stat status{};
    return program && find_program("newgidmap", path) && prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 0 &&
           stat(program->c_str(), &status) == 0 && status.st_uid == 0 &&
           read_file("/proc/self/uid_map").value_or("").contains(" 4294967295");
}

void show_at_roots_folder(const Path& folder) {
    set_propagation("/", MS_SLAVE);
    // Such a bit on the machine's `mount` would make it the caller again, when that is root.
    require(restrict_mounts("/", Restriction::no_set_user_id), "change the mounts of a new namespace");
    mount_new("proc", "/proc", nullptr);
    require(chdir(folder.c_str()), "enter " + folder.native());
    mount_new("tmpfs", Path(roots_folder).parent_path(), "mode=1777");
    make_new_folder(roots_folder);
    bind_mount(".", roots_folder, Access::as_it_is);
    require(chdir("/"), "leave " + folder.native());
}

}  // namespace

std::optional<SubordinateIds> subordinate_ids() {
    static const auto ids = []() -> std::optional<SubordinateIds> {
        if (is_real_root()) return SubordinateIds{roots_first_id, roots_first_id};
        const auto user = first_id_in("/etc/subuid");
        const auto group = first_id_in("/etc/subgid");
        if (!user || !group || !can_ask_for_ids()) return std::nullopt;
        return SubordinateIds{*user, *group};
    }();
    return ids;
}

std::string with_subordinate_ids(const std::function<std::string()>& work) {
    if (is_real_root()) return work();
    const int mapped = namespace_with_all_ids();
    if (mapped < 0) return call_in_child(CLONE_NEWUSER, {}, map_all_ids, work);
    return call_in_child(0, {mapped}, nullptr, [&] {
        require(setns(mapped, CLONE_NEWUSER), "use this user's subordinate ids");
        return work();
    });
}

bool remove_tree_of_any_owner(const Path& path) noexcept {
    try {
        return remove_tree(path) ||
               (subordinate_ids() && with_subordinate_ids([&] { return remove_tree(path) ? "" : "left"; }).empty());
    } catch (const std::exception&) {
        return false;
    }
}

ExitStatus run_as_root(const Command& command, bool has_all_ids, const Path& folder, Outputs outputs) {
    const Identity caller = own_identity();
    const auto work = [&] {
        umask(022);
        if (!has_all_ids) map_one_id({0, 0}, caller);
        show_at_roots_folder(folder);
        // The ids change in a child, since that change would undo this process's end with its parent.
        const ExitStatus status = wait_for(spawn(
            [&]() -> int {
                if (has_all_ids) {
                    require(setgroups(0, nullptr) | setresgid(0, 0, 0) | setresuid(0, 0, 0), "become root");
                } else {
                    fake_changes_of_ids();
                }
                replace_process(command);
            },
            outputs));
        return std::to_string(status.signal == 0 ? status.code : 128 + status.signal);
    };
    const auto prepare_child = has_all_ids ? std::function(map_all_ids) : nullptr;
    return {std::stoi(call_in_child(CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID, {outputs.output, outputs.errors},
                                    prepare_child, work))};
}

void pretend_to_be(unsigned user, unsigned group) {
    const Identity outside = own_identity();
    if (outside.user == user && outside.group == group) return;
    require(unshare(CLONE_NEWUSER), "make a user namespace");
    map_one_id({user, group}, outside);
    fake_changes_of_ids();
}

}  // namespace ciorch::os
