#pragma once

#include "ciorch/workflow/model.hpp"

#include "yaml.hpp"

namespace ciorch::workflow {

/// Turns a tree into the typed model. What has the wrong shape is passed over, since check_shape() reports it.
class ModelReader {
public:
    explicit ModelReader(const YamlDocument& document) : document_(document) {}

    Workflow read_workflow() const;
    std::vector<Step> read_steps(const YamlNode& list) const;
    Template read_template(const YamlNode& node) const;
    Condition read_condition(const YamlNode& node) const;
    std::vector<Parameter> read_parameters(const YamlNode& mapping) const;
    /// From `name: {value: ...}` entries to a mapping of names to values.
    Template read_outputs(const YamlNode& mapping) const;

private:
    LocatedText read_located(const YamlNode& node) const;
    Step read_step(const YamlNode& node) const;
    Job read_job(const YamlEntry& entry) const;
    Trigger read_trigger(const std::string& event, const YamlNode& node) const;

    const YamlDocument& document_;
};

}  // namespace ciorch::workflow
