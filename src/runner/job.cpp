#include "job.hpp"

#include "ciorch/builtin/services.hpp"
#include "ciorch/expr/json.hpp"

namespace ciorch::runner {
namespace {

expr::Object runner_context(const environment::Host& host, bool debugs) {
    const environment::HostSettings& settings = host.settings();
    // Never "github-hosted": on those, real actions delete system folders to make room.
    expr::Object runner{{"os", "Linux"},
                        {"arch", settings.architecture},
                        {"name", settings.name},
                        {"environment", "self-hosted"},
                        {"temp", host.temp().native()},
                        {"tool_cache", settings.tool_cache.native()},
                        {"workspace", host.folder().native()}};
    if (debugs) runner.set("debug", "1");
    return runner;
}

}  // namespace

Job::Job(const protocol::Assignment& assigned, environment::Host& place, protocol::Supplies& stock,
         protocol::Channel& channel)
    : assignment(assigned),
      host(place),
      supplies(stock),
      log(channel, assigned.debug),
      supervisor(channel),
      matchers(place.workspace()),
      contexts_(assigned.contexts.members()),
      base_variables_(place.variables()) {
    for (const auto& secret : assignment.masks) log.masker().add(secret);

    expr::Object github(assignment.contexts["github"].members(), 2);
    host.files().make(event_path(), assignment.event);
    if (assignment.reads_event) github.set("event", value_or_throw(expr::parse_json(assignment.event)));
    github.set("event_path", event_path());
    github.set("workspace", host.workspace().native());
    contexts_.set("github", std::move(github));
    contexts_.set("runner", runner_context(host, assignment.debug));

    base_variables_["CI"] = "true";
    for (const auto& [name, value] : assignment.env) base_variables_[name] = value;
}

std::string Job::new_stem() {
    return fmt::format("{}/_{}", host.folder().native(), ++stems_);
}

void Job::fail(const std::string& reason) {
    if (!failure_ && !is_cancelled()) failure_ = reason;
    failed_ = true;
}

protocol::JobResult Job::result() {
    if (failure_) return {Conclusion::failure, *failure_};
    return {is_cancelled() ? Conclusion::cancelled : Conclusion::success};
}

const StringMap& Job::service_variables() {
    if (service_variables_.empty()) {
        builtin::Services services = builtin::start_services(supplies);
        log.masker().add(services.token);
        service_variables_ = std::move(services.variables);
        service_variables_["ACTIONS_CACHE_MODE"] = replace_all(name_of(assignment.cache_mode), "_", "-");
    }
    return service_variables_;
}

os::ExitStatus Job::run_builtin(builtin::Entry entry, builtin::Invocation invocation,
                                const std::shared_ptr<Commands>& commands, Watch& watch) {
    invocation.github = *contexts_.find("github");
    invocation.workspace = host.workspace();
    invocation.temp = host.temp();
    const auto body = [&] { return builtin::run(entry, invocation); };
    return supervisor.run([&](os::Outputs outputs) { return os::spawn(body, outputs); }, commands, watch);
}

}  // namespace ciorch::runner
