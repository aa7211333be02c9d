#include "../other_posix/system.hpp"

#include <array>
#include <cstdio>

#include <fcntl.h>
#include <mach-o/dyld.h>
#include <sys/param.h>
#include <sys/sysctl.h>

#include "ciorch/os/cpu_model.hpp"
#include "ciorch/os/platform.hpp"
#include "ciorch/os/shared_library.hpp"

namespace ciorch::os {
namespace {

std::string kernel_text(const char* name) {
    std::array<char, 256> text{};
    std::size_t size = text.size() - 1;
    return sysctlbyname(name, text.data(), &size, nullptr, 0) == 0 ? text.data() : "";
}

}  // namespace

std::vector<ProcessEntry> list_processes() {
    std::array name{CTL_KERN, KERN_PROC, KERN_PROC_ALL};
    std::vector<kinfo_proc> table(256);
    std::size_t size = 0;
    do {
        table.resize(4 * table.size());
        size = table.size() * sizeof(kinfo_proc);
        errno = 0;
    } while (sysctl(name.data(), name.size(), table.data(), &size, nullptr, 0) != 0 && errno == ENOMEM);
    if (errno != 0) throw_system_error(errno, "cannot list the processes");
    table.resize(size / sizeof(kinfo_proc));
    std::vector<ProcessEntry> processes;
    for (const kinfo_proc& each : table) {
        if (each.kp_proc.p_stat != SZOMB) processes.push_back({each.kp_proc.p_pid, each.kp_eproc.e_ppid});
    }
    return processes;
}

bool rename_to_new(const Path& from, const Path& to) {
    return renamex_np(from.c_str(), to.c_str(), RENAME_EXCL) == 0;
}

Path real_path_of(int fd) {
    std::array<char, MAXPATHLEN> path{};
    if (fcntl(fd, F_GETPATH, path.data()) != 0) throw_system_error(errno, "cannot tell where a file is");
    return path.data();
}

ProgramFiles own_program_files() {
    std::uint32_t size = 0;
    _NSGetExecutablePath(nullptr, &size);
    std::string path(size, '\0');
    _NSGetExecutablePath(path.data(), &size);
    const Path program = os::canonical(path.c_str());
    return {.program = program, .command = {program}};
}

std::string distribution(const Path& /*root*/) {
    return "macos-" + split(kernel_text("kern.osproductversion"), '.').front();
}

std::string cpu_model() {
    const std::string name = kernel_text("machdep.cpu.brand_string");
    return name.empty() ? architecture() : name;
}

}  // namespace ciorch::os
