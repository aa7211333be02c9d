#pragma once

#include "ciorch/builtin/host_services.hpp"
#include "ciorch/environment/scratch_files.hpp"
#include "ciorch/os/process.hpp"
#include "ciorch/protocol/job_channel.hpp"
#include "ciorch/protocol/job_storage.hpp"
#include "ciorch/runner/progress.hpp"

namespace ciorch::runner {

/// Starts a process that gives `call` to builtin::make_call().
using ActionStarter = std::function<os::Pid(std::string call, os::Outputs outputs)>;

/// What the runner needs for a job.
struct RunnerContext {
    const protocol::Assignment& assignment;
    const protocol::JobLayout& layout;
    environment::ScratchFiles& files;
    protocol::JobStorage& storage;
    builtin::HostServices& host_services;
    /// Tells the supervisor of a value that a step has masked, before the next step starts.
    std::function<void(std::string_view)> add_secret;
    ResumeContext resume;
    /// Where it is set, built-in actions are not forked.
    ActionStarter start_action;
};

/// Runs one job in this process, which must have one thread and becomes the parent of all that the job leaves behind.
/// It sends events and takes cancels on `channel`, kills what is left, and returns the result, masked, to be sent.
protocol::JobResult run_job(const RunnerContext& context, protocol::JobChannel& channel);

}  // namespace ciorch::runner
