#pragma once

// Making the entries of a folder one by one, as unpacking an archive does. Those that make something throw Error.

#include <ctime>

#include "ciorch/os/files.hpp"

namespace ciorch::os {

/// A new file. What is there goes first, unless it is a folder with something in it.
Fd create_in_place_of(const Path& path);
/// In place of what is at `path`. Where `original` is on another file system, it is a copy.
void make_hard_link(const Path& original, const Path& path);
/// In place of the file at `path`.
void make_symbolic_link(const std::string& target, const Path& path);

/// Windows keeps only whether a file's owner may write to it.
void set_permissions(int fd, unsigned permissions);
void set_permissions(const Path& path, unsigned permissions);
void set_modified(int fd, timespec time);
/// Of a symbolic link, it sets the link's own.
void set_modified(const Path& path, timespec time);

}  // namespace ciorch::os
