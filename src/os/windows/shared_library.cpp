#include "ciorch/os/shared_library.hpp"

#include "win32.hpp"

namespace ciorch::os {
namespace {

Path file_of_module(HMODULE module) {
    return to_utf8(fill_text([&](wchar_t* text, DWORD size) { return GetModuleFileNameW(module, text, size); }));
}

}  // namespace

/// From beside the program or from the system, and never from the current folder, which may be a job's.
SharedLibrary::SharedLibrary(const char* name)
    : handle_(LoadLibraryExW(to_utf16(name).c_str(), nullptr,
                             LOAD_LIBRARY_SEARCH_APPLICATION_DIR | LOAD_LIBRARY_SEARCH_SYSTEM32)) {}

Path SharedLibrary::file() const {
    return handle_ == nullptr ? Path() : file_of_module(static_cast<HMODULE>(handle_));
}

void* SharedLibrary::address_of(const char* name) const {
    return handle_ == nullptr ? nullptr : reinterpret_cast<void*>(GetProcAddress(static_cast<HMODULE>(handle_), name));
}

ProgramFiles own_program_files() {
    const Path program = file_of_module(nullptr);
    return {.program = program, .command = {program}};
}

}  // namespace ciorch::os
