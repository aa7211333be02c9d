#pragma once

#include <memory>
#include <string>

#include "artifact_subjects.hpp"
#include "node.hpp"
#include "task.hpp"
#include "variables.hpp"

namespace ciorch::runner {

/// The names that a list of steps sees: those of the job, or those of one use of a composite action.
struct Frame {
    std::shared_ptr<expr::Object> steps = std::make_shared<expr::Object>();
    /// Null for the job, whose own `inputs` then show.
    expr::Value inputs;
    /// The `env` of the steps that called the action, which goes over what GITHUB_ENV sets.
    workflow::Pairs env;
};

struct QueuedPost {
    Task* task;
    Frame frame;
};

/// What a job needs for running actions.
struct ActionRuntime {
    TaskLoader loader;
    NodeFinder nodes;
    ArtifactSubjects subjects;
    /// In the order of queueing; they run in reverse.
    std::vector<QueuedPost> posts;
};

/// Where a step runs.
struct Place {
    Job& job;
    ActionRuntime& actions;
    Frame frame;
    Variables& variables;
    /// Of the job, or of the step that called the composite action.
    Watch& watch;
    /// Whether an earlier step of the same list has failed.
    const bool& has_failed;
    std::shared_ptr<StepLog> log;
    std::shared_ptr<std::string> summary = std::make_shared<std::string>();

    /// `github` and `env` go in place of the job's own. The scope must not outlive the place.
    expr::Scope scope(expr::Object github, expr::Object env) const;
    /// For what belongs to no step.
    expr::Scope scope() const;
    /// The `env` context before a step's own.
    expr::Object env() const;
};

/// The place of the job's own steps, with what it refers to.
struct JobPlace {
    explicit JobPlace(Job& job);
    JobPlace(const JobPlace&) = delete;
    JobPlace& operator=(const JobPlace&) = delete;

    /// That of the workflow, and that of the job. Throws Error.
    void evaluate_env();

    Variables variables;
    ActionRuntime actions;
    Place place;
};

}  // namespace ciorch::runner
