#include "conda_layout.hpp"

#include "ciorch/os/process.hpp"

namespace ciorch::builtin {
namespace {

constexpr std::string_view conda_system = by_system("linux", "osx", "win");

}  // namespace

std::string conda_platform(std::string_view architecture) {
    const StringMap names{{"X64", "64"},         {"X86", "32"},          {"ARM64", is_linux ? "aarch64" : "arm64"},
                          {"ARM", "armv7l"},     {"PPC64LE", "ppc64le"}, {"S390X", "s390x"},
                          {"RISCV64", "riscv64"}};
    return fmt::format("{}-{}", conda_system, value_of(names, architecture));
}

bool selects_this_system(std::string_view selector) {
    return selector == conda_system || (selector == "unix" && !is_windows);
}

Strings program_folders(const Path& prefix) {
    if (!is_windows) return {prefix / "bin"};
    Strings folders{system_spelling(prefix)};
    for (const char* name : {"Library/mingw-w64/bin", "Library/usr/bin", "Library/bin", "Scripts", "bin"})
        folders.push_back(system_spelling(prefix / name));
    return folders;
}

Path program_in(const Path& prefix, const std::string& name) {
    return os::find_program(name, join(program_folders(prefix), path_separator)).value_or(prefix / "bin" / name);
}

}  // namespace ciorch::builtin
