#pragma once

// The member names are the stored format.

#include <optional>
#include <string>
#include <vector>

#include "ciorch/protocol/messages.hpp"
#include "ciorch/store/home.hpp"

namespace ciorch::store {

struct RunRecord {
    RunId id = 0;
    /// The root of the working tree, and the workflow's path from there.
    std::string directory;
    std::string path;
    std::string workflow;
    /// From `run-name`.
    std::string title;
    std::string event;
    std::string ref;
    std::string sha;
    /// The run that this one repeats, or its own id: `github.run_id`.
    RunId first_id = 0;
    std::int64_t number = 0;
    int attempt = 1;

    Status status = Status::queued;
    std::optional<Conclusion> conclusion;
    std::string reason;
    Timestamp started_at = 0;
    Timestamp finished_at = 0;
    /// From `owner/repo@ref` to the commit that it meant.
    StringMap actions;
};
BOOST_DESCRIBE_STRUCT(RunRecord, (),
                      (id, directory, path, workflow, title, event, ref, sha, first_id, number, attempt, status,
                       conclusion, reason, started_at, finished_at, actions))

struct CellRecord {
    /// From 0 within the run; names its log.
    std::size_t serial = 0;
    /// Of its job, behind those of the jobs that called its workflow.
    std::string id;
    std::string cell;
    std::string name;
    expr::Value matrix;
    std::string platform;
    int attempt = 1;
    bool continue_on_error = false;

    Status status = Status::queued;
    std::optional<Conclusion> conclusion;
    std::string reason;
    Timestamp started_at = 0;
    Timestamp finished_at = 0;
    std::vector<protocol::StepReport> steps;
    std::vector<protocol::Annotation> annotations;
    StringMap outputs;
    /// As in protocol::JobResult.
    StringMap environments;

    /// Steps that are still running end as cancelled.
    void complete(Conclusion result, std::string why, Timestamp now);
};
BOOST_DESCRIBE_STRUCT(CellRecord, (),
                      (serial, id, cell, name, matrix, platform, attempt, continue_on_error, status, conclusion, reason,
                       started_at, finished_at, steps, annotations, outputs, environments))

}  // namespace ciorch::store
