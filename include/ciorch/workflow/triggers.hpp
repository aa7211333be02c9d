#pragma once

#include <functional>
#include <optional>
#include <string>

#include "ciorch/workflow/model.hpp"

namespace ciorch::workflow {

struct Event {
    std::string name;
    /// In the shape of GitHub's webhook.
    expr::Value payload;
    /// Called only when a path filter needs it. Empty when the changes cannot be determined, which passes every path
    /// filter.
    std::function<std::optional<Strings>()> changed_files;
};

Strings event_names();

/// The last pattern that matches decides.
bool passes(const Filter& filter, std::string_view text);

/// Why the event does not start the workflow; empty when it does.
std::optional<std::string> why_not_triggered(const Workflow& workflow, const Event& event);

/// The `inputs` context: each declared input as given or by its default, in its type. Throws Error for an input that is
/// unknown, missing or of the wrong type.
expr::Object resolve_inputs(const std::vector<Parameter>& declared, const expr::Object& given,
                            const expr::Scope& scope);

}  // namespace ciorch::workflow
