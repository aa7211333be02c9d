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

    /// Its presence says that the state folder is ciorch's.
    Path mark() const { return state / ".ciorch-home"; }
    Path database() const { return state / "ciorch.db"; }
    Path runs() const { return state / "runs"; }
    Path run(RunId id) const { return runs() / std::to_string(id); }
    Path sources() const { return state / "sources"; }
    /// The sources of runs as blobs, which come from a bucket.
    Path transfers() const { return state / "transfers"; }
    Path catalogue() const { return state / "catalogue.db"; }
    /// A server's own: its registry, key and socket.
    Path server() const { return state / "server"; }
    Path logins() const { return state / "logins"; }
    Path registry() const { return server() / "registry.db"; }
    Path secret_key() const { return server() / "secret.key"; }
    Path backup_drafts() const { return server() / "backups"; }
    /// Whoever can connect to it is an administrator.
    Path socket() const { return server() / "socket"; }
    Path mirrors() const { return state / "mirrors"; }
    /// What an agent was sent of sources and actions.
    Path received() const { return cache / "received"; }
    Path caches() const { return cache / "caches"; }
    Path actions() const { return cache / "actions"; }
    Path tools() const { return cache / "tools"; }
    Path bases() const { return cache / "bases"; }
    Path work() const { return cache / "work"; }
    Path environments() const { return cache / "environments"; }
};

}  // namespace ciorch::store
