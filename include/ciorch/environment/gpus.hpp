#pragma once

#include "ciorch/base/error.hpp"
#include "ciorch/base/resources.hpp"
#include "ciorch/base/text.hpp"
#include "ciorch/os/files.hpp"

namespace ciorch::environment {

struct FoundGpu {
    Gpu gpu;
    /// As nvidia-smi numbers it: `1`, or `1:0` for a MIG instance.
    std::string index;
    /// Why it cannot be used, as when it has fallen off the bus; empty when it can.
    std::string fault;
};

/// Asks NVML. A device that is split by MIG is given as its instances. Fails with why NVML gives no answer.
Result<std::vector<FoundGpu>> discover_gpus();

/// Those to hand out: the `declared` ids, or else all that were found, and of these what `visible` names if it is set.
/// None has a fault. An id is an index, a UUID or the start of one. Throws Error for an id that is empty or repeated.
std::vector<Gpu> choose_gpus(const std::vector<FoundGpu>& found, const Strings& declared,
                             const std::optional<std::string>& visible);

/// What a sandbox needs of /dev to use `gpus`, or all GPUs when that is unset.
std::vector<Path> gpu_device_files(const std::optional<std::vector<Gpu>>& gpus);

Strings ids_of(const std::vector<Gpu>& gpus);

}  // namespace ciorch::environment
