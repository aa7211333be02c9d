#include "ciorch/plan/call.hpp"

#include <algorithm>

#include "ciorch/workflow/triggers.hpp"

namespace ciorch::plan {

workflow::Pairs Nesting::axes_of(const std::string& id, const Cell& cell) const {
    workflow::Pairs all = axes;
    for (const auto& [name, value] : cell.axes) {
        const auto has_its_name = [&name](const auto& axis) { return equals_ignoring_case(axis.first, name); };
        all.emplace_back(std::ranges::any_of(axes, has_its_name) ? fmt::format("{}.{}", id, name) : name, value);
    }
    return all;
}

expr::Object callee_contexts(const workflow::WorkflowCall& call, const workflow::Workflow& callee,
                             const expr::Scope& caller) {
    expr::Scope scope;
    for (const char* name : {"github", "vars"}) {
        if (const expr::Value* context = caller.contexts.find(name)) scope.contexts.set(name, *context);
    }
    const expr::Value given = call.with.evaluate(caller);
    scope.contexts.set("inputs",
                       workflow::resolve_inputs(callee.trigger("workflow_call")->inputs, given.members(), scope));
    return scope.contexts;
}

}  // namespace ciorch::plan
