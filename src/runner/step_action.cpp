#include <algorithm>

#include "ciorch/builtin/checkout_state.hpp"
#include "ciorch/os/platform.hpp"

#include "provision.hpp"
#include "step_run.hpp"

namespace ciorch::runner {
namespace {

using workflow::Action;

/// Or a client that honours a proxy would send it the requests for the job's own services.
void exempt_loopback_from_proxies(StringMap& variables) {
    const std::string exempt = value_of(variables, variables.contains("no_proxy") ? "no_proxy" : "NO_PROXY");
    const auto is_proxy = [](const auto& variable) { return fold_case(variable.first).ends_with("_PROXY"); };
    if (exempt == "*" || std::ranges::none_of(variables, is_proxy)) return;
    variables["no_proxy"] = variables["NO_PROXY"] = exempt.empty() ? "127.0.0.1" : exempt + ",127.0.0.1";
}

}  // namespace

bool has_pre(const Task& task) {
    return task.action && (!task.action->definition.pre.empty() || std::ranges::any_of(task.inner, has_pre));
}

void StepRun::run_action() {
    if (!task_.action) {
        context_.actions.loader.load_action(task_, {context_.log, stop_token_, scope_});
        if (!task_.action->definition.pre.empty())
            context_.log->warning("the 'pre' script of an action in the workspace is not run");
        scope_ = make_scope();
    }
    const LoadedAction& action = *task_.action;

    if (action.builtin == nullptr || !action.builtin->post_cleans_up) queue_post();
    const expr::Object inputs = evaluate_inputs();
    if (action.builtin != nullptr) {
        run_builtin(inputs);
    } else if (action.definition.kind == Action::Kind::javascript) {
        run_javascript(inputs);
    } else if (action.definition.kind == Action::Kind::container) {
        os::require_linux("a container action");
        run_container(inputs);
    } else {
        run_composite(inputs);
    }
}

void StepRun::queue_post() {
    const LoadedAction& action = *task_.action;
    const bool has_post = action.builtin == nullptr ? !action.definition.post.empty() : action.builtin->post != nullptr;
    if (has_post && !std::exchange(task_.has_post_queued, true))
        context_.actions.posts.push_back({&task_, context_.frame});
    for (QueuedPost& post : context_.actions.posts) {
        if (post.task == &task_) post.frame = context_.frame;  // that of `main` knows more than that of `pre`
    }
}

expr::Object StepRun::evaluate_inputs() const {
    expr::Object inputs;
    try {
        for (const auto& [name, value] : task_.step->with.pairs(scope_)) {
            if (task_.action->builtin == nullptr || !builtin::predates_input(task_.action->uses, name)) {
                inputs.set(name, value);
            } else if (phase_ == Phase::main) {
                context_.log->warning(
                    fmt::format("'{}' has no input '{}', which came with a later release", task_.step->uses, name));
            }
        }
    } catch (const Error&) {
        if (phase_ != Phase::pre) throw;  // a `pre` comes before the steps whose outputs `with` may need
    }
    Strings unknown = inputs.keys();
    Strings known;
    for (const workflow::ActionInput& input : task_.action->definition.inputs) {
        known.push_back(input.name);
        if (std::erase_if(unknown, [&](const auto& name) { return equals_ignoring_case(name, input.name); }) == 0) {
            inputs.set(input.name, input.default_value.text(scope_));
        } else if (phase_ == Phase::main && !input.deprecation.empty()) {
            context_.log->warning(fmt::format("the input '{}' is deprecated: {}", input.name, trim(input.deprecation)));
        }
    }
    if (task_.action->definition.kind == Action::Kind::container) {
        std::erase_if(unknown, [&](const auto& name) {
            return known.empty() || contains({"ARGS", "ENTRYPOINT"}, fold_case(name));
        });
    }
    for (const auto& name : phase_ == Phase::main ? unknown : Strings()) {
        context_.log->warning(
            fmt::format("'{}' has no input '{}'{}", task_.step->uses, name, did_you_mean(name, known)));
    }
    return inputs;
}

void StepRun::run_builtin(const expr::Object& inputs) {
    const LoadedAction& action = *task_.action;
    builtin::Invocation invocation = context_.job.invocation(inputs, process_variables());
    invocation.ref = builtin::release_tag(action.uses);
    invocation.state = task_.state;
    const auto commands = std::make_shared<Commands>(context_.log, context_.job.matchers, true);
    const builtin::Entry entry = phase_ == Phase::post ? action.builtin->post : action.builtin->main;
    const os::ExitStatus status =
        context_.job.run_in_subprocess(context_.job.starter(entry, invocation), commands, stop_token_);
    std::erase_if(commands->effects().state, [&](const auto& state) {
        const bool is_for_runner = state.first == builtin::checkout_with_own_token;
        if (is_for_runner) context_.job.report_refs_of(state.second);
        return is_for_runner;
    });
    if (action.builtin->post_cleans_up && !commands->effects().state.empty()) queue_post();
    apply_effects(commands->effects(), status);
}

void StepRun::add_action_variables(const expr::Object& inputs, StringMap& variables) const {
    for (const auto& [name, value] : inputs)
        variables["INPUT_" + fold_case(replace_all(name, " ", "_"))] = value.string();
    for (const auto& [name, value] : task_.state) variables["STATE_" + name] = value;
}

void StepRun::run_javascript(const expr::Object& inputs) {
    const Action& definition = task_.action->definition;
    const std::array scripts{&definition.pre, &definition.main, &definition.post};
    const Path script = task_.action->folder / *scripts.at(static_cast<std::size_t>(phase_));
    if (!os::exists(script)) {
        throw Error("'{}' has no script {}", task_.step->uses,
                    script.lexically_relative(task_.action->folder).string());
    }
    os::Command command{.env = process_variables(), .folder = context_.job.layout.workspace};
    add_action_variables(inputs, command.env);
    for (const auto& [name, value] : context_.job.service_variables()) command.env[name] = value;
    exempt_loopback_from_proxies(command.env);
    // The machine's own PATH goes first, so that a Node set up for the project does not change how actions run.
    const std::string search_path =
        value_of(context_.job.base_variables(), "PATH").append(path_separator) + command.env["PATH"];
    command.argv = choose_node(context_, definition.node_version, search_path, stop_token_);
    command.argv.push_back(system_spelling(script));
    run_process(command);
    if (cause_ && cause_->contains("not supplied") && cause_->contains("token") &&
        !(*scope_.contexts.find("github"))["token"].truthy()) {
        context_.log->annotate(
            {"notice", "github.token is empty in a local run, unless you give --secret GITHUB_TOKEN"});
    }
}

void StepRun::run_composite(const expr::Object& inputs) {
    Frame frame{.inputs = inputs, .env = context_.frame.env};
    frame.env.insert(frame.env.end(), own_env_.begin(), own_env_.end());
    bool has_failed = false;
    const StepContext inside{context_.job, context_.actions, std::move(frame), context_.variables,
                             stop_token_,  has_failed,       context_.log,     context_.summary};
    // The actions nested in one of the workspace were not known when the job ran its `pre` scripts.
    if (phase_ == Phase::pre || task_.action->root.empty()) run_inner_steps(inside, Phase::pre, has_failed);
    if (phase_ == Phase::pre) return;
    run_inner_steps(inside, Phase::main, has_failed);

    expr::Object github = scope_.contexts.find("github")->members();
    github.set("action_path", system_spelling(task_.action->folder));
    outputs_ = task_.action->definition.outputs.pairs(inside.scope(std::move(github), inside.env()));
}

void StepRun::run_inner_steps(const StepContext& inside, Phase phase, bool& has_failed) {
    for (Task& task : task_.inner) {
        if (stop_token_.check() > Stop::cancelled) return;
        if (phase == Phase::pre && !has_pre(task)) continue;
        StepRun inner(task, phase, inside);
        if (!inner.is_skipped()) context_.log->heading(name_ + " / " + inner.name());
        const Outcome outcome = inner.run();
        if (phase == Phase::main) publish(inside.frame, task, outcome);
        if (outcome.conclusion == Conclusion::failure && !std::exchange(has_failed, true)) cause_ = outcome.cause;
    }
}

}  // namespace ciorch::runner
