#include "task.hpp"

#include <algorithm>
#include <cctype>

#include "ciorch/base/glob.hpp"
#include "ciorch/workflow/load.hpp"

namespace ciorch::runner {
namespace {

using workflow::StepKind;
using workflow::Uses;

/// GitHub's limit.
constexpr std::size_t deepest_nesting = 9;

workflow::Action read_definition(const LoadedAction& action, const std::string& uses) {
    for (const char* name : {"action.yml", "action.yaml"}) {
        if (!os::exists(action.folder / name)) continue;
        const std::string bytes = value_or_throw(os::read_file(action.folder / name, workflow::largest_file + 1));
        return value_or_throw(workflow::load_action(fmt::format("{}/{}", uses, name), bytes));
    }
    for (const char* name : {"Dockerfile", "dockerfile"}) {
        if (os::exists(action.folder / name)) return {.kind = workflow::Action::Kind::container, .image = name};
    }
    const bool may_lack_checkout = action.uses.kind == Uses::Kind::local && !os::exists(action.folder);
    throw Error("'{}' has no action.yml{}", uses,
                may_lack_checkout ? "; is the repository checked out before this step?" : "");
}

/// Null when the action is not built in, or the user has put a folder in its place.
const builtin::Builtin* builtin_for(const Uses& uses, Job& job) {
    const builtin::Builtin* found = builtin::find(uses);
    return found != nullptr && !job.storage.substitute(uses.repository) ? found : nullptr;
}

/// Whether the action depends on what earlier steps do.
bool is_loaded_by_its_step(const Uses& uses, Job& job) {
    const builtin::Builtin* builtin = builtin_for(uses, job);
    return uses.kind == Uses::Kind::local || (builtin != nullptr && builtin->precondition != nullptr);
}

bool meets_precondition(const builtin::Builtin& builtin, const Uses& uses, const workflow::Step& step, Job& job,
                        const TaskLoader::LoadContext& load) {
    if (builtin.precondition == nullptr) return true;
    expr::Object inputs;
    for (const auto& [name, value] : step.with.pairs(load.scope)) {
        if (!builtin::predates_input(uses, name)) inputs.set(name, value);
    }
    builtin::Invocation call = job.invocation(std::move(inputs), job.base_variables());
    call.ref = builtin::release_tag(uses);
    try {
        job.perform(job.starter(builtin.precondition, call), load.log, load.stop_token);
        return true;
    } catch (const Error& error) {
        if (load.stop_token.reason() != Stop::none) throw;
        load.log->annotate(
            {"notice", fmt::format("the real {} runs in place of the built-in one: {}", builtin.name, error.what())});
        return false;
    }
}

}  // namespace

bool TaskLoader::is_left_out(std::string_view name) const {
    return std::ranges::any_of(job_.assignment.skip_steps,
                               [&](const auto& glob) { return matches_wildcard(glob, name); });
}

std::string TaskLoader::handle_for(const workflow::Step& step) {
    if (!step.id.empty()) return step.id;
    std::string handle = step.kind == StepKind::uses ? step.uses.substr(0, step.uses.find('@')) : "run";
    if (handle.starts_with("./") || handle.starts_with("$/")) handle = "self";
    std::ranges::replace_if(handle, [](unsigned char c) { return std::isalnum(c) == 0 && c != '-'; }, '_');
    const std::size_t count = ++handles_[handle];
    return count == 1 ? "__" + handle : fmt::format("__{}_{}", handle, count);
}

std::vector<Task> TaskLoader::plan(const std::vector<workflow::Step>& steps, const LoadedAction* holder,
                                   std::size_t depth, const LoadContext& load) {
    std::vector<Task> tasks;
    tasks.reserve(steps.size());
    for (const workflow::Step& step : steps) {
        Task& task = tasks.emplace_back(Task{&step, handle_for(step), holder, depth});
        task.is_left_out = !job_.assignment.skip_steps.empty() && (is_left_out(name_of_step(step, load.scope)) ||
                                                                   (!step.uses.empty() && is_left_out(step.uses)));
        if (step.kind == StepKind::parallel) task.inner = plan(step.parallel, holder, depth, load);
        if (step.kind != StepKind::uses || task.is_left_out) continue;
        if (!is_loaded_by_its_step(value_or_throw(Uses::parse(step.uses)), job_)) load_action(task, load);
    }
    return tasks;
}

void TaskLoader::load_action(Task& task, const LoadContext& load, std::optional<bool> is_builtin) {
    const std::string& text = task.step->uses;
    if (task.depth > deepest_nesting)
        throw Error("'{}': actions are nested deeper than the limit of {}", text, deepest_nesting);
    const auto action = std::make_shared<LoadedAction>(LoadedAction{value_or_throw(Uses::parse(text))});
    const Uses& uses = action->uses;
    if (const auto* builtin = builtin_for(uses, job_);
        builtin != nullptr && (is_builtin ? *is_builtin : meets_precondition(*builtin, uses, *task.step, job_, load))) {
        action->builtin = builtin;
        action->definition = {.inputs = builtin->inputs,
                              .post_condition = {builtin->post_cleans_up ? "always()" : "success()"}};
    } else if (uses.kind == Uses::Kind::docker) {
        action->definition = {.kind = workflow::Action::Kind::container, .image = "docker://" + uses.path};
    } else {
        action->root = locate_root(uses, task.holder, load);
        action->folder = (action->root.empty() ? job_.layout.workspace : action->root) / uses.path;
        action->folder = (action->folder / "").lexically_normal().parent_path();
        action->definition = read_definition(*action, text);
    }
    task.action = action;
    task.inner = plan(action->definition.steps, action.get(), task.depth + 1, load);
}

Path TaskLoader::locate_root(const Uses& uses, const LoadedAction* holder, const LoadContext& load) {
    if (uses.kind == Uses::Kind::local) return {};
    if (uses.kind == Uses::Kind::remote) return provide(uses.repository, uses.ref, load);
    if (holder != nullptr && !holder->root.empty()) return holder->root;
    const Strings origin = split(job_.assignment.origin, '@');
    return provide(origin.front(), origin.back(), load);
}

Path TaskLoader::provide(const std::string& repository, const std::string& ref, const LoadContext& load) {
    const std::string key = fold_case(repository) + "@" + ref;
    if (const auto found = roots_.find(key); found != roots_.end()) return found->second;
    const Path folder = job_.new_stem() + ".action";

    const expr::Object inputs{{"repository", repository}, {"ref", ref}, {"folder", folder.native()}};
    builtin::Invocation call = job_.invocation(inputs, job_.base_variables());
    call.may_share_checkout = false;  // that is for the workspace
    try {
        job_.perform(job_.starter(builtin::provide_repository, call), load.log, load.stop_token);
    } catch (const Error& error) {
        throw Error("cannot get {}: {}", repository.empty() ? "the repository's own files" : repository + "@" + ref,
                    error.what());
    }
    return roots_[key] = folder.native();
}

}  // namespace ciorch::runner
