#pragma once

#include "ciorch/builtin/actions.hpp"
#include "ciorch/runner/failed_step.hpp"
#include "ciorch/runner/runner.hpp"

#include "made_refs.hpp"
#include "process_monitor.hpp"

namespace ciorch::runner {

/// What all steps of a job share.
class Job {
public:
    Job(const RunnerContext& context, protocol::JobChannel& channel);

    const protocol::Assignment& assignment;
    const protocol::JobLayout& layout;
    environment::ScratchFiles& files;
    protocol::JobStorage& storage;
    builtin::HostServices& host_services;
    const ResumeContext& resume;
    JobLog log;
    ProcessMonitor processes;
    Matchers matchers;
    /// `defaults.run`, of the job over that of the workflow.
    expr::Object run_defaults;
    /// False when a container may need the job's files, which it would not find in a view.
    bool may_share_checkout = false;
    bool has_failed_to_provide_conda = false;
    bool has_warned_of_gpus = false;
    /// The entries of a base's tool cache that were there when the last step ended.
    std::vector<Path> cached_tools;
    /// The first step that has failed. It is not masked yet.
    std::optional<FailedStep> failed_step;

    /// The expression contexts that stay the same from step to step.
    const expr::Object& contexts() const { return contexts_; }
    /// The variables below all of a workflow's.
    const StringMap& base_variables() const { return base_variables_; }
    std::string event_path() const { return layout.folder.native() + "/_event.json"; }
    /// A path in the job's folder that nothing else uses, to add an extension to.
    std::string new_stem();
    std::size_t stem_count() const { return stems_; }
    void set_stem_count(std::size_t count) { stems_ = count; }
    /// Whether a process that a step has started is still there.
    bool has_leftover_processes() const { return os::ProcessTree::has_descendants(service_processes_); }

    bool is_cancelled() { return processes.job_stop_token().reason() != Stop::none; }
    const bool& has_failed() const { return failed_; }
    /// The first failure decides the result, unless a cancel came before it.
    void fail(const std::string& reason);
    protocol::JobResult result();

    /// From now on, the coordinator is told of the commits and tags that are made there.
    void report_refs_of(const Path& checkout);
    const std::string& token() const { return (*contexts_.find("github"))["token"].string(); }
    /// For the expressions of later steps.
    void set_token(const std::string& token);

    /// For JavaScript actions. The first call starts the services.
    const StringMap& service_variables();

    builtin::Invocation invocation(expr::Value inputs, StringMap env) const;
    /// These give what starts the work in a process of its own, as builtin::run() runs it. Their arguments must outlive
    /// that. Only the first works on every system.
    ProcessMonitor::Start starter(builtin::Entry entry, const builtin::Invocation& call) const;
    static ProcessMonitor::Start starter(std::function<void()> work);

    os::ExitStatus run_in_subprocess(const ProcessMonitor::Start& start, const std::shared_ptr<Commands>& commands,
                                     StopToken& stop_token);
    /// The same for work that is no step. Throws Error with the cause of a failure, which is not in the log.
    Effects perform(const ProcessMonitor::Start& start, const std::shared_ptr<StepLog>& step_log,
                    StopToken& stop_token);

private:
    protocol::JobChannel& channel_;
    ActionStarter start_action_;
    RefWatcher refs_;
    expr::Object contexts_;
    StringMap base_variables_;
    StringMap service_variables_;
    std::set<os::Pid> service_processes_;
    std::size_t stems_ = 0;
    bool failed_ = false;
    std::optional<std::string> failure_;
};

}  // namespace ciorch::runner
