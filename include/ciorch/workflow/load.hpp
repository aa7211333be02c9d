#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "ciorch/base/diagnostic.hpp"
#include "ciorch/workflow/model.hpp"

namespace ciorch::workflow {

constexpr std::size_t largest_file = std::size_t{4} << 20U;

struct LoadedWorkflow {
    /// As diagnostics name it.
    std::string path;
    /// UTF-8 with LF line ends.
    std::string text;
    Diagnostics diagnostics;
    /// Null when there are errors.
    std::shared_ptr<const Workflow> workflow;

    std::string render_diagnostics() const { return diagnostics.render(path, text); }
};

/// Gives the bytes of a file by its path in the workflow's repository.
using RepositoryReader = std::function<Result<std::string>(const std::string& path)>;

/// Reads and checks a workflow, finding all problems in one pass. With a `reader`, calls to reusable workflows of the
/// same repository are checked against what those declare.
LoadedWorkflow load_workflow(std::string path, std::string_view bytes, const RepositoryReader& reader = {});

/// Reports inputs and secrets that `callee` requires and is not given, and those that it does not declare.
void check_call(const WorkflowCall& call, const Workflow& callee, Diagnostics& diagnostics);

}  // namespace ciorch::workflow
