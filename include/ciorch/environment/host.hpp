#pragma once

#include <optional>
#include <string>

#include "ciorch/base/text.hpp"
#include "ciorch/environment/scratch_files.hpp"
#include "ciorch/os/files.hpp"

namespace ciorch::environment {

/// What all jobs of one agent share.
struct HostSettings {
    /// The only part of the caller's environment that steps see.
    StringMap variables;
    std::string name;
    std::string architecture;
    /// Holds the jobs' folders.
    Path work;
    Path tool_cache;

    static HostSettings of_this_process(Path work, Path tool_cache);
};

struct HostRequest {
    /// The same identity gets the same paths, unless they are in use, since caches and virtual environments hold
    /// absolute paths.
    std::string identity;
    /// The workspace is named after it.
    std::string repository;
    std::optional<Strings> gpu_ids;
    /// Not that of any other living worker of this agent.
    std::size_t slot = 0;
};

/// One job's place on the host: folders of its own, which go with this object, and its base variables.
///
/// Making and removing folders and files is a third of what a short job costs. So those that a job leaves empty pass to
/// the next job of its slot, under that job's names.
class Host {
public:
    Host(const HostSettings& settings, const HostRequest& request);
    Host(const Host&) = delete;
    Host& operator=(const Host&) = delete;
    ~Host();

    const HostSettings& settings() const { return settings_; }
    /// Holds the other two, and the runner's own files.
    const Path& folder() const { return folder_; }
    const Path& workspace() const { return workspace_; }
    const Path& temp() const { return temp_; }
    const StringMap& variables() const { return variables_; }

    ScratchFiles& files() { return files_; }

private:
    void claim_folder(std::string_view identity);
    void sort_out_inherited();
    bool leave_to_next_job() const;

    const HostSettings& settings_;
    Path spare_folder_;
    Path folder_;
    os::Fd claim_;
    Path workspace_;
    Path temp_;
    StringMap variables_;
    ScratchFiles files_;
    /// Of the three folders, when they were handed out.
    std::vector<std::optional<os::Ownership>> ownerships_;
};

/// Removes the folders of jobs whose workers have died.
void remove_stale_work(const Path& work);

}  // namespace ciorch::environment
