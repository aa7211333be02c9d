#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "ciorch/git/snapshot.hpp"

// Carries a snapshot, with its history and submodules, to another machine as one file. All of it throws Error.
namespace ciorch::git {

/// Holds the snapshots that this machine has received. Any number of processes may use it at once.
struct Inbox {
    /// As for Snapshot::take(), so that Snapshot::remove_others() cleans up.
    Path parent;
    /// Transfers with one name share their objects.
    std::string name;
    /// A further folder of objects to build on, such as Repository::objects(); may be empty.
    Path borrowed;
};

/// Commits that the inbox has with all their history, newest first, and at most 1,000. Within that number, the ids
/// of the large files that transfers brought follow, so that send_snapshot() leaves those out too.
Strings known_commits(const Inbox& inbox);
/// Writes the snapshot at the position of `file`, without what the `known` commits hold. Unknown ids are ignored.
void send_snapshot(const Snapshot& snapshot, const Strings& known, int file);
/// Commits that whoever has received the whole of the snapshot has with all their history.
Strings commits_in_transfer(const Snapshot& snapshot);

enum class Sender : std::uint8_t {
    /// Its URLs and its right to push are kept.
    trusted,
    /// The URLs that it sends are ignored, so that it cannot name a path on this machine. The URL is `remote_url`, and
    /// checkouts cannot push.
    untrusted,
};

/// Reads `file` from its start, and checks that the snapshot is whole. An incomplete one leaves no files.
Snapshot receive_snapshot(const Inbox& inbox, int file, Sender sender, const std::string& remote_url = {});

}  // namespace ciorch::git
