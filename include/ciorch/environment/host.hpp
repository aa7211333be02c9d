#pragma once

#include <optional>
#include <string>

#include "ciorch/base/text.hpp"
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

/// One job's place on the host: folders of its own, which go with this object, and its base variables.
class Host {
public:
    /// The same `identity` gets the same paths, unless they are in use, since caches and virtual environments hold
    /// absolute paths. The workspace is named after `repository`.
    Host(const HostSettings& settings, std::string_view identity, const std::string& repository,
         const std::optional<Strings>& gpu_ids);
    Host(const Host&) = delete;
    Host& operator=(const Host&) = delete;
    ~Host() { os::remove_tree(folder_); }

    const HostSettings& settings() const { return settings_; }
    /// Holds the other two, and the runner's own files.
    const Path& folder() const { return folder_; }
    const Path& workspace() const { return workspace_; }
    const Path& temp() const { return temp_; }
    const StringMap& variables() const { return variables_; }

private:
    void claim_folder(std::string_view identity);

    const HostSettings& settings_;
    Path folder_;
    os::Fd claim_;
    Path workspace_;
    Path temp_;
    StringMap variables_;
};

/// Removes the folders of jobs whose workers have died.
void remove_stale_work(const Path& work);

}  // namespace ciorch::environment
