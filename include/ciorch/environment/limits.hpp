#pragma once

#include "ciorch/environment/settings.hpp"
#include "ciorch/os/linux/sandbox.hpp"

namespace ciorch::environment {

std::uint64_t process_limit(const protocol::EnvironmentOptions& options);

/// Whether the disk of `path` has less room than ciorch leaves free, for its own records and for other programs.
bool is_disk_low(const Path& path);

/// What the files in these folders take on the disk, whoever of this user's ids owns them. Throws Error.
std::uint64_t space_of(const std::vector<Path>& folders, bool has_all_ids);

/// Holds a sandbox to the machine's limits on disk and processes.
class SandboxLimits {
public:
    /// How often excess() is to be asked.
    static constexpr Duration interval{100};

    /// `folders` hold all that the job writes. The options and the sandbox must outlive it.
    SandboxLimits(const protocol::EnvironmentOptions& options, const os::Sandbox& sandbox, std::vector<Path> folders,
                  bool has_all_ids);

    /// Why the job must fail, if it must. Its files are measured only now and then, unless it `has_ended`.
    std::optional<std::string> excess(bool has_ended = false);

private:
    const protocol::EnvironmentOptions& options_;
    const os::Sandbox& sandbox_;
    std::vector<Path> folders_;
    bool has_all_ids_;
    Duration next_measure_{};
};

}  // namespace ciorch::environment
