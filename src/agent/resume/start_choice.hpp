#pragma once

#include "job_history.hpp"
#include "source_edits.hpp"

namespace ciorch::agent {

/// What the job is like today.
struct ResumeFacts {
    const protocol::Assignment& assignment;
    const StringMap& setup_inputs;
    SourceEdits& edits;
    /// Names what would be answered differently of StepRecord::reads.
    std::function<Strings(const StringMap&)> changed_reads;
    /// The fingerprints of the artifacts that the earlier run still has.
    Strings artifacts;
};

struct StartChoice {
    /// Unset for the beginning.
    std::optional<std::size_t> step;
    /// Why it is not later; empty when that step has failed, is the last, or was asked for.
    std::string reason;
    /// Whether that step may have the object files that it has compiled before.
    bool keeps_objects = false;
    /// Whether `--from` names none of the job's steps.
    bool lacks_asked_step = false;
    /// The steps that `--from` passes over, each with why it should run again.
    std::map<std::size_t, std::string> overruled;
};

/// The latest step that a job can go on from, and come to the verdict of a whole run. Throws Error.
StartChoice choose_start(const JobHistory& history, const ResumeFacts& today);

}  // namespace ciorch::agent
