#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "ciorch/builtin/actions.hpp"
#include "ciorch/environment/host.hpp"

#include "supervisor.hpp"

namespace ciorch::runner {

/// The means that all steps of a job share.
class Job {
public:
    Job(const protocol::Assignment& assigned, environment::Host& place, protocol::Supplies& stock,
        protocol::Channel& channel);

    const protocol::Assignment& assignment;
    environment::Host& host;
    protocol::Supplies& supplies;
    JobLog log;
    Supervisor supervisor;
    Matchers matchers;
    /// `defaults.run`, of the job over that of the workflow.
    expr::Object run_defaults;

    /// Those that stay the same from step to step.
    const expr::Object& contexts() const { return contexts_; }
    /// The variables below all of a workflow's.
    const StringMap& base_variables() const { return base_variables_; }
    std::string event_path() const { return host.folder().native() + "/_event.json"; }
    /// A path in the job's folder that nothing else uses, to add an extension to.
    std::string new_stem();

    bool is_cancelled() { return supervisor.job_watch().verdict() != Stop::none; }
    const bool& has_failed() const { return failed_; }
    /// The first failure decides the result, unless a cancel came before it.
    void fail(const std::string& reason);
    protocol::JobResult result();

    /// For JavaScript actions. The first call starts the services.
    const StringMap& service_variables();
    /// Runs `entry` in a process of its own. `invocation` needs only its ref, inputs, state and env.
    os::ExitStatus run_builtin(builtin::Entry entry, builtin::Invocation invocation,
                               const std::shared_ptr<Commands>& commands, Watch& watch);

private:
    expr::Object contexts_;
    StringMap base_variables_;
    StringMap service_variables_;
    std::size_t stems_ = 0;
    bool failed_ = false;
    std::optional<std::string> failure_;
};

}  // namespace ciorch::runner
