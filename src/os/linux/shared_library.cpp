#include "ciorch/os/shared_library.hpp"

#include <dlfcn.h>
#include <link.h>
#include <sys/auxv.h>

#include "ciorch/os/platform.hpp"

namespace ciorch::os {
namespace {

/// As in a bundle. /proc/self/exe is then the loader.
bool was_started_by_loader() {
    return getauxval(AT_BASE) == 0;
}

Path file_mapped_at(unsigned long address) {
    for (const std::string& line : nonblank_lines(value_or_throw(read_file("/proc/self/maps")))) {
        const std::size_t dash = line.find('-');
        if (std::stoul(line, nullptr, 16) <= address && address < std::stoul(line.substr(dash + 1), nullptr, 16))
            return line.substr(line.find('/'));
    }
    throw Error("cannot find the file of this program");
}

}  // namespace

SharedLibrary::SharedLibrary(const char* name) : handle_(dlopen(name, RTLD_LAZY | RTLD_LOCAL)) {
    if (!was_started_by_loader()) return;
    // The loader's --library-path has taken the place of this, by which some clusters show NVIDIA's driver.
    for (const Path folder : split(environment_variable("LD_LIBRARY_PATH"), ':')) {
        if (handle_ == nullptr && folder.is_absolute()) handle_ = dlopen((folder / name).c_str(), RTLD_LAZY);
    }
}

Path SharedLibrary::file() const {
    link_map* loaded = nullptr;
    return handle_ != nullptr && dlinfo(handle_, RTLD_DI_LINKMAP, static_cast<void*>(&loaded)) == 0 ? loaded->l_name
                                                                                                    : "";
}

void* SharedLibrary::address_of(const char* name) const {
    return handle_ == nullptr ? nullptr : dlsym(handle_, name);
}

ProgramFiles own_program_files() {
    ProgramFiles files{std::filesystem::read_symlink("/proc/self/exe")};
    const auto note = [](dl_phdr_info* object, std::size_t, void* data) {
        auto& found = *static_cast<ProgramFiles*>(data);
        if (object->dlpi_addr == _r_debug.r_ldbase) {
            found.loader = object->dlpi_name;
        } else if (object->dlpi_name[0] == '/') {
            found.libraries.emplace_back(object->dlpi_name);
        }
        return 0;
    };
    dl_iterate_phdr(note, &files);
    if (was_started_by_loader()) {
        files.loader = std::exchange(files.program, file_mapped_at(getauxval(AT_ENTRY)));
        files.command = {files.loader, "--library-path", files.loader.parent_path()};
    }
    files.command.push_back(files.program);
    return files;
}

}  // namespace ciorch::os
