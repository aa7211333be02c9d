#include "ciorch/environment/gpus.hpp"

#include <algorithm>
#include <array>

#include "ciorch/os/shared_library.hpp"

namespace ciorch::environment {
namespace {

/// The few calls of nvml.h that discovery needs. Each returns 0 for success.
class Nvml {
public:
    using Device = void*;

    bool is_loaded() const { return static_cast<bool>(library_); }

    template <class... Arguments>
    int call(const char* name, Arguments... arguments) const {
        const auto function = library_.find<int(Arguments...)>(name);
        return function == nullptr ? -1 : function(arguments...);
    }

    Gpu describe(Device device, std::string device_file) const {
        std::array<unsigned long long, 3> total_free_used{};
        call("nvmlDeviceGetMemoryInfo", device, total_free_used.data());
        return {text("nvmlDeviceGetUUID", device), text("nvmlDeviceGetName", device), total_free_used[0],
                std::move(device_file)};
    }

    void add(unsigned index, std::vector<FoundGpu>& found) const {
        Device device = nullptr;
        if (call("nvmlDeviceGetHandleByIndex_v2", index, &device) != 0) return;  // lost, or not this user's
        unsigned minor = 0;
        const std::string file =
            call("nvmlDeviceGetMinorNumber", device, &minor) == 0 ? fmt::format("/dev/nvidia{}", minor) : "";
        unsigned is_split = 0;
        unsigned pending = 0;
        if (call("nvmlDeviceGetMigMode", device, &is_split, &pending) != 0 || is_split == 0) {
            found.push_back({describe(device, file), std::to_string(index)});
            return;
        }
        unsigned places = 0;
        call("nvmlDeviceGetMaxMigDeviceCount", device, &places);
        for (unsigned place = 0; place < places; ++place) {
            if (Device part = nullptr; call("nvmlDeviceGetMigDeviceHandleByIndex", device, place, &part) == 0)
                found.push_back({describe(part, file), fmt::format("{}:{}", index, place)});
        }
    }

private:
    std::string text(const char* name, Device device) const {
        std::array<char, 128> buffer{};
        call(name, device, buffer.data(), static_cast<unsigned>(buffer.size() - 1));
        return buffer.data();
    }

    os::SharedLibrary library_{"libnvidia-ml.so.1"};
};

/// Each that the id names, or one of which nothing more is known.
std::vector<Gpu> resolve(const std::vector<FoundGpu>& found, const std::string& id) {
    std::vector<Gpu> named;
    for (const auto& [gpu, index] : found) {
        if (index == id || index.starts_with(id + ":") || (id.find('-') == 3 && gpu.id.starts_with(id)))
            named.push_back(gpu);
    }
    if (named.empty()) named.push_back({id});
    return named;
}

}  // namespace

Result<std::vector<FoundGpu>> discover_gpus() {
    const Nvml nvml;
    if (!nvml.is_loaded()) return failed("there is no libnvidia-ml.so.1");
    if (const int code = nvml.call("nvmlInit_v2"); code != 0) return failed("NVML does not start (error {})", code);
    std::vector<FoundGpu> found;
    unsigned count = 0;
    nvml.call("nvmlDeviceGetCount_v2", &count);
    for (unsigned index = 0; index < count; ++index) nvml.add(index, found);
    nvml.call("nvmlShutdown");
    for (FoundGpu& each : found) {
        if (each.gpu.id.empty()) each.gpu.id = each.index;
    }
    return found;
}

std::vector<Gpu> choose_gpus(const std::vector<FoundGpu>& found, const Strings& declared,
                             const std::optional<std::string>& visible) {
    std::vector<Gpu> chosen;
    for (const auto& id : declared) {
        for (Gpu& gpu : resolve(found, id)) {
            if (id.empty() || contains(ids_of(chosen), gpu.id))
                throw Error("--gpu-ids has an id that is empty or given twice");
            chosen.push_back(std::move(gpu));
        }
    }
    if (declared.empty()) std::ranges::transform(found, std::back_inserter(chosen), &FoundGpu::gpu);
    if (!visible) return chosen;
    Strings allowed;
    for (const auto& id : split(*visible, ',')) append(allowed, ids_of(resolve(found, std::string(trim(id)))));
    std::erase_if(chosen, [&](const Gpu& gpu) { return !contains(allowed, gpu.id); });
    return chosen;
}

std::vector<Path> gpu_device_files(const std::optional<std::vector<Gpu>>& gpus) {
    if (gpus && gpus->empty()) return {};
    const bool takes_all = !gpus || std::ranges::count(*gpus, "", &Gpu::device) > 0;
    std::vector<Path> files;
    for (const auto& name : os::list_names("/dev")) {
        const std::string file = "/dev/" + name;
        const bool is_card = name.starts_with("nvidia") && parse_count(name.substr(6));
        const bool is_other_makers = name == "dri" || name == "kfd" || name == "accel";
        if (is_card || is_other_makers ? takes_all || std::ranges::count(*gpus, file, &Gpu::device) > 0
                                       : name.starts_with("nvidia") || name == "dxg" || name == "gdrdrv") {
            files.emplace_back(file);
        }
    }
    return files;
}

Strings ids_of(const std::vector<Gpu>& gpus) {
    Strings ids;
    std::ranges::transform(gpus, std::back_inserter(ids), &Gpu::id);
    return ids;
}

}  // namespace ciorch::environment
