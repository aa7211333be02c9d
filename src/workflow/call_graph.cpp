#include "ciorch/workflow/call_graph.hpp"

#include "ciorch/workflow/uses.hpp"

namespace ciorch::workflow {
namespace {

constexpr std::size_t most_levels = 10;
constexpr std::size_t most_callees = 50;

}  // namespace

std::string Origin::name() const {
    return repository.empty() ? path : fmt::format("{}/{}@{}", repository, path, ref);
}

Origin Origin::callee(std::string_view uses) const {
    const Uses target = value_or_throw(Uses::parse(uses));
    if (target.kind == Uses::Kind::remote) return {target.repository, target.ref, target.path};
    return {repository, ref, target.path};
}

CallGraph::CallGraph(const LoadedWorkflow& root, const std::vector<bool>& wanted, const WorkflowReader& reader)
    : root_{.path = root.path}, workflows_{{root.path, root.workflow}}, texts_{{root.path, root.text}} {
    for (std::size_t job = 0; job < wanted.size(); ++job) {
        if (const auto& call = root.workflow->jobs[job].call; call && wanted[job])
            follow(root_, *call, {root.path}, reader);
    }
}

std::shared_ptr<const Workflow> CallGraph::find(const Origin& origin) const {
    const auto found = workflows_.find(origin.name());
    return found == workflows_.end() ? nullptr : found->second;
}

void CallGraph::follow(const Origin& caller, const WorkflowCall& call, Strings chain, const WorkflowReader& reader) {
    const Origin origin = caller.callee(call.uses.text);
    const std::string name = origin.name();
    const std::string site = fmt::format("{}:{}:{}", caller.name(), call.uses.position.line, call.uses.position.column);
    const bool cycles = contains(chain, name);
    chain.push_back(name);
    if (cycles) throw Error("{}: workflows call each other in a cycle: {}", site, join(chain, " -> "));
    if (chain.size() > most_levels) {
        throw Error("{}: workflows are nested deeper than the limit of {}: {}", site, most_levels, join(chain, " -> "));
    }
    if (!workflows_.contains(name)) {
        if (workflows_.size() > most_callees)
            throw Error("{}: more than the limit of {} workflows are called", site, most_callees);
        std::optional<std::string> bytes;
        try {
            bytes = reader(origin);
        } catch (const TemporaryError& error) {
            throw TemporaryError("{}: cannot call '{}': {}", site, call.uses.text, error.what());
        } catch (const Error& error) {
            throw Error("{}: cannot call '{}': {}", site, call.uses.text, error.what());
        }
        if (!bytes) return;
        LoadedWorkflow loaded = load_workflow(name, *bytes);
        if (!loaded.workflow)
            throw Error("{}: the called workflow is invalid\n{}", site, trim(loaded.render_diagnostics()));
        workflows_[name] = loaded.workflow;
        texts_[name] = std::move(loaded.text);
    }
    const auto callee = workflows_[name];
    Diagnostics diagnostics;
    check_call(call, *callee, diagnostics);
    if (diagnostics.has_errors()) {
        throw Error("{}: the call is invalid\n{}", site,
                    trim(diagnostics.render(caller.name(), texts_[caller.name()])));
    }
    if (levels_[name] >= chain.size()) return;
    for (const Job& job : callee->jobs) {
        if (job.call) follow(origin, *job.call, chain, reader);
    }
    levels_[name] = chain.size();
}

}  // namespace ciorch::workflow
