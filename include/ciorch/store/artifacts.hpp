#pragma once

#include <set>
#include <vector>

#include "ciorch/base/clock.hpp"
#include "ciorch/protocol/job_storage.hpp"
#include "ciorch/store/bucket_access.hpp"

namespace ciorch::store {

/// One run's artifacts, which any number of processes may use at once. All of it throws Error.
class Artifacts {
public:
    /// GitHub's default.
    static constexpr int retention_days = 90;

    Artifacts(BlobStore& blobs, const Clock& clock, RunId run)
        : blobs_(blobs), clock_(clock), prefix_(run_key(run) + "/artifacts"), run_(run) {}

    /// Those that have not expired, oldest first.
    std::vector<protocol::Artifact> list() const;
    /// The same, in a time that does not grow with the others.
    std::vector<protocol::Artifact> named(const std::string& name) const;
    std::vector<protocol::Artifact> of_cell(const std::string& cell) const;
    std::optional<protocol::Artifact> find(std::uint64_t id) const;
    os::Fd open(std::uint64_t id) const;
    /// These two are as those of BlobStore and BucketAccess.
    BlobStore::Draft share(std::uint64_t id) const;
    std::optional<net::RemoteObject> locate(std::uint64_t id, const std::string& disposition = {}) const;
    /// Fills in the id, size, digest and times. The cell's artifacts may not come to more than `cap` bytes.
    protocol::Artifact add(protocol::Artifact artifact, int file, protocol::IfNameTaken policy,
                           std::uint64_t cap) const;
    /// The same for one that has its digest.
    protocol::Artifact add(protocol::Artifact artifact, const BlobStore::Draft& draft, protocol::IfNameTaken policy,
                           std::uint64_t cap) const;
    /// What a cell removes or replaces of another's is set aside until settle().
    void remove(std::uint64_t id, const std::string& cell) const;
    /// Undoes all that a cell has added, replaced and removed. With a `suffix` for their names, those that it added
    /// stay as superseded.
    void withdraw(const std::string& cell, const std::string& suffix = {}) const;
    void settle() const;
    /// Takes over what `cell` uploaded in an earlier attempt.
    void inherit(const Artifacts& earlier, const std::string& cell) const;
    /// Returns the bytes freed.
    std::uint64_t remove_expired(Timestamp now) const;

private:
    std::string key_of(std::uint64_t id, const char* extension) const;
    std::set<std::uint64_t> ids_with(std::string_view extension) const;
    /// With the artifacts that may have that tag. It has all for a run that has no index.
    std::set<std::uint64_t> ids_tagged(const std::string& tag) const;
    /// With the lock.
    void tag(std::uint64_t id, const Strings& tags) const;
    std::vector<protocol::Artifact> read_all(const std::set<std::uint64_t>& ids) const;
    void erase(std::uint64_t id) const;
    void put(const protocol::Artifact& artifact, const BlobStore::Draft& draft) const;
    void set_aside(std::uint64_t id, const std::string& cell) const;

    BlobStore& blobs_;
    const Clock& clock_;
    std::string prefix_;
    RunId run_;
};

}  // namespace ciorch::store
