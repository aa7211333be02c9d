#pragma once

// A built-in action in a process that is started as a program, for a worker that does not fork. It makes its own
// storage and host services, which keep all that they know in files.

#include "ciorch/agent/launcher.hpp"

#include "job_secrets.hpp"

namespace ciorch::agent {

/// What a job reaches its files through. All that it is given must outlive it.
std::unique_ptr<protocol::JobStorage> make_job_storage(const protocol::JobStorageFactory& factory,
                                                       const protocol::Assignment& assignment,
                                                       const JobSecrets& secrets, const Path& job_folder);

/// Where such processes find the values that steps have masked, also after their own start.
Path file_of_added_secrets(const protocol::JobLayout& layout);

/// `call` is from builtin::describe_call(). Throws Error.
os::Pid start_action(const LauncherSettings& settings, const protocol::Assignment& assignment,
                     const protocol::JobLayout& layout, std::string call, os::Outputs outputs);

/// `ciorch inside action`. Returns the exit code.
int run_action(const StorageResolver& resolve);

}  // namespace ciorch::agent
