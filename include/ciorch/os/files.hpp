#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <string_view>

#include "ciorch/base/error.hpp"
#include "ciorch/os/fd.hpp"
#include "ciorch/os/file_lock.hpp"
#include "ciorch/os/paths.hpp"

// Those that return no Result throw Error, naming the path.
namespace ciorch::os {

Result<Fd> open_to_read(const Path& path);
/// Empties a file that exists.
Fd create_file(const Path& path);

/// At most the first `limit` bytes.
Result<std::string> read_file(const Path& path, std::size_t limit = std::numeric_limits<std::size_t>::max());
/// Hands over what `fd` holds, piece by piece, until its end.
void read_pieces(int fd, const std::function<void(std::string_view)>& consume);
void write_file(const Path& path, std::string_view bytes);
void append_to_file(const Path& path, std::string_view bytes);

/// Readers see the old content or the new, never a part.
void replace_file(const Path& path, std::string_view bytes);

/// A file with no name, in the file system of `folder`, which goes when it is closed unless it has been published.
Fd make_unnamed_file(const Path& folder);
/// Gives the whole of an unnamed file a name in one step. False when the name is taken.
bool publish_file(int fd, const Path& path);
/// Appends the whole of the file `from`, wherever its position is.
void copy_content(int from, int to, std::string_view what);
void rewind(int fd);
void seek(int fd, std::uint64_t offset);
void flush_to_disk(int fd, std::string_view what);
std::uint64_t size_of(int fd);
/// 0 for a file that does not exist.
Timestamp modified_at(const Path& path);
void touch(const Path& path);
void set_modified_at(const Path& path, Timestamp time);

/// 0 for a file that does not exist.
std::uint64_t size_of(const Path& path);
/// These two follow symbolic links, and are false where the path cannot be reached.
bool exists(const Path& path);
bool is_folder(const Path& path);
/// Empty unless it is a regular file with one name, which this user owns and may read and write.
std::optional<std::uint64_t> plain_file_size(const std::string& path);

struct Ownership {
    unsigned mode;
    unsigned user;
    unsigned group;
    /// Access control lists are among them.
    bool has_attributes;

    bool operator==(const Ownership&) const = default;
};
/// Follows no symbolic link.
std::optional<Ownership> ownership_of(const Path& path);
/// Sets the owner, the group and the mode, as far as this process may.
void set_ownership(const Path& path, const Ownership& ownership);
/// False when `to` is taken, or `from` is gone, or the file system cannot promise to replace nothing.
bool rename_to_new(const Path& from, const Path& to);
/// On Windows it waits some seconds for a program that has a file of it open, as virus scanners do.
void move_path(const Path& from, const Path& to);
/// Closes a folder to other users, but for the machine's administrators. False when it is not this user's.
bool make_private(const Path& folder);
/// Of any kind, pipes and terminals too.
bool is_same_file(int fd, const Path& path);
bool is_same_file(int first, int second);
bool is_regular_file(int fd);
/// Where an open file is now, with no symbolic link in the path.
Path real_path_of(int fd);
/// Sorted by name; empty for a folder that cannot be read.
std::vector<Path> list_folder(const Path& folder);
/// The same as bare names, in any order.
std::vector<std::string> list_names(const Path& folder);
std::vector<std::string> list_names(int open_folder);

void make_folders(const Path& path);
/// False when the path is taken.
bool make_new_folder(const Path& path);
/// A new folder in `parent` that only its owner can enter.
Path make_unique_folder(const Path& parent, std::string_view prefix);
/// Removes read-only folders too, and follows no symbolic link. Returns whether all of it went.
bool remove_tree(const Path& path) noexcept;

/// Whether `path` is `folder` or lies in it, going by their spelling.
bool is_within(const Path& path, const Path& folder);

/// A folder that is removed with this object.
class TemporaryFolder {
public:
    TemporaryFolder(const Path& parent, std::string_view prefix) : path_(make_unique_folder(parent, prefix)) {}
    TemporaryFolder(const TemporaryFolder&) = delete;
    TemporaryFolder& operator=(const TemporaryFolder&) = delete;
    ~TemporaryFolder() { remove_tree(path_); }

    const Path& path() const { return path_; }

private:
    Path path_;
};

}  // namespace ciorch::os
