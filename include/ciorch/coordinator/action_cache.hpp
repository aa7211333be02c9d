#pragma once

#include <optional>
#include <string>

#include "ciorch/git/git.hpp"
#include "ciorch/protocol/job_storage.hpp"

namespace ciorch::coordinator {

struct FetchLimits {
    /// For another user of the same repository, which may be in the middle of a large transfer.
    Duration lock = std::chrono::minutes(30);
    Duration stall = git::default_stall_limit;
};

/// Caches the files of one remote repository of actions or workflows, at the commits that have been asked for. All runs
/// share the files, but a run gets them only if the remote has accepted its token, or needs none. It throws Error when
/// the remote refuses or lacks what is asked for, and TemporaryError when it cannot be reached or a limit is passed.
class ActionCache {
public:
    /// Locks the repository's folder for as long as it lives. `token` may be empty.
    ActionCache(const Path& root, std::string_view base_url, const std::string& repository, std::string token,
                FetchLimits limits = {});

    /// Asks the remote where a branch or tag points now. If the remote does not answer, the last known commit is used.
    protocol::Fetched fetch(const std::string& ref) const;
    /// Whether fetch() can succeed without the remote.
    bool has(const std::string& ref) const;

private:
    /// Holds the last known commit of a branch or tag.
    Path ref_file(const std::string& ref) const;
    /// Exists once the remote has accepted the token. Its time is that of the last check.
    Path access_file(const std::string& token) const;
    bool has_recent_access() const;
    void record_access() const;
    /// Calls the remote, unless it was found unreachable while this object waited for the lock. Otherwise each waiting
    /// job would sit through the stall limit in turn.
    template <class Call>
    auto unless_unreachable(const Call& call) const;
    /// Fails when the remote cannot be reached and has() holds for `wanted`. Throws for any other failure.
    Result<std::optional<git::RemoteRef>> ask_remote(const std::string& ref, const std::string& wanted) const;
    Path unpack(const std::string& commit) const;

    std::string url_;
    std::string token_;
    Path folder_;
    Duration stall_limit_;
    Timestamp created_at_ = timestamp_now();
    os::Fd lock_;
};

}  // namespace ciorch::coordinator
