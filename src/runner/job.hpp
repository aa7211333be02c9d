#pragma once

#include "ciorch/builtin/actions.hpp"
#include "ciorch/runner/runner.hpp"
#include "ciorch/runner/scene.hpp"

#include "supervisor.hpp"

namespace ciorch::runner {

/// The means that all steps of a job share.
class Job {
public:
    Job(const Means& means, protocol::Channel& channel);

    const protocol::Assignment& assignment;
    const protocol::Site& site;
    environment::ScratchFiles& files;
    protocol::Supplies& supplies;
    builtin::Keeper& keeper;
    JobLog log;
    Supervisor supervisor;
    Matchers matchers;
    /// `defaults.run`, of the job over that of the workflow.
    expr::Object run_defaults;
    /// False when a container may need the job's files, which it would not find in a view.
    bool may_share_checkout = false;
    bool has_failed_to_provide_conda = false;
    bool has_warned_of_gpus = false;
    /// The entries of a base's tool cache that were there when the last step ended.
    std::vector<Path> cached_tools;
    /// With its secrets still in it.
    std::optional<Scene> scene;

    /// Those that stay the same from step to step.
    const expr::Object& contexts() const { return contexts_; }
    /// The variables below all of a workflow's.
    const StringMap& base_variables() const { return base_variables_; }
    std::string event_path() const { return site.folder.native() + "/_event.json"; }
    /// A path in the job's folder that nothing else uses, to add an extension to.
    std::string new_stem();

    bool is_cancelled() { return supervisor.job_watch().verdict() != Stop::none; }
    const bool& has_failed() const { return failed_; }
    /// The first failure decides the result, unless a cancel came before it.
    void fail(const std::string& reason);
    protocol::JobResult result();

    /// For JavaScript actions. The first call starts the services.
    const StringMap& service_variables();

    builtin::Invocation invocation(expr::Value inputs, StringMap env) const;
    /// Runs `work` as builtin::run() does, in a process of its own.
    os::ExitStatus run_apart(const std::function<void()>& work, const std::shared_ptr<Commands>& commands,
                             Watch& watch);
    /// The same for work that is no step. Throws Error with the cause of a failure, which is not in the log.
    Effects perform(const std::function<void()>& work, const std::shared_ptr<StepLog>& step_log, Watch& watch);

private:
    expr::Object contexts_;
    StringMap base_variables_;
    StringMap service_variables_;
    std::size_t stems_ = 0;
    bool failed_ = false;
    std::optional<std::string> failure_;
};

}  // namespace ciorch::runner
