// What src/os/macos provides, for Linux.

#include "../../src/os/other_posix/system.hpp"

#include <cstdio>

#include <fcntl.h>

#include "ciorch/os/cpu_model.hpp"
#include "ciorch/os/platform.hpp"
#include "ciorch/os/shared_library.hpp"

extern const char* const ciorch_version = "portable";

namespace ciorch::os {

std::vector<ProcessEntry> list_processes() {
    std::vector<ProcessEntry> processes;
    for (const std::string& name : list_names("/proc")) {
        try {
            const std::string status = parse_count(name) ? read_file("/proc/" + name + "/stat").value_or("") : "";
            const Strings fields = split(std::string_view(status).substr(status.rfind(')') + 1), ' ');
            if (fields.size() > 2 && fields[1] != "Z") processes.push_back({std::stoi(name), std::stoi(fields[2])});
        } catch (const Error&) {
            continue;  // it ended while being read
        }
    }
    return processes;
}

bool rename_to_new(const Path& from, const Path& to) {
    return renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), RENAME_NOREPLACE) == 0;
}

Path real_path_of(int fd) {
    return os::read_symlink(fmt::format("/proc/self/fd/{}", fd));
}

ProgramFiles own_program_files() {
    const Path program = os::read_symlink("/proc/self/exe");
    return {.program = program, .command = {program}};
}

std::string distribution(const Path& /*root*/) {
    return "linux";
}

std::string cpu_model() {
    return architecture();
}

}  // namespace ciorch::os
