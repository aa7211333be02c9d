#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "ciorch/base/text.hpp"
#include "ciorch/os/files.hpp"

namespace ciorch::os {

/// Call first in main: writes to a closed pipe fail rather than kill, children can be waited for, the standard
/// descriptors are open, and the limit on open files is as high as allowed.
void prepare_process();

/// The PATH of a system that sets none.
constexpr const char* default_path = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

StringMap environment_variables();
/// Empty when the variable is not set.
std::string environment_variable(const char* name);

std::string user_name();
Path home_folder();
std::string host_name();
/// As `runner.arch` spells it: X64, ARM64, X86 or ARM.
std::string architecture();
/// The keys of /etc/os-release in a root file system.
StringMap release(const Path& root = "/");
/// Such as "debian-12".
std::string distribution(const Path& root = "/");
/// Those that this process may run on.
unsigned cpu_count();
std::uint64_t memory_bytes();

/// Hexadecimal digits that nobody can guess, two for each of `bytes`.
std::string random_hex(std::size_t bytes);

struct TerminalSize {
    std::size_t rows;
    std::size_t columns;
};

/// Empty when `fd` is not a terminal.
std::optional<TerminalSize> terminal_size(int fd);

}  // namespace ciorch::os
