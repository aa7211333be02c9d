#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "ciorch/workflow/load.hpp"

namespace ciorch::workflow {

/// Where a workflow file is.
struct Origin {
    /// `owner/repo`; empty for the run's own repository.
    std::string repository;
    std::string ref;
    std::string path;

    /// The path, or `owner/repo/path@ref`.
    std::string name() const;
    /// Of the workflow that this one calls as `uses`.
    Origin callee(std::string_view uses) const;
};

/// Gives no text for a file that is not to be read now. Throws Error.
using WorkflowReader = std::function<std::optional<std::string>(const Origin&)>;

/// A workflow and all those that it calls, however indirectly.
class CallGraph {
public:
    /// Follows only the calls of the root's `wanted` jobs. Throws Error for a callee that is missing, invalid or called
    /// wrongly, for a cycle, and past GitHub's limits of 10 levels and 50 callees.
    CallGraph(const LoadedWorkflow& root, const std::vector<bool>& wanted, const WorkflowReader& reader);

    const Origin& root() const { return root_; }
    /// Null for one that was not read.
    std::shared_ptr<const Workflow> find(const Origin& origin) const;
    /// Both by Origin::name().
    const std::map<std::string, std::shared_ptr<const Workflow>>& workflows() const { return workflows_; }
    const StringMap& texts() const { return texts_; }

private:
    void follow(const Origin& caller, const WorkflowCall& call, Strings chain, const WorkflowReader& reader);

    Origin root_;
    std::map<std::string, std::shared_ptr<const Workflow>> workflows_;
    StringMap texts_;
    /// The deepest level at which each has been followed.
    std::map<std::string, std::size_t> levels_;
};

}  // namespace ciorch::workflow
