#include "platform_warnings.hpp"

#include <algorithm>

namespace ciorch::coordinator {

protocol::Platform stand_in_of(const schedule::Machine& machine, const plan::Demand& demand,
                               const protocol::Assignment& assignment) {
    const auto label = machine.stands_in_for(demand);
    if (!label || !assignment.base.empty() || !assignment.image.empty() || assignment.body->container.is_set())
        return {};
    return {.stands_in_for = *label, .reason = "the job gets no base"};
}

void warn_of_unknown_gpus(ActiveRun& run, const std::string& agent, const protocol::Assignment& assignment) {
    if (assignment.resources.gpu_memory == 0 || !assignment.gpus ||
        std::ranges::count(*assignment.gpus, 0U, &Gpu::memory) == 0)
        return;
    run.warn_once(fmt::format("'gpu-memory' is not checked, since NVML does not know the GPUs of {}",
                              agent.empty() ? "--gpu-ids" : agent));
}

}  // namespace ciorch::coordinator
