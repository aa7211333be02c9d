#include "ciorch/plan/call.hpp"

#include "ciorch/workflow/triggers.hpp"

namespace ciorch::plan {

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
