#pragma once

#include <utility>
#include <vector>

#include "ciorch/protocol/environments.hpp"

namespace ciorch::environment {

/// Holds a copy of the event's payload for container actions, which may write there too.
Path workflow_folder(const protocol::JobLayout& layout);
/// The job's folders that a container action finds where GitHub has them, each with that path. An inner folder comes
/// before the one that holds it.
std::vector<std::pair<Path, Path>> container_action_mounts(const protocol::JobLayout& layout);

}  // namespace ciorch::environment
