#pragma once

// All of these throw Error.

#include "ciorch/os/files.hpp"

namespace ciorch::os {

enum class Access : std::uint8_t { read_only, as_it_is };

/// The values are the kernel's MOUNT_ATTR_RDONLY and MOUNT_ATTR_NOSUID.
enum class Restriction : std::uint8_t { read_only = 1, no_set_user_id = 2 };

/// For all mounts from `target` down. Returns 0, or else sets `errno`.
int restrict_mounts(const Path& target, Restriction restriction);
/// With the mounts inside it.
void bind_mount(const Path& source, const Path& target, Access access);
/// A file system with no source, such as tmpfs.
void mount_new(const char* type, const Path& target, const char* options);
/// Sets MS_SHARED or MS_SLAVE for all mounts from `target` down.
void set_propagation(const Path& target, unsigned long kind);

/// The folder in `layers` for what is written at `target`: the same each time.
Path layer_of(const Path& layers, const Path& target);
/// As far as this process may. The owner keeps all rights.
void copy_owner_and_mode(const Path& model, const Path& folder);
/// The first of `lower` is on top. `work` is made anew, and must be in the same mount as `upper`. `is_privileged` is as
/// in SandboxPlan.
void mount_overlay(const std::vector<Path>& lower, const Path& upper, const Path& work, const Path& target,
                   bool is_privileged);
/// The same, but it makes `upper` unless that exists.
void mount_copy_at(const std::vector<Path>& lower, const Path& target, const Path& upper, bool is_privileged);

/// Of this process, sorted, each once.
std::vector<Path> mount_points();

}  // namespace ciorch::os
