#include "ciorch/environment/gpus.hpp"

#include <algorithm>
#include <array>

#include "ciorch/os/shared_library.hpp"

namespace ciorch::environment {
namespace {

constexpr const char* nvml_name = is_windows ? "nvml.dll" : "libnvidia-ml.so.1";

/// The few calls of nvml.h that discovery needs. Each returns 0 for success.
class Nvml {
public:
    using Device = void*;

    bool is_loaded() const { return static_cast<bool>(library_); }

    template <class... Arguments>
    int call(const char* name, Arguments... arguments) const {
        const auto function = library_.find<int(Arguments...)>(name);
        return function == nullptr ? function_not_found : function(arguments...);
    }

    std::string explain(int code) const {
        const auto words = library_.find<const char*(int)>("nvmlErrorString");
        return words == nullptr ? fmt::format("error {}", code) : words(code);
    }

    void add(unsigned index, std::vector<FoundGpu>& found) const {
        const std::string number = std::to_string(index);
        Device device = nullptr;
        int code = call("nvmlDeviceGetHandleByIndex_v2", index, &device);
        if (code == no_permission) return;
        unsigned is_split = 0;
        unsigned pending = 0;
        if (code == 0) code = call("nvmlDeviceGetMigMode", device, &is_split, &pending);
        if (is_fault(code)) {
            found.push_back({{number}, number, explain(code)});
            return;
        }
        unsigned minor = 0;
        const std::string file =
            call("nvmlDeviceGetMinorNumber", device, &minor) == 0 ? fmt::format("/dev/nvidia{}", minor) : "";
        if (is_split == 0) {
            found.push_back(describe(device, number, file));
            return;
        }
        unsigned places = 0;
        call("nvmlDeviceGetMaxMigDeviceCount", device, &places);
        for (unsigned place = 0; place < places; ++place) {
            if (Device part = nullptr; call("nvmlDeviceGetMigDeviceHandleByIndex", device, place, &part) == 0)
                found.push_back(describe(part, fmt::format("{}:{}", index, place), file));
        }
    }

private:
    static constexpr int not_supported = 3;
    static constexpr int no_permission = 4;
    static constexpr int function_not_found = 13;

    /// As opposed to something that this card, driver or user cannot be asked.
    static bool is_fault(int code) {
        return code != 0 && code != not_supported && code != no_permission && code != function_not_found;
    }

    FoundGpu describe(Device device, const std::string& index, const std::string& device_file) const {
        constexpr unsigned longest_text = 127;
        std::array<char, longest_text + 1> uuid{};
        std::array<char, longest_text + 1> model{};
        std::array<unsigned long long, 3> total_free_used{};
        const std::array codes{call("nvmlDeviceGetUUID", device, uuid.data(), longest_text),
                               call("nvmlDeviceGetMemoryInfo", device, total_free_used.data())};
        call("nvmlDeviceGetName", device, model.data(), longest_text);
        std::array<char, longest_text + 1> driver{};
        call("nvmlSystemGetDriverVersion", driver.data(), longest_text);
        const auto* const fault = std::ranges::find_if(codes, is_fault);
        return {{uuid[0] == 0 ? index : uuid.data(), model.data(), total_free_used[0], device_file, driver.data()},
                index,
                fault == codes.end() ? "" : explain(*fault)};
    }

    os::SharedLibrary library_{nvml_name};
};

/// As `GPU-` and `MIG-` start one.
bool is_gpu_uuid(std::string_view id) {
    return id.find('-') == 3;
}

/// CUDA does not count a card that is lost, so its index would lead a job to another. Such a card may not tell its
/// UUID.
bool is_faulty(const std::vector<FoundGpu>& found, const Gpu& gpu) {
    for (const FoundGpu& each : found) {
        if (each.gpu.id == gpu.id) return !each.fault.empty();
    }
    return is_gpu_uuid(gpu.id) && std::ranges::any_of(found, [](const FoundGpu& each) { return !each.fault.empty(); });
}

/// Each that the id names, or one of which nothing more is known.
std::vector<Gpu> resolve(const std::vector<FoundGpu>& found, const std::string& id) {
    std::vector<Gpu> named;
    for (const auto& [gpu, index, fault] : found) {
        if (index == id || index.starts_with(id + ":") || (is_gpu_uuid(id) && gpu.id.starts_with(id)))
            named.push_back(gpu);
    }
    if (named.empty()) named.push_back({id});
    return named;
}

}  // namespace

Result<std::vector<FoundGpu>> discover_gpus() {
    const Nvml nvml;
    if (!nvml.is_loaded()) return failed("there is no {}", nvml_name);
    if (const int code = nvml.call("nvmlInit_v2"); code != 0)
        return failed("NVML does not start ({})", nvml.explain(code));
    std::vector<FoundGpu> found;
    unsigned count = 0;
    const int code = nvml.call("nvmlDeviceGetCount_v2", &count);
    for (unsigned index = 0; code == 0 && index < count; ++index) nvml.add(index, found);
    nvml.call("nvmlShutdown");
    if (code != 0) return failed("NVML cannot count the GPUs ({})", nvml.explain(code));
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
    std::erase_if(chosen, [&](const Gpu& gpu) { return is_faulty(found, gpu); });
    if (!visible) return chosen;
    Strings allowed;
    for (const auto& id : split(*visible, ',')) {
        if (trim(id).starts_with('-')) break;  // to CUDA, it ends the list
        append(allowed, ids_of(resolve(found, std::string(trim(id)))));
    }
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
