#include "ciorch/workflow/load.hpp"

#include <algorithm>
#include <map>

#include "ciorch/base/encoding.hpp"
#include "ciorch/base/units.hpp"
#include "ciorch/workflow/uses.hpp"

#include "model_reader.hpp"
#include "rules.hpp"
#include "schema.hpp"

namespace ciorch::workflow {
namespace {

void check_arguments(const WorkflowCall& call, const Template& given, const std::vector<Parameter>& declared,
                     std::string_view what, Diagnostics& diagnostics) {
    const Strings names = map_items(declared, [](const Parameter& parameter) { return parameter.name.text; });
    for (const Parameter& parameter : declared) {
        if (parameter.required && !parameter.default_value.is_set() &&
            given.source.members().find(parameter.name.text) == nullptr) {
            diagnostics.error(call.uses.position,
                              fmt::format("'{}' requires the {} '{}'", call.uses.text, what, parameter.name.text));
        }
    }
    for (const auto& member : given.source.members()) {
        if (contains_ignoring_case(names, member.first)) continue;
        diagnostics.error(given.position, fmt::format("'{}' has no {} '{}'{}", call.uses.text, what, member.first,
                                                      suggest(member.first, names)));
    }
}

Result<std::shared_ptr<const Workflow>> load_callee(const std::string& path, const RepositoryReader& reader) {
    const auto bytes = reader(path);
    if (!bytes) return std::unexpected(bytes.error());
    const LoadedWorkflow callee = load_workflow(path, *bytes);
    if (callee.workflow) return callee.workflow;
    const auto first = std::ranges::find(callee.diagnostics.all(), Severity::error, &Diagnostic::severity);
    return failed("the called workflow is invalid: {}, line {}: {}", path, first->position.line, first->message);
}

void check_calls(const Workflow& workflow, const RepositoryReader& reader, Diagnostics& diagnostics) {
    std::map<std::string, Result<std::shared_ptr<const Workflow>>> callees;
    for (const Job& job : workflow.jobs) {
        if (!job.call) continue;
        const auto uses = Uses::parse(job.call->uses.text);
        if (!uses) continue;
        if (uses->kind == Uses::Kind::docker || !(uses->path.ends_with(".yml") || uses->path.ends_with(".yaml"))) {
            diagnostics.error(job.call->uses.position,
                              "a job's 'uses' names a workflow file (.yml or .yaml); an action goes in a step");
        } else if (uses->kind != Uses::Kind::remote && reader) {
            if (!callees.contains(uses->path)) callees.emplace(uses->path, load_callee(uses->path, reader));
            if (const auto& callee = callees.at(uses->path)) {
                check_call(*job.call, **callee, diagnostics);
            } else {
                diagnostics.error(job.call->uses.position, callee.error());
            }
        }
    }
}

void note_use_of_cells(Workflow& workflow, const ExpressionSite& site) {
    for (const auto& [path, reaches_result] : site.mentions.references) {
        if (path.size() < 3 || !equals_ignoring_case(path[0], "needs") || !equals_ignoring_case(path[2], "cells"))
            continue;
        const auto job = site.keys.size() > 1 ? workflow.job_index(site.keys[1]) : std::nullopt;
        if (job && !workflow.jobs[*job].reads_cells) workflow.jobs[*job].reads_cells = site.position;
    }
}

}  // namespace

void check_call(const WorkflowCall& call, const Workflow& callee, Diagnostics& diagnostics) {
    const Trigger* trigger = callee.trigger("workflow_call");
    if (trigger == nullptr) {
        diagnostics.error(call.uses.position, fmt::format("'{}' has no 'workflow_call' trigger", call.uses.text));
        return;
    }
    check_arguments(call, call.with, trigger->inputs, "input", diagnostics);
    if (!call.inherits_secrets) check_arguments(call, call.secrets, trigger->secrets, "secret", diagnostics);
}

LoadedWorkflow load_workflow(std::string path, std::string_view bytes, const RepositoryReader& reader) {
    LoadedWorkflow loaded{std::move(path)};
    if (bytes.size() > largest_file) {
        loaded.diagnostics.error({}, "the file is larger than the limit of " + format_size(largest_file));
        return loaded;
    }
    loaded.text = decode_text_file(bytes);
    const YamlDocument document(loaded.text, loaded.diagnostics);
    if (const YamlNode* root = document.root()) {
        Diagnostics& diagnostics = loaded.diagnostics;
        Workflow workflow = read_workflow(*root);
        check_shape(*root, workflow_shape(), diagnostics, [&](const ExpressionSite& site) {
            check_references(workflow, site, diagnostics);
            note_use_of_cells(workflow, site);
        });
        check_triggers((*root)["on"], diagnostics);
        check_jobs(*root, diagnostics);
        check_needs(workflow, diagnostics);
        check_calls(workflow, reader, diagnostics);
        if (!diagnostics.has_errors()) loaded.workflow = std::make_shared<const Workflow>(std::move(workflow));
        const bool looks_like_workflow = root->entry("on") != nullptr && !(*root)["jobs"].entries.empty();
        if (loaded.workflow || looks_like_workflow) return loaded;
    }
    if (auto diagnosis = recognise_other_file(loaded.path, loaded.text)) {
        loaded.diagnostics = {};
        loaded.diagnostics.error(diagnosis->position, std::move(diagnosis->message));
    }
    return loaded;
}

}  // namespace ciorch::workflow
