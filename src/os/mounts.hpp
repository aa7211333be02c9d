#pragma once

// All of these throw Error.

#include "ciorch/os/files.hpp"

namespace ciorch::os {

enum class Access : std::uint8_t { read_only, as_it_is };

/// With the mounts inside it.
void bind_mount(const Path& source, const Path& target, Access access);
/// A file system with no source, such as tmpfs.
void mount_new(const char* type, const Path& target, const char* options);
/// Sets MS_SHARED or MS_SLAVE for all mounts from `target` down.
void set_propagation(const Path& target, unsigned long kind);

/// A new folder in `layers` with the owner and mode of `model`, to take the changes to it.
Path make_upper_folder(const Path& layers, const Path& model);
/// `work` is made, and must be in the same mount as `upper`.
void mount_overlay(const Path& lower, const Path& upper, const Path& work, const Path& target);

/// Of this process, sorted, each once.
std::vector<Path> mount_points();

}  // namespace ciorch::os
