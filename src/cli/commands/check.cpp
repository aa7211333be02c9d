#include "ciorch/base/json_codec.hpp"
#include "ciorch/plan/preview.hpp"
#include "ciorch/settings/editing.hpp"
#include "ciorch/settings/files.hpp"

#include "../check/assessor.hpp"
#include "../machine/machine.hpp"
#include "../running/execution.hpp"
#include "../running/local_event.hpp"
#include "../running/workflow_files.hpp"
#include "../settings/run_settings.hpp"
#include "../terminal/terminal.hpp"

namespace ciorch::cli {
namespace {

/// A run cannot start without its required inputs, so each gets a value of its type.
Strings example_inputs(const workflow::Trigger* trigger) {
    Strings inputs;
    if (trigger == nullptr) return inputs;
    for (const workflow::Parameter& input : trigger->inputs) {
        if (!input.required || input.default_value.is_set()) continue;
        const char* plain = input.type == workflow::InputType::boolean ? "true" : "1";
        inputs.push_back(fmt::format("{}={}", input.name.text, input.options.empty() ? plain : input.options.front()));
    }
    return inputs;
}

CheckedJob job_to_check(plan::PreviewJob& job, expr::Object contexts) {
    // The inputs of a called workflow are its caller's business.
    if (job.id.contains('/')) contexts.set("inputs", expr::Value());
    expr::Mentions mentions;
    job.source->condition.collect(mentions);
    CheckedJob checked{job.id, mentions.has_status_function()};
    for (std::size_t index = 0; index < job.cells.size(); ++index) {
        CheckedCell& each = checked.cells.emplace_back(CheckedCell{std::move(job.cells[index])});
        each.is_deferred = job.deferred || workflow::has_expression(join(each.cell.runs_on, " "));
        if (!each.cell.verdict) each.needs = needs_of(job.source->body, each.cell, contexts);
        if (job.source->call && !each.cell.verdict) each.needs.actions[job.source->call->uses.text] = true;
        std::erase_if(each.needs.actions,
                      [&](const auto& action) { return job.source->call && !action.first.contains('@'); });
        each.awaited = job.needed_cells[index];
    }
    return checked;
}

CheckedWorkflow workflow_to_check(const Path& file, const git::WorkingTree& tree, Selection selection,
                                  const settings::Values& values) {
    CheckedWorkflow checked{os::absolute(file).lexically_normal().lexically_proximate(tree.root)};
    const workflow::LoadedWorkflow loaded = load_workflow_file(file, checked.path, tree.root);
    if (!loaded.workflow) {
        checked.problem = loaded.render_diagnostics();
        return checked;
    }
    const LocalEvent event(tree, selection, values.github_url);
    checked.event = event.name_for(loaded.workflow.get());
    selection.inputs = example_inputs(loaded.workflow->trigger(checked.event));
    try {
        const workflow::CallGraph workflows(loaded, plan::select_jobs(*loaded.workflow, {}),
                                            [&](const workflow::Origin& origin) -> std::optional<std::string> {
                                                if (!origin.repository.empty()) return std::nullopt;
                                                return value_or_throw(read_workflow_file(tree.root / origin.path));
                                            });
        const expr::Object contexts = event.contexts(*loaded.workflow, checked.path, checked.event);
        auto jobs =
            value_or_throw(plan::preview(workflows, {.contexts = contexts, .skip_platforms = values.skip_platforms}));
        for (plan::PreviewJob& job : jobs) checked.jobs.push_back(job_to_check(job, contexts));
    } catch (const Error& error) {
        checked.problem = error.what();
    }
    return checked;
}

Circumstances circumstances_of(const CheckOptions& options, const settings::Values& values, const Path& root) {
    check_machine_options(values.machine);
    coordinator::Launch given;
    apply(options.execution, given);
    const std::string actions_url = values.fetch_url();
    Circumstances here{.home = store::Home::locate(),
                       .root = root,
                       .machine = describe_machine(values.machine, true),
                       .options = values.machine.environments,
                       .secrets = given.request.secret_names,
                       .actions = {actions_url, coordinator::Grant{.actions_url = actions_url}.fetch_token(
                                                    values.github_url, value_of(given.secrets, "GITHUB_TOKEN"))},
                       .is_offline = options.is_offline};
    protocol::EnvironmentOptions without_asking = here.options;
    if (without_asking.isolation != "host") without_asking.isolation = "sandbox";
    try {
        prepare_host(here.home, without_asking);
    } catch (const Error& error) {
        here.sandbox_problem = error.what();
    }
    return here;
}

/// Returns whether that has changed the file.
bool save_skipped_platforms(const Path& root, const Strings& globs) {
    const Path file = root / settings::repository_file;
    if (!os::is_within(os::weakly_canonical(file), os::canonical(root)) || os::is_symlink(file))
        throw Error("{} is behind a symbolic link, and is not written", settings::repository_file);
    const std::string before = os::exists(file) ? value_or_throw(os::read_file(file)) : "";
    const std::string after = settings::with_skipped_platforms(before, globs);
    if (after == before) return false;
    os::make_folders(file.parent_path());
    os::write_file(file, after);
    return true;
}

}  // namespace

void check_repository(const CheckOptions& options) {
    const auto tree = git::WorkingTree::find(os::current_path());
    settings::Values values = resolve_settings(options.selection, options.execution.settings);
    const auto read_workflows = [&] {
        return map_items(find_workflow_files(options.selection.files, tree.root),
                         [&](const Path& file) { return workflow_to_check(file, tree, options.selection, values); });
    };
    std::vector<CheckedWorkflow> workflows = read_workflows();
    const Circumstances here = circumstances_of(options, values, tree.root);
    const Strings unmet = platforms_to_skip(workflows, here.machine);
    std::string advice;
    if (options.writes) {
        settings::Values given;
        apply_given(options.execution.settings, given);
        append(given.skip_platforms, unmet);
        advice =
            save_skipped_platforms(tree.root, given.skip_platforms)
                ? fmt::format("{} now leaves out {}.\n", settings::repository_file, join(given.skip_platforms, ", "))
                : fmt::format("There is nothing to add to {}.\n", settings::repository_file);
        append(values.skip_platforms, unmet);
        workflows = read_workflows();
    } else if (!unmet.empty()) {
        advice = fmt::format("'ciorch check --write' leaves out {} in {}.\n", printable(join(unmet, ", ")),
                             settings::repository_file);
    }
    assess(workflows, here);
    if (options.json) {
        Json json = assessment_json(workflows);
        json["skip_platforms"] = json::encode(unmet);
        print(json_text(json));
    } else {
        print(assessment_text(workflows) + advice);
    }
}

}  // namespace ciorch::cli
