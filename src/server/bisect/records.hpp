#pragma once

// What the registry holds of bisections. The member names are the stored format.

#include "ciorch/coordinator/bisect.hpp"

#include "../registry_records.hpp"

namespace ciorch::server {

struct TrialRecord {
    std::string sha;
    /// These two are as in coordinator::Trial.
    store::RunId run = 0;
    std::string problem;
};
BOOST_DESCRIBE_STRUCT(TrialRecord, (), (sha, run, problem))

/// The latest search for one cell of one run.
struct BisectionRecord {
    static constexpr std::string_view kind = "bisection";
    enum class Status : std::uint8_t { running, completed, failed, cancelled };
    BOOST_DESCRIBE_NESTED_ENUM(Status, running, completed, failed, cancelled)

    /// Tells it from an earlier search for the same cell.
    std::string id;
    std::string repository;
    store::RunId run = 0;
    /// Its key, which is the same for all its shards.
    std::string cell;
    std::string actor;
    Status status = Status::running;
    /// Why it has failed or was cancelled.
    std::string reason;
    coordinator::Bisection search;
    /// In the order of their starts. Only the last may be running.
    std::vector<TrialRecord> trials;
    /// These two are for each trial, as in coordinator::RunRequest. They are emptied when the search ends.
    StringMap env;
    std::string sealed;

    static std::string key_of(std::string_view repository, store::RunId run, const std::string& cell) {
        return key_in(repository, {std::to_string(run), cell});
    }
    std::string key() const { return key_of(repository, run, cell); }
};
BOOST_DESCRIBE_STRUCT(BisectionRecord, (),
                      (id, repository, run, cell, actor, status, reason, search, trials, env, sealed))

}  // namespace ciorch::server
