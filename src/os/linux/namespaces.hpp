#pragma once

// What the kinds of namespaces share. All of it throws Error.

#include "ciorch/os/linux/user_ids.hpp"
#include "ciorch/os/platform.hpp"

namespace ciorch::os {

/// For the result of a system call. `what` follows "cannot".
void require(long result, std::string_view what);
std::string read_rest(int fd);

/// Like fork(), but no library can add a thread to the child, as TSan does. With a thread it could not change
/// namespaces.
Pid clone_single_threaded(long namespaces);
/// Runs `work` in a child of clone_single_threaded() that keeps `kept`, and returns what it returns or throws what it
/// throws. The child starts to work once `prepare_child` has returned.
std::string call_in_child(long namespaces, std::vector<int> kept, const std::function<void(Pid)>& prepare_child,
                          const std::function<std::string()>& work);

/// For a process that has just made a user namespace, and was `outside` before.
void map_one_id(Identity inside, Identity outside);
/// For a child in a new user namespace: this user becomes caller_inside, and the subordinate ids all others.
void map_all_ids(Pid child);
/// One that this very process has mapped so, which is quicker to join than to map another; -1 for none.
int namespace_with_all_ids();
/// For a user namespace inside such a one, from within that: all ids keep their numbers.
void map_all_ids_again(Pid process);

}  // namespace ciorch::os
