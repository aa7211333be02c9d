#pragma once

#include "ciorch/builtin/actions.hpp"

namespace ciorch::builtin {

/// Puts the step's variables for `${NAME}` and `$NAME` in channels and URLs, and makes local channels and packages
/// absolute `file:` URLs. A relative one starts at the first of `folders` that has it. Throws Error.
protocol::CondaSpec with_locations_resolved(const Invocation& call, const protocol::CondaSpec& spec,
                                            const std::vector<Path>& folders);

/// The supervisor reads nothing for a job outside the job's folder. This copies the local channels and packages into
/// `staging`, a folder there, each as `NUMBER/SUBDIR/FILE`, and names the copies instead. Throws Error.
protocol::CondaSpec with_local_files_copied(const protocol::CondaSpec& spec, const Path& staging);

}  // namespace ciorch::builtin
