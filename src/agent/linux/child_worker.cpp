#include "ciorch/environment/limits.hpp"
#include "ciorch/os/linux/memory_group.hpp"
#include "ciorch/os/topology.hpp"

#include "../environments/kinds.hpp"
#include "../relay.hpp"
#include "../resume/job_resume.hpp"
#include "../worker.hpp"

namespace ciorch::agent {
namespace {

std::unique_ptr<os::MemoryGroup> limit_memory(const JobContext& job) {
    if (job.allocation.memory == 0) return nullptr;
    try {
        auto group = std::make_unique<os::MemoryGroup>(job.allocation.memory);
        os::write_file(environment::SupervisorFolder(job.layout.job_folder).cgroup_record(), group->folder().native());
        return group;
    } catch (const Error& error) {
        job.log.warn(fmt::format("the job's memory is reserved, but no limit can be enforced: {}", error.what()));
        return nullptr;
    }
}

}  // namespace

protocol::JobResult run_in_child(const JobContext& job, const os::SandboxPlan* plan,
                                 std::optional<os::Sandbox>& sandbox) {
    const environment::SupervisorFolder own(job.layout.job_folder);
    os::make_folders(own.inbox());
    const auto memory = limit_memory(job);
    auto ends = os::LocalChannel::make_pair();
    const bool waits = memory || job.resume != nullptr;
    std::vector kept{ends.second.fd()};
    if (job.resume != nullptr) kept.push_back(job.resume->worker_fd());
    const auto work = [&] {
        if (waits && !ends.second.receive()) return;
        if (const auto& [cpus, node] = job.allocation.pinning; !cpus.empty()) os::pin(cpus, node);
        protocol::JobChannel channel(std::move(ends.second).into_stream());
        run_worker(job.assignment, job.layout, channel,
                   job.resume != nullptr ? job.resume->worker_context() : runner::ResumeContext());
    };
    const os::Fd calls = os::listen_at(call_socket(own.inbox()));
    os::Pid worker = 0;
    try {
        worker = plan != nullptr ? sandbox.emplace(*plan, kept, work).pid() : os::fork_process(kept, work);
    } catch (const Error& error) {
        throw os::MachineError("{}", error.what());
    }
    ends.second.close();
    if (memory) memory->add(worker);
    if (job.resume != nullptr) job.resume->attach_worker(sandbox ? &*sandbox : nullptr);
    if (waits) ends.first.send();
    job.worker_has_started = true;
    job.host_services.attach_worker(sandbox ? &*sandbox : nullptr, job.lock_holder);
    std::optional<environment::SandboxLimits> limits;
    std::optional<std::string> excess;
    if (sandbox)
        limits.emplace(job.settings.options, *sandbox, std::vector{job.layout.job_folder, own.sandbox()},
                       plan->ids == os::Ids::all);
    protocol::JobChannel channel(std::move(ends.first).into_stream());
    protocol::JobResult result =
        relay(job, calls.get(), channel, limits ? std::optional(environment::SandboxLimits::interval) : std::nullopt,
              [&] { return (excess = limits->excess()).has_value(); });
    os::ProcessTree::kill_child(worker);
    if (sandbox) sandbox->end();
    if (limits && !excess) excess = limits->excess(true);
    os::ProcessTree::kill_descendants();
    if (excess) fail_for_limit(job, result, *excess);
    check_memory(job, result, memory && memory->has_killed());
    return result;
}

os::Pid spawn_within_allocation(const JobContext& job, const os::Command& command, os::Outputs outputs,
                                std::function<bool()>& has_killed) {
    const std::shared_ptr<os::MemoryGroup> memory = limit_memory(job);
    if (memory) has_killed = [memory] { return memory->has_killed(); };
    const auto start = [&]() -> int {
        constexpr os::Pid itself = 0;
        if (memory) memory->add(itself);
        if (const auto& [cpus, node] = job.allocation.pinning; !cpus.empty()) os::pin(cpus, node);
        os::replace_process(command);
    };
    return os::spawn(start, outputs);
}

protocol::JobResult run_on_machine(const JobContext& job) {
    if (std::optional<os::Sandbox> none; job.allocation.memory > 0 || job.resume != nullptr)
        return run_in_child(job, nullptr, none);
    if (const auto& [cpus, node] = job.allocation.pinning; !cpus.empty()) os::pin(cpus, node);
    return run_job(job.runner_context, job.agent);
}

}  // namespace ciorch::agent
