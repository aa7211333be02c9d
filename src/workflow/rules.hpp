#pragma once

// The checks that a shape cannot express.

#include "ciorch/workflow/load.hpp"

#include "shape.hpp"

namespace ciorch::workflow {

void check_triggers(const YamlDocument& document, Diagnostics& diagnostics);
/// Each job on its own: its keys, its matrix and its steps.
void check_jobs(const YamlDocument& document, Diagnostics& diagnostics);
void check_steps(const YamlDocument& document, const YamlNode& list, Diagnostics& diagnostics);
void check_needs(const Workflow& workflow, Diagnostics& diagnostics);
/// Warns of names that cannot exist, and of untrusted text in scripts.
void check_references(const Workflow& workflow, const ExpressionSite& site, Diagnostics& diagnostics);

/// What a file that failed as a workflow really is, when that can be determined.
std::optional<Diagnostic> recognise_other_file(std::string_view path, std::string_view text);

}  // namespace ciorch::workflow
