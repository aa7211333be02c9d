#include "ciorch/environment/limits.hpp"
#include "ciorch/os/topology.hpp"
#include "ciorch/os/tree_limits.hpp"

#include "../environments/kinds.hpp"

namespace ciorch::agent {

protocol::JobResult run_on_machine(const JobContext& job) {
    const std::uint64_t most_processes = environment::process_limit(job.settings.options);
    std::optional<os::TreeLimits> limits;
    try {
        limits.emplace(job.allocation.memory, most_processes);
    } catch (const Error& error) {
        if (job.allocation.memory > 0)
            job.log.warn(fmt::format("the job's memory is reserved, but no limit can be enforced: {}", error.what()));
    }
    if (const auto& [cpus, node] = job.allocation.pinning; !cpus.empty()) os::pin(cpus, node);
    protocol::JobResult result = run_job(job.runner_context, job.agent);

    const auto refused = limits ? limits->refusals() : os::TreeLimits::Refusals();
    if (refused.memory)
        fail_for_limit(
            job, result,
            "out of memory: a process was refused more at the job's limit of " + format_size(job.allocation.memory));
    if (refused.process)
        fail_for_limit(
            job, result,
            fmt::format("too many processes: the job has wanted more than the {} of --max-processes", most_processes));
    return result;
}

}  // namespace ciorch::agent
