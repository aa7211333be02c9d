#include "ciorch/os/platform.hpp"

#include <algorithm>

#include <sched.h>
#include <unistd.h>

#include "ciorch/os/cpu_model.hpp"
#include "ciorch/os/linux/memory_group.hpp"
#include "ciorch/os/linux/sandbox.hpp"

namespace ciorch::os {

StringMap release(const Path& root) {
    StringMap keys;
    for (const auto& line : nonblank_lines(read_file(resolve_in(root, "/etc/os-release")).value_or(""))) {
        const Strings parts = split(replace_all(line, "\"", ""), '=');
        if (parts.size() == 2) keys[parts[0]] = parts[1];
    }
    return keys;
}

std::string distribution(const Path& root) {
    StringMap keys = release(root);
    const std::string name = keys.contains("ID") ? keys["ID"] : "linux";
    return keys.contains("VERSION_ID") ? name + "-" + keys["VERSION_ID"] : name;
}

unsigned cpu_count() {
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return static_cast<unsigned>(CPU_COUNT(&allowed));
    return static_cast<unsigned>(std::max(sysconf(_SC_NPROCESSORS_ONLN), 1L));
}

std::string cpu_model() {
    constexpr std::size_t first_processor = 4096;
    for (const std::string& line : nonblank_lines(read_file("/proc/cpuinfo", first_processor).value_or(""))) {
        std::string value(trim(std::string_view(line).substr(line.find(':') + 1)));
        if (line.starts_with("model name")) return value;
        if (line.starts_with("CPU part")) return fmt::format("{} part {}", architecture(), value);
    }
    return architecture();
}

std::string_view print_environment_command() {
    return "cat /proc/self/environ";  // not every `env` has -0
}

void try_memory_limit(std::uint64_t bytes) {
    const MemoryGroup trial(bytes);
}

bool has_linux_features() {
    return true;
}

bool apparmor_restricts_namespaces() {
    return read_file("/proc/sys/kernel/apparmor_restrict_unprivileged_userns").value_or("").starts_with('1');
}

Path shared_memory_folder() {
    // Unlike /tmp it is the same for services, and unlike /run/lock it is open to all on every distribution.
    return "/dev/shm";
}

}  // namespace ciorch::os
