#pragma once

#include <optional>
#include <string>

#include "ciorch/git/snapshot.hpp"
#include "ciorch/workflow/triggers.hpp"

#include "../commands.hpp"

namespace ciorch::cli {

/// The event that a local run stands for: as if the working tree had been committed, and pushed or proposed. All of it
/// throws Error.
class LocalEvent {
public:
    LocalEvent(const git::WorkingTree& tree, const Selection& selection, std::string server_url);

    /// The commit that stands for the working tree; HEAD unless set.
    void set_commit(std::string commit) { commit_ = std::move(commit); }

    /// Makes `github.sha` of a pull request its merge into the base, as on GitHub; warns when they conflict.
    void merge_in(const git::Snapshot& snapshot);

    /// For a workflow that was named, or with none for choosing workflows.
    std::string name_for(const workflow::Workflow* workflow) const;
    std::optional<std::string> why_not_triggered(const workflow::Workflow& workflow) const;
    /// `github`, `inputs` and `vars`.
    expr::Object contexts(const workflow::Workflow& workflow, const std::string& path, const std::string& event) const;

private:
    expr::Object payload(const workflow::Workflow& workflow, const std::string& event) const;
    expr::Object describe_repository() const;
    expr::Object describe_push() const;
    expr::Object describe_pull_request() const;
    std::string base_branch() const;
    /// The commit that the changes start from.
    std::optional<std::string> base(const std::string& event) const;

    const git::WorkingTree& tree_;
    const Selection& selection_;
    std::string server_url_;
    std::string commit_;
    std::string merge_commit_;
    expr::Value given_payload_;
    mutable std::optional<std::optional<Strings>> changed_files_;
};

}  // namespace ciorch::cli
