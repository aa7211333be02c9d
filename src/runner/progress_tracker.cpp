#include "progress_tracker.hpp"

#include "ciorch/base/json_codec.hpp"
#include "ciorch/git/checkout.hpp"
#include "ciorch/os/event_loop.hpp"

namespace ciorch::runner {
namespace {

/// The defaults of a built-in action are left out, since what it reads is traced.
void collect_action_steps(const Task& task, std::vector<workflow::Step>& steps) {
    if (task.action && task.action->builtin == nullptr) {
        const workflow::Action& action = task.action->definition;
        steps.insert(steps.end(), action.steps.begin(), action.steps.end());
        steps.push_back({.with = action.outputs});
        for (const workflow::ActionInput& input : action.inputs) steps.push_back({.run = input.default_value});
    }
    for (const Task& inner : task.inner) collect_action_steps(inner, steps);
}

/// An action of the workspace is read again for its `post`.
bool has_lost_action(const Task& task, const TaskProgress& progress) {
    if (!progress.is_loaded) return false;
    const auto has = [&](const char* name) { return os::exists(task.action->folder / name); };
    if (task.action && task.action->uses.kind == workflow::Uses::Kind::local && !has("action.yml") &&
        !has("action.yaml"))
        return true;
    for (std::size_t i = 0; i < task.inner.size(); ++i) {
        if (has_lost_action(task.inner[i], progress.inner[i])) return true;
    }
    return false;
}

}  // namespace

std::string ProgressTracker::find_obstacle() const {
    if (job_.log.has_new_secrets()) return "a value that a step has masked cannot be kept";
    if (!background_.is_settled()) return "a step in the background has failed or was not waited for";
    // Many programs leave a helper that ends just after them.
    constexpr Duration helper_time{200};
    if (job_.resume.keep_state && (!reached_ || reached_->obstacle.empty()))
        job_.processes.wait([&] { return !job_.has_leftover_processes(); }, os::monotonic_now() + helper_time);
    return job_.has_leftover_processes() ? "a process that a step has started cannot be kept" : "";
}

void ProgressTracker::reach(std::size_t step) {
    if (has_stopped_) return;
    has_stopped_ = job_.has_failed() || job_.is_cancelled();
    if (job_.has_failed() && reached_) failed_ = describe(*reached_, reported_before_);
    reached_ = Progress{step, timestamp_now(), find_obstacle(), job_.has_failed(), job_.is_cancelled()};
    reported_before_ = reporter_.reported().size();
    if (!job_.resume.keep_state) return;
    job_.files.empty_released();
    Progress progress = describe(*reached_, reported_before_);
    if (step > 0) collect_action_steps(tasks_[step - 1], progress.action_steps);
    job_.resume.keep_state(progress);
}

void ProgressTracker::save_failure() const {
    try {
        if (failed_) job_.files.make(Progress::file_in(job_.layout.folder), json::write(*failed_));
    } catch (const Error& error) {
        context_.log->debug(fmt::format("the job cannot be continued: {}", error.what()));
    }
}

Progress ProgressTracker::describe(Progress progress, std::size_t reported) const {
    progress.reported = reporter_.reported();
    progress.reported.resize(reported);
    for (const auto& [name, value] : context_.variables.env()) progress.env.emplace_back(name, value.string());
    progress.path = context_.variables.folders();
    expr::Object steps;
    for (const auto& [id, result] : *context_.frame.steps) {
        if (progress.step == tasks_.size() || id != tasks_[progress.step].step->id) steps.set(id, result);
    }
    progress.steps = std::move(steps);
    for (const Task& task : tasks_) {
        if (has_pre(task) || std::ranges::any_of(task.inner, has_pre))
            progress.steps_with_pre.push_back(progress.tasks.size());
        progress.tasks.push_back(describe_task(task));
        if (has_lost_action(task, progress.tasks.back())) progress.obstacle = "an action that has a post step is gone";
    }
    progress.action_folders = context_.actions.loader.folders();
    progress.file_count = job_.stem_count();
    progress.matchers = job_.matchers.configs();
    progress.subjects = context_.actions.subjects.list();
    return progress;
}

TaskProgress ProgressTracker::describe_task(const Task& task) const {
    TaskProgress progress{.is_builtin = task.action && task.action->builtin != nullptr, .state = task.state};
    const std::vector<QueuedPost>& posts = context_.actions.posts;
    if (const auto post = std::ranges::find(posts, &task, &QueuedPost::task); post != posts.end()) {
        progress.post_place = post - posts.begin();
        progress.post_inputs = post->frame.inputs;
        progress.post_env = post->frame.env;
        if (!post->frame.inputs.is_null()) progress.post_steps = *post->frame.steps;
    }
    progress.inner = map_items(task.inner, [&](const Task& inner) { return describe_task(inner); });
    progress.is_loaded =
        progress.post_place || !progress.state.empty() || std::ranges::any_of(progress.inner, &TaskProgress::is_loaded);
    return progress.is_loaded ? progress : TaskProgress();
}

void ProgressTracker::restore_files(const Progress& progress) {
    job_.set_stem_count(progress.file_count);
    context_.actions.loader.folders() = progress.action_folders;
}

void ProgressTracker::restore_steps(const Progress& progress, const TaskLoader::LoadContext& load) {
    context_.variables.apply({.paths = progress.path}, *context_.log);
    context_.variables.set(progress.env);
    *context_.frame.steps = progress.steps.members();
    for (const expr::Value& config : progress.matchers.items()) job_.matchers.add_config(config);
    context_.actions.subjects.restore(progress.subjects.items());
    for (std::size_t i = 0; i < std::min(tasks_.size(), progress.tasks.size()); ++i)
        restore_task(tasks_[i], progress.tasks[i], load);
    if (std::ranges::count(context_.actions.posts, nullptr, &QueuedPost::task) > 0)
        throw Error("an action no longer has the steps that it had; run the job from the beginning");
    for (const auto& [id, name] : progress.reported) reporter_.skip(id, name);
    move_heads(load);
}

void ProgressTracker::restore_task(Task& task, const TaskProgress& progress, const TaskLoader::LoadContext& load) {
    if (!progress.is_loaded) return;
    if (!task.action && task.step->kind == workflow::StepKind::uses)
        context_.actions.loader.load_action(task, load, progress.is_builtin);
    task.state = progress.state;
    if (progress.post_place) {
        std::vector<QueuedPost>& posts = context_.actions.posts;
        posts.resize(std::max(posts.size(), *progress.post_place + 1));
        const Frame inner{std::make_shared<expr::Object>(progress.post_steps.members()), progress.post_inputs,
                          progress.post_env};
        posts[*progress.post_place] = {&task, progress.post_inputs.is_null() ? context_.frame : inner};
        task.has_post_queued = true;
    }
    for (std::size_t i = 0; i < std::min(task.inner.size(), progress.inner.size()); ++i)
        restore_task(task.inner[i], progress.inner[i], load);
}

void ProgressTracker::move_heads(const TaskLoader::LoadContext& load) {
    const auto move = [&] {
        const auto snapshot = git::Snapshot::open(job_.storage.source());
        for (const Path& folder : job_.resume.edited_checkouts) {
            const git::Git git = git::Git(folder, job_.base_variables()).with_config("safe.directory", folder);
            if (git.is_installed())
                git::move_head(git, snapshot, job_.resume.earlier_commit,
                               job_.assignment.contexts["github"]["sha"].string());
        }
    };
    if (!job_.resume.edited_checkouts.empty()) job_.perform(Job::starter(move), load.log, load.stop_token);
}

}  // namespace ciorch::runner
