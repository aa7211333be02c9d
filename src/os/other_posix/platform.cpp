#include "ciorch/os/platform.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include "ciorch/os/shared_library.hpp"
#include "ciorch/os/topology.hpp"
#include "ciorch/os/tree_limits.hpp"

namespace ciorch::os {

unsigned cpu_count() {
    return static_cast<unsigned>(std::max(sysconf(_SC_NPROCESSORS_ONLN), 1L));
}

std::vector<Core> usable_cores() {
    std::vector<Core> cores(cpu_count());
    for (unsigned cpu = 0; cpu < cores.size(); ++cpu) cores[cpu].cpus = {cpu};
    return cores;
}

/// macOS binds no process to a CPU, so a job's CPUs are only counted.
void pin(const std::vector<unsigned>& /*cpus*/, std::optional<unsigned> /*node*/) {}

TreeLimits::TreeLimits(std::uint64_t /*memory_bytes*/, std::uint64_t /*processes*/) {
    throw Error("this system cannot limit a tree of processes");
}

TreeLimits::~TreeLimits() = default;

// NOLINTNEXTLINE(readability-convert-member-functions-to-static): not so on Windows
TreeLimits::Refusals TreeLimits::refusals() const {
    return {};
}

std::string_view print_environment_command() {
    return "env -0";
}

Path shared_memory_folder() {
    return "/tmp";  // TMPDIR is each user's own
}

SharedLibrary::SharedLibrary(const char* name) : handle_(dlopen(name, RTLD_LAZY | RTLD_LOCAL)) {}

void* SharedLibrary::address_of(const char* name) const {
    return handle_ == nullptr ? nullptr : dlsym(handle_, name);
}

}  // namespace ciorch::os
