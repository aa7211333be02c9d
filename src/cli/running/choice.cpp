#include "choice.hpp"

#include <algorithm>

#include "../terminal/terminal.hpp"

namespace ciorch::cli {
namespace {

std::string path_in(const Path& root, const Path& file) {
    const Path whole = os::weakly_canonical(os::absolute(file).parent_path()) / file.filename();
    return os::is_within(whole, root) ? whole.lexically_relative(root) : whole;
}

LoadedFiles keep_triggered(LoadedFiles files, const git::WorkingTree& tree, const LocalEvent& event,
                           const Selection& selection) {
    LoadedFiles triggered;
    Strings invalid;
    for (workflow::LoadedWorkflow& loaded : files) {
        const Path file = loaded.path;
        if (const auto refusal =
                loaded.workflow && selection.files.empty() ? event.why_not_triggered(*loaded.workflow) : std::nullopt) {
            print_error(fmt::format("{} is not triggered: {}\n", file.string(), *refusal));
            continue;
        }
        print_error(loaded.render_diagnostics());
        if (!loaded.workflow) invalid.push_back(file);
        loaded.path = path_in(tree.root, file);
        triggered.push_back(std::move(loaded));
    }
    if (!invalid.empty()) throw Error("{} {} not valid", list_choices(invalid), invalid.size() == 1 ? "is" : "are");
    return triggered;
}

Strings globs_naming(const workflow::Workflow& workflow, const Strings& globs) {
    return filter_items(globs, [&](const std::string& glob) {
        return std::ranges::any_of(workflow.jobs, [&](const auto& job) { return plan::names_job(glob, job); });
    });
}

void check_job_globs(const LoadedFiles& workflows, const Strings& globs) {
    workflow::Workflow together;
    for (const auto& loaded : workflows) {
        for (const workflow::Job& job : loaded.workflow->jobs)
            together.jobs.push_back({.id = job.id, .call = job.call});
    }
    plan::select_jobs(together, globs);
}

}  // namespace

std::vector<Choice> choose_workflows(LoadedFiles files, const git::WorkingTree& tree, const LocalEvent& event,
                                     const Selection& selection, const Strings& skip_platforms,
                                     const workflow::WorkflowReader& read_remote) {
    const auto triggered = keep_triggered(std::move(files), tree, event, selection);
    if (!selection.jobs.empty()) check_job_globs(triggered, selection.jobs);
    const workflow::WorkflowReader read = [&](const workflow::Origin& origin) -> std::optional<std::string> {
        if (!origin.repository.empty()) return read_remote(origin);
        return value_or_throw(read_workflow_file(tree.root / origin.path));
    };

    std::vector<Choice> choices;
    Strings errors;
    for (const workflow::LoadedWorkflow& loaded : triggered) {
        Choice choice{loaded.path, event.name_for(selection.files.empty() ? nullptr : loaded.workflow.get()),
                      loaded.workflow};
        choice.job_globs = globs_naming(*loaded.workflow, selection.jobs);
        if (choice.job_globs.empty() && !selection.jobs.empty()) continue;
        choice.workflows =
            std::make_shared<workflow::CallGraph>(loaded, plan::select_jobs(*loaded.workflow, choice.job_globs), read);
        auto previewed = plan::preview(*choice.workflows, {event.contexts(*loaded.workflow, choice.path, choice.event),
                                                           choice.job_globs, selection.matrix, skip_platforms});
        if (previewed) {
            choice.preview = std::move(*previewed);
            choices.push_back(std::move(choice));
        } else {
            errors.push_back(fmt::format("{}: {}", choice.path, previewed.error()));
        }
    }
    if (choices.empty() && !errors.empty()) throw Error("{}", join(errors, "\n"));
    for (const auto& error : errors) print_error(fmt::format("Leaving out {}\n", error));
    if (choices.empty() && !selection.matrix.empty()) throw Error("--matrix matches nothing: no workflow is triggered");
    if (choices.empty())
        print_error(
            fmt::format("No workflow is triggered by {}; name one to run it regardless.\n", event.name_for(nullptr)));
    return choices;
}

}  // namespace ciorch::cli
