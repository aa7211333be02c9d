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
    Path tool_cache;

    static HostSettings of_this_process(Path tool_cache);
};

/// One job's place on the host: folders of its own, which go with this object, and its base variables.
class Host {
public:
    /// `folder` must not exist.
    Host(const HostSettings& settings, Path folder);
    Host(const Host&) = delete;
    Host& operator=(const Host&) = delete;
    ~Host() { os::remove_tree(folder_); }

    /// Call once, when the job is known. The workspace is named after `repository`.
    void assign(const std::string& repository, const std::optional<Strings>& gpu_ids);

    const HostSettings& settings() const { return settings_; }
    /// Holds the other two, and the runner's own files.
    const Path& folder() const { return folder_; }
    const Path& workspace() const { return workspace_; }
    const Path& temp() const { return temp_; }
    const StringMap& variables() const { return variables_; }

private:
    const HostSettings& settings_;
    Path folder_;
    Path workspace_;
    Path temp_;
    StringMap variables_;
};

}  // namespace ciorch::environment
