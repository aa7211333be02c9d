#pragma once

// User namespaces in which this user is one user among others. All of it throws Error.

#include "ciorch/os/process.hpp"

namespace ciorch::os {

/// The user and group that the caller is in such a namespace.
constexpr unsigned caller_inside = 1001;

/// The first of the machine's ids that stand for the namespace's other users and groups.
struct SubordinateIds {
    std::uint64_t first_user = 0;
    std::uint64_t first_group = 0;
};

/// Empty when this user has none, or lacks the programs that hand them out. Root always has some.
std::optional<SubordinateIds> subordinate_ids();

/// Runs `work` in a copy of this process that may do anything to the files of the subordinate ids, and returns what it
/// returns.
std::string with_subordinate_ids(const std::function<std::string()>& work);
/// As remove_tree(), for a tree that may hold files of the subordinate ids.
bool remove_tree_of_any_owner(const Path& path) noexcept;

/// Where run_as_root() shows its folder, since root may be unable to reach the real path.
constexpr std::string_view roots_folder = "/dev/shm/folder";
/// Runs the command as root of new user, mount and process namespaces, which end with this process. Without
/// `has_all_ids`, root is this user, and changes of ids and owners only seem to work.
ExitStatus run_as_root(const Command& command, bool has_all_ids, const Path& folder, Outputs outputs);

/// Makes this process, which has one id and one thread, seem to be that user. So do all files of its id. Changes of
/// ids and owners then only seem to work.
void pretend_to_be(unsigned user, unsigned group);

}  // namespace ciorch::os
