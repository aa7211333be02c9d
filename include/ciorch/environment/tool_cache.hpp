#pragma once

#include "ciorch/environment/bases.hpp"
#include "ciorch/protocol/messages.hpp"

namespace ciorch::environment {

/// What the jobs of one repository have put in the tool cache of one base: folders `TOOL/VERSION/ARCH`, each with a
/// file `ARCH.complete`, as GitHub's toolkit writes them. An entry never changes. All of it throws Error.
class ToolCache {
public:
    ToolCache(const Folders& folders, const Base& base, const protocol::Assignment& assignment);

    /// Holds them under base_tool_cache, as a layer beneath the base's. A mount could not be removed, as workflows do
    /// to make room.
    const Path& layer() const { return folder_; }
    /// It stays while the descriptor is open.
    os::Fd hold() const;
    /// Moves `files` in as `entry`, unless that is there already.
    void add(const Path& entry, const Path& files) const;

    /// Those in a tool cache that are complete.
    static std::vector<Path> entries_in(const Path& folder);
    static void remove_idle(const Folders& folders, Timestamp since);

private:
    Path folder_;
};

}  // namespace ciorch::environment
