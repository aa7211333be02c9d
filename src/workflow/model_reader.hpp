#pragma once

// Turns a tree into the typed model. What has the wrong shape is passed over, since check_shape() reports it.

#include "ciorch/workflow/model.hpp"

#include "yaml.hpp"

namespace ciorch::workflow {

Workflow read_workflow(const YamlNode& root);
std::vector<Step> read_steps(const YamlNode& list);
Template read_template(const YamlNode& node);
Condition read_condition(const YamlNode& node);
/// From `name: {value: ...}` entries to a mapping of names to values.
Template read_outputs(const YamlNode& mapping);

}  // namespace ciorch::workflow
