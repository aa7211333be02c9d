#include "gpu_variable.hpp"

#include <algorithm>
#include <utility>

#include "ciorch/base/units.hpp"

namespace ciorch::runner {
namespace {

constexpr const char* gpu_variable = "CUDA_VISIBLE_DEVICES";

bool shares_gpus(const Job& job) {
    return job.assignment.gpus && !job.layout.has_own_devices;
}

Strings gpus_in(const StringMap& variables) {
    return comma_list(value_of(variables, gpu_variable));
}

void warn_once(const StepContext& context, const std::string& text) {
    if (!std::exchange(context.job.has_warned_of_gpus, true)) context.log->warning(text);
}

}  // namespace

void keep_to_own_gpus(const StepContext& context, StringMap& variables) {
    if (!shares_gpus(context.job)) return;
    const Strings own = gpus_in(context.job.layout.variables);
    const Strings wanted = gpus_in(variables);
    const auto is_own = [&](const std::string& id) { return contains(own, id); };
    if (std::ranges::all_of(wanted, is_own) || wanted.front() == "-1") return;
    Strings given;
    for (const auto& id : wanted) {
        const auto index = parse_count(id);
        const std::string gpu = index && *index < own.size() ? own[*index] : id;
        if (is_own(gpu)) {
            if (!contains(given, gpu)) given.push_back(gpu);
        } else {
            warn_once(context, fmt::format("{} names '{}', which is not among the job's {} GPUs; ask for more with "
                                           "'resources: {{gpus: N}}' or the label 'gpu=N'",
                                           gpu_variable, id, own.size()));
        }
    }
    variables[gpu_variable] = join(given, ",");
}

void warn_of_gpu_indices(const StepContext& context, std::string_view script) {
    if (!shares_gpus(context.job)) return;
    const auto is_index = [](const std::string& id) { return parse_count(id).has_value(); };
    const bool lacks_other_devices =
        context.job.layout.has_sandbox() && std::ranges::none_of(gpus_in(context.job.layout.variables), is_index);
    if (lacks_other_devices) return;
    const std::string assignment = std::string(gpu_variable) + "=";
    for (auto at = script.find(assignment); at != std::string_view::npos; at = script.find(assignment, at + 1)) {
        const std::string_view value = script.substr(at + assignment.size());
        if (const auto digit = value.find_first_of("0123456789"); digit <= 1 && digit == value.find_first_not_of("\"'"))
            warn_once(context, fmt::format("the script sets {} to an index of the machine, which may be another job's "
                                           "GPU; in 'env' it would count among this job's own",
                                           gpu_variable));
    }
}

}  // namespace ciorch::runner
