#pragma once

#include <cstdint>
#include <string>

#include "ciorch/os/files.hpp"

namespace ciorch::store {

using RunId = std::int64_t;

/// Where ciorch keeps things.
struct Home {
    /// What cannot be made again.
    Path state;
    Path cache;

    /// `$CIORCH_HOME`, or else the XDG folders.
    static Home locate();
    /// Makes both folders, closed to other users and ignored by git unless they hold other things. Throws Error when
    /// those are in the way.
    void create() const;

    Path database() const { return state / "ciorch.db"; }
    Path runs() const { return state / "runs"; }
    Path run(RunId id) const { return runs() / std::to_string(id); }
    Path sources() const { return state / "sources"; }
    Path caches() const { return cache / "caches"; }
    Path actions() const { return cache / "actions"; }
    Path tools() const { return cache / "tools"; }
    Path work() const { return cache / "work"; }
    Path environments() const { return cache / "environments"; }
};

}  // namespace ciorch::store
