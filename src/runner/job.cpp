#include "job.hpp"

#include "ciorch/builtin/checkout_state.hpp"
#include "ciorch/builtin/services.hpp"
#include "ciorch/expr/json.hpp"
#include "ciorch/os/platform.hpp"
#include "ciorch/protocol/job_token.hpp"

namespace ciorch::runner {
namespace {

expr::Object runner_context(const protocol::JobLayout& layout, bool debugs) {
    // Never "github-hosted": on those, real actions delete system folders to make room.
    expr::Object runner{{"os", std::string(system_name)},
                        {"arch", layout.architecture},
                        {"name", layout.name},
                        {"environment", "self-hosted"},
                        {"temp", system_spelling(layout.temp)},
                        {"tool_cache", system_spelling(layout.tool_cache)},
                        {"workspace", system_spelling(layout.folder)}};
    if (debugs) runner.set("debug", "1");
    return runner;
}

}  // namespace

Job::Job(const RunnerContext& context, protocol::JobChannel& channel)
    : assignment(context.assignment),
      layout(context.layout),
      files(context.files),
      storage(context.storage),
      host_services(context.host_services),
      resume(context.resume),
      log(channel, assignment.debug, context.add_secret),
      processes(channel),
      matchers(layout.workspace),
      channel_(channel),
      start_action_(context.start_action),
      contexts_(assignment.contexts.members()),
      base_variables_(layout.variables) {
    for (const auto& secret : assignment.masks) log.masker().add(secret);

    expr::Object github(assignment.contexts["github"].members(), 2);
    files.make(event_path(), assignment.event);
    if (assignment.reads_event) github.set("event", value_or_throw(expr::parse_json(assignment.event)));
    github.set("event_path", system_spelling(event_path()));
    github.set("workspace", system_spelling(layout.workspace));
    contexts_.set("github", std::move(github));
    contexts_.set("runner", runner_context(layout, assignment.debug));

    base_variables_["CI"] = "true";
    for (const auto& [name, value] : assignment.env) os::set_variable(base_variables_, name, value);
}

std::string Job::new_stem() {
    return fmt::format("{}/_{}", layout.folder.native(), ++stems_);
}

void Job::fail(const std::string& reason) {
    if (!failure_ && !is_cancelled()) failure_ = reason;
    failed_ = true;
}

protocol::JobResult Job::result() {
    if (failure_) return {Conclusion::failure, *failure_};
    return {is_cancelled() ? Conclusion::cancelled : Conclusion::success};
}

void Job::report_refs_of(const Path& checkout) {
    if (!assignment.reports_refs) return;
    refs_.watch(checkout);
    processes.keep_looking([this] {
        Strings names = refs_.take_new();
        // Unlike a commit, a tag of that name may be pushed by a person, and surely is when the job has no token.
        std::erase_if(names, [&](const std::string& name) {
            return log.masker().occurs_in(name) || (name.starts_with("refs/") && token().empty());
        });
        if (names.empty()) return;
        channel_.send(protocol::MadeRefs{std::move(names)});
        channel_.flush();  // it must be there before the push's webhook
    });
}

void Job::set_token(const std::string& token) {
    contexts_ = protocol::with_token(contexts_, token);
}

const StringMap& Job::service_variables() {
    if (service_variables_.empty()) {
        builtin::Services services = start_action_
                                         ? builtin::await_services(starter(builtin::serve_toolkit, invocation({}, {})))
                                         : builtin::start_services(storage);
        log.masker().add(services.token);
        service_processes_ = {services.process};
        service_variables_ = std::move(services.variables);
        service_variables_["ACTIONS_CACHE_MODE"] = replace_all(name_of(assignment.cache_mode), "_", "-");
    }
    return service_variables_;
}

builtin::Invocation Job::invocation(expr::Value inputs, StringMap env) const {
    return {.storage = storage,
            .host_services = host_services,
            .layout = layout,
            .inputs = std::move(inputs),
            .github = *contexts_.find("github"),
            .env = std::move(env),
            .workspace = layout.workspace,
            .temp = layout.temp,
            // A process that is in the folder already would not see a view.
            .may_share_checkout = may_share_checkout && !os::ProcessTree::has_children()};
}

ProcessMonitor::Start Job::starter(builtin::Entry entry, const builtin::Invocation& call) const {
    if (!start_action_) return starter([entry, &call] { entry(call); });
    return [this, entry, &call](os::Outputs outputs) {
        return start_action_(builtin::describe_call(entry, call), outputs);
    };
}

ProcessMonitor::Start Job::starter(std::function<void()> work) {
    return [work = std::move(work)](os::Outputs outputs) {
        return os::spawn([&] { return builtin::run(work); }, outputs);
    };
}

os::ExitStatus Job::run_in_subprocess(const ProcessMonitor::Start& start, const std::shared_ptr<Commands>& commands,
                                      StopToken& stop_token) {
    const os::ExitStatus status = processes.run(start, commands, stop_token);
    std::erase_if(commands->effects().state, [&](const auto& state) {
        const bool is_checkout =
            state.first == builtin::own_plain_checkout || state.first == builtin::own_other_checkout;
        if (is_checkout && resume.watch_checkout)
            resume.watch_checkout({state.second, state.first == builtin::own_plain_checkout});
        return is_checkout;
    });
    return status;
}

Effects Job::perform(const ProcessMonitor::Start& start, const std::shared_ptr<StepLog>& step_log,
                     StopToken& stop_token) {
    const auto commands = std::make_shared<Commands>(step_log, matchers, true);
    commands->keep_errors();
    const os::ExitStatus status = run_in_subprocess(start, commands, stop_token);
    const std::string& cause = commands->effects().last_error;
    if (!status.ok()) throw Error("{}", cause.empty() ? status.describe() : cause);
    return std::move(commands->effects());
}

}  // namespace ciorch::runner
