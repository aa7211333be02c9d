#pragma once

#include <array>

#include "ciorch/environment/scratch_files.hpp"
#include "ciorch/environment/settings.hpp"

namespace ciorch::environment {

struct JobFolderRequest {
    /// The same identity gets the same paths, unless they are in use, since caches and virtual environments hold
    /// absolute paths.
    std::string identity;
    /// The workspace is named after it.
    std::string repository;
};

/// Where a job's emptied folder waits for the next job of its slot. A process that takes that job too keeps the folder
/// locked, and so knows what is in it.
class SpareFolder {
public:
    /// `slot` is not that of any other living supervisor of this agent.
    SpareFolder(const Folders& folders, std::size_t slot) : path_(folders.work / fmt::format(".spare-{}", slot)) {}

    /// The descriptor of the lock, or -1.
    int fd() const { return claim_.get(); }

private:
    friend class JobFolder;

    /// Of the folder itself, the workspace and the temporary folder.
    using Ownerships = std::array<std::optional<os::Ownership>, 3>;

    Path path_;
    os::Fd claim_;
    Strings names_;
    Ownerships ownerships_;
    Duration left_at_{};
};

/// The supervisor's files, beside a job's folder and out of the job's reach. It is made on first use. Its records tell
/// how to clean up after a crash.
struct SupervisorFolder {
    static constexpr std::string_view extension = ".keeper";

    explicit SupervisorFolder(const Path& job_folder) : root(job_folder.native() + std::string(extension)) {}

    /// The job may read this one.
    Path inbox() const { return root / "inbox"; }
    Path sandbox() const { return root / "sandbox"; }
    /// What a sandbox or container has in place of the folder of cached conda environments.
    Path conda_views() const { return root / "views"; }
    Path conda_record() const { return root / "conda"; }
    Path container_record() const { return root / "containers"; }
    /// Exists once a container action has had a process killed for its memory.
    Path memory_kill_mark() const { return root / "out-of-memory"; }
    /// For ReadLog, and for JobContainers::image_ids().
    Path reads() const { return root / "reads"; }
    Path images() const { return root / "images"; }
    /// The files before each step, of a job that may be resumed.
    Path steps() const { return root / "steps"; }
    Path cgroup_record() const { return root / "cgroup"; }

    Path root;
};

/// Where the machine has a path of the job's folder, with no link in it. The job can put links in its folder, which the
/// supervisor or an engine would follow. Throws Error when it is missing or leads out.
Path checked_path(const protocol::JobLayout& layout, const Path& path);

/// One job's folders on the host, which go with this object.
///
/// Making and removing folders and files is a third of what a short job costs. So those that a job leaves empty pass to
/// the next job of its slot, under that job's names.
class JobFolder {
public:
    JobFolder(const HostSettings& settings, const JobFolderRequest& request, SpareFolder& spare);
    JobFolder(const JobFolder&) = delete;
    JobFolder& operator=(const JobFolder&) = delete;
    ~JobFolder();

    /// For a job that runs directly on the host.
    const protocol::JobLayout& layout() const { return layout_; }
    ScratchFiles& files() { return files_; }

private:
    bool claim_folder(std::string_view identity);
    void fill_folder();
    SpareFolder::Ownerships ownerships() const;
    bool leave_to_next_job();

    const Folders& folders_;
    SpareFolder& spare_;
    protocol::JobLayout layout_;
    os::Fd claim_;
    ScratchFiles files_;
    /// When the folders were handed out.
    SpareFolder::Ownerships ownerships_;
};

}  // namespace ciorch::environment
