// Jobs whose steps run where the agent does: on the machine itself, or in a pod.

#include "ciorch/os/linux/memory_group.hpp"

#include "../worker.hpp"
#include "kinds.hpp"

namespace ciorch::agent {
namespace {

class HostEnvironment : public JobEnvironment {
public:
    using JobEnvironment::JobEnvironment;

    void prepare() override {
        name_own_gpus(job_);
        set_up_containers(job_);
    }

    protocol::JobResult run() override { return run_on_machine(job_); }

    void save(SavedFailure& /*failure*/, const environment::FailedCell& /*cell*/, std::uint64_t /*room*/) override {}

    /// The locks of GPUs, and those of a worker in another process, stay with the launcher until the supervisor ends.
    bool leaves_supervisor_unchanged() const override {
        return !job_.worker_has_started && job_.allocation.pinning.cpus.empty() && job_.assignment.resources.gpus == 0;
    }
};

/// The pod is the job's container, and has its services.
class PodEnvironment : public HostEnvironment {
public:
    PodEnvironment(const JobContext& job, environment::Pod pod) : HostEnvironment(job), pod_(std::move(pod)) {}

    protocol::Platform obtain() override { return {job_.needs.has_container() ? container_platform(job_) : "", "pod"}; }

    void prepare() override {
        job_.layout.containers = pod_.containers;
        add_container_variables(job_);
        name_own_gpus(job_);
        add_sudo_shim(job_.layout);
    }

    protocol::JobResult run() override {
        protocol::JobResult result = HostEnvironment::run();
        if (os::MemoryGroup::container_has_killed())
            fail_for_limit(job_, result, "out of memory: a process was killed at the pod's limit");
        return result;
    }

private:
    environment::Pod pod_;
};

}  // namespace

std::unique_ptr<JobEnvironment> make_host_environment(const JobContext& job, std::optional<environment::Pod> pod) {
    if (pod) return std::make_unique<PodEnvironment>(job, std::move(*pod));
    return std::make_unique<HostEnvironment>(job);
}

}  // namespace ciorch::agent
