#pragma once

#include "ciorch/git/repository.hpp"
#include "ciorch/workflow/triggers.hpp"

#include "../registry_records.hpp"

namespace ciorch::server {

/// The forge has told of a commit that it does not serve, which may be a matter of seconds.
class MissingCommit : public TemporaryError {
public:
    using TemporaryError::TemporaryError;
};

/// The code that an event is to run, with the workflows that it holds.
struct Target {
    workflow::Event event;
    /// Empty for the deployment of a commit.
    std::string ref;
    std::string commit;
    /// The commit that people look at: for a pull request, its head.
    std::string head;
    /// From path to bytes.
    StringMap workflows;
    /// The symbolic links that stand in the place of workflows, or of their folder.
    Strings links;
    /// The text of the repository's settings, which for a pull request are its base branch's; or why they are not read.
    Result<std::string> settings;
    /// Whether the event is about a pull request from a fork.
    bool concerns_fork = false;
    /// Whether it is about a run of such a one.
    bool follows_fork = false;
    /// What must be approved first; empty for nothing.
    std::string approval;
};

/// From the mirror, which must outlive it and be up to date. Fails with why the event can start nothing. Throws Error.
Result<Target> find_target(const git::Repository& mirror, const Repository& repository, const std::string& event,
                           const expr::Value& payload);

/// The workflows at a revision, by path; empty when there is no such commit. Throws Error.
std::optional<git::Repository::Contents> read_workflows(const git::Repository& mirror, const std::string& revision);

}  // namespace ciorch::server
