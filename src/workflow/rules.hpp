#pragma once

// The checks that a shape cannot express.

#include "ciorch/workflow/load.hpp"

#include "shape.hpp"

namespace ciorch::workflow {

void check_triggers(const YamlNode& triggers, Diagnostics& diagnostics);
/// Each job on its own: its keys, its matrix and its steps.
void check_jobs(const YamlNode& root, Diagnostics& diagnostics);
void check_steps(const YamlNode& list, Diagnostics& diagnostics);
void check_needs(const Workflow& workflow, Diagnostics& diagnostics);
/// Warns of names that cannot exist, and of untrusted text in scripts.
void check_references(const Workflow& workflow, const ExpressionSite& site, Diagnostics& diagnostics);

// What the rules for jobs, steps and actions share.

/// False for a key that is misspelt, which has had its error already.
bool lacks(const YamlNode& mapping, const std::string& key);
void forbid(const YamlNode& mapping, const Strings& keys, std::string_view where, Diagnostics& diagnostics);
void check_id(const YamlNode& node, std::string_view what, Diagnostics& diagnostics);
void check_minutes(const YamlNode& node, Diagnostics& diagnostics);
void check_uses(const YamlNode& node, Diagnostics& diagnostics);
/// Warns of each number such as 3.10, in `node` and below it.
void check_lossy_numbers(const YamlNode& node, Diagnostics& diagnostics);

/// What a file that failed as a workflow really is, when that can be determined.
std::optional<Diagnostic> recognise_other_file(std::string_view path, std::string_view text);

}  // namespace ciorch::workflow
