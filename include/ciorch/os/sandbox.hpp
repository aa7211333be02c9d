#pragma once

#include <boost/describe/class.hpp>
#include <boost/describe/enum.hpp>

#include "ciorch/os/process.hpp"

namespace ciorch::os {

/// What a sandbox shows at one path. A deeper mount goes over a shallower one, and of two at one path the later.
struct Mount {
    enum class Kind : std::uint8_t {
        /// An empty file or folder in memory, if the host has one there.
        hidden,
        /// An empty folder on disk that all may write to.
        scratch,
        readable,
        writable,
        copy_on_write,
    };
    BOOST_DESCRIBE_NESTED_ENUM(Kind, hidden, scratch, readable, writable, copy_on_write)

    Kind kind;
    /// With no symbolic link in it.
    Path path;
    /// What `readable` and `writable` show; by default the host's `path`.
    Path source;
};
BOOST_DESCRIBE_STRUCT(Mount, (), (kind, path, source))

/// The rest of the host is read-only, or copy-on-write for is_real_root(). /proc and /dev are the sandbox's own.
struct SandboxPlan {
    /// For what the sandbox writes. It is the caller's to remove; a later sandbox with the same one goes on from there.
    Path folder;
    /// For a `folder` whose file system cannot hold an overlay's changes, such as NFS.
    bool keeps_changes_in_memory = false;
    std::vector<Mount> mounts;
    /// Besides /dev/null and its like. Those that the host lacks are left out.
    std::vector<Path> devices;
};

/// Whether this process is root of the whole machine, with the right to mount.
bool is_real_root();

/// A process with mount, process and user namespaces of its own. It is their first process, so all in them ends with
/// it, and it ends with its parent. It has no right over the mounts, and cannot read this process's arguments or
/// environment. All of it throws Error.
class Sandbox {
public:
    /// `body` runs inside as fork_process() would run it.
    Sandbox(const SandboxPlan& plan, std::vector<int> kept, const std::function<void()>& body);

    Pid pid() const { return pid_; }
    /// What a forked copy of this process must keep in order to mount.
    std::vector<int> descriptors() const;

    /// Shows a copy-on-write view of the host's `source` at `path`, a folder that the sandbox has.
    void mount_copy(const Path& source, const Path& path) const;
    /// Shows the files of `source` in the writable `folder`, beneath its own. Only for is_real_root().
    void mount_beneath(const Path& source, const Path& folder) const;

private:
    void await_set_up(int socket);
    void with_right_to_mount(const std::function<void()>& work) const;

    Path folder_;
    Pid pid_ = 0;
    Fd user_namespace_;
    Fd mount_namespace_;
};

}  // namespace ciorch::os
