#include "ciorch/os/shared_library.hpp"

#include <dlfcn.h>
#include <link.h>
#include <sys/auxv.h>

namespace ciorch::os {

SharedLibrary::SharedLibrary(const char* name) : handle_(dlopen(name, RTLD_LAZY | RTLD_LOCAL)) {}

void* SharedLibrary::address_of(const char* name) const {
    return handle_ == nullptr ? nullptr : dlsym(handle_, name);
}

ProgramFiles own_program_files() {
    ProgramFiles files{std::filesystem::read_symlink("/proc/self/exe")};
    const auto note = [](dl_phdr_info* object, std::size_t, void* data) {
        auto& found = *static_cast<ProgramFiles*>(data);
        if (object->dlpi_addr == getauxval(AT_BASE)) {
            found.loader = object->dlpi_name;
        } else if (object->dlpi_name[0] == '/') {
            found.libraries.emplace_back(object->dlpi_name);
        }
        return 0;
    };
    dl_iterate_phdr(note, &files);
    return files;
}

}  // namespace ciorch::os
