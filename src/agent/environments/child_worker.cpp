#include "ciorch/environment/limits.hpp"
#include "ciorch/os/memory_group.hpp"
#include "ciorch/os/topology.hpp"

#include "../relay.hpp"
#include "../worker.hpp"
#include "kinds.hpp"

namespace ciorch::agent {
namespace {

std::unique_ptr<os::MemoryGroup> limit_memory(const JobContext& job) {
    if (job.share.memory == 0) return nullptr;
    try {
        auto group = std::make_unique<os::MemoryGroup>(job.share.memory);
        os::write_file(environment::KeeperFolder(job.site.job_folder).cgroup_record(), group->folder().native());
        return group;
    } catch (const Error& error) {
        job.log.warn(fmt::format("the job's memory is counted, and not limited: {}", error.what()));
        return nullptr;
    }
}

}  // namespace

protocol::JobResult run_in_child(const JobContext& job, const os::SandboxPlan* plan,
                                 std::optional<os::Sandbox>& sandbox) {
    const environment::KeeperFolder own(job.site.job_folder);
    os::make_folders(own.inbox());
    const auto memory = limit_memory(job);
    auto ends = os::make_socket_pair();
    const auto work = [&] {
        if (memory && !os::receive_descriptor(ends.second.get())) return;
        if (const auto& [cpus, node] = job.share.pinning; !cpus.empty()) os::pin(cpus, node);
        protocol::Channel channel(std::move(ends.second));
        work_apart(job.assignment, job.site, channel);
    };
    Relay relay(job.agent, own.inbox(), job.means.supplies, job.errands);
    const os::Pid worker = plan != nullptr ? sandbox.emplace(*plan, std::vector{ends.second.get()}, work).pid()
                                           : os::fork_process({ends.second.get()}, work);
    ends.second.close();
    if (memory) {
        memory->add(worker);
        os::send_descriptor(ends.first.get(), 0, -1);
    }
    job.errands.serve_apart(sandbox ? &*sandbox : nullptr, job.shelf);
    std::optional<environment::SandboxLimits> limits;
    std::optional<std::string> excess;
    if (sandbox) {
        limits.emplace(job.settings.options, *sandbox, std::vector{job.site.job_folder, own.sandbox()},
                       plan->ids == os::Ids::all);
        relay.watch(environment::SandboxLimits::interval, [&] { return (excess = limits->excess()).has_value(); });
    }
    protocol::Channel channel(std::move(ends.first));
    protocol::JobResult result = relay.run(channel);
    os::Reaper::kill_child(worker);
    if (sandbox) sandbox->end();
    if (limits && !excess) excess = limits->excess(true);
    os::Reaper::kill_descendants();
    if (excess) fail_for_limit(job, result, *excess);
    check_memory(job, result, memory && memory->has_killed());
    return result;
}

}  // namespace ciorch::agent
