#pragma once

#include <vector>

#include "ciorch/protocol/supplies.hpp"
#include "ciorch/store/home.hpp"

namespace ciorch::store {

/// One run's artifacts, which any number of processes may use at once. All of it throws Error.
class Artifacts {
public:
    /// GitHub's default.
    static constexpr int retention_days = 90;

    Artifacts(const Home& home, RunId run) : folder_(home.run(run) / "artifacts"), run_(run) {}

    /// Those that have not expired, oldest first.
    std::vector<protocol::Artifact> list() const;
    os::Fd open(std::uint64_t id) const;
    /// Fills in the id, size, digest and times. The cell's artifacts may not come to more than `cap` bytes.
    protocol::Artifact add(protocol::Artifact artifact, int file, protocol::IfNameTaken policy,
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
    std::uint64_t remove_expired(Timestamp now = timestamp_now()) const;

private:
    Path file_of(std::uint64_t id, const char* extension) const;
    void erase(std::uint64_t id) const;
    void put(const protocol::Artifact& artifact, int file) const;

    Path folder_;
    RunId run_;
};

}  // namespace ciorch::store
