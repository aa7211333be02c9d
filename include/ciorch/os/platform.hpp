#pragma once

// The platform: this process's variables and user, and what kind of machine it runs on.
//
// 1. Call prepare_process() first in main.
// 2. Set and take variables before a second thread starts.
// 3. The rest may be called at any time, from any thread.

#include <cstdint>
#include <optional>
#include <string>

#include "ciorch/base/text.hpp"
#include "ciorch/os/files.hpp"

namespace ciorch::os {

/// Afterwards writes to a closed pipe fail rather than kill, children can be waited for, the standard
/// descriptors are open, and the limit on open files is as high as allowed.
void prepare_process();

/// The PATH of a system that sets none.
constexpr const char* default_path =
    is_windows ? R"(C:\Windows\System32;C:\Windows)" : "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

/// The one that Windows calls Path is PATH here.
StringMap environment_variables();
/// On Windows, where the case of a name does not matter, it replaces the value of any other spelling.
void set_variable(StringMap& variables, const std::string& name, std::string value);
/// The folders of a variable such as PATH.
Strings split_path(std::string_view list);
/// Empty when the variable is not set.
std::string environment_variable(const char* name);

void set_environment_variable(const std::string& name, const std::string& value);
/// Also erases it from this process, where other processes of the user could read it. Empty when it is not set.
std::optional<std::string> take_environment_variable(const char* name);
/// Has a batch file show no commands, and be read as UTF-8.
constexpr std::string_view batch_file_start = "@echo off\r\n\"%SystemRoot%\\System32\\chcp.com\" 65001 >nul\r\n";
/// A shell command that prints the variables that it inherits, each followed by a null byte.
std::string_view print_environment_command();

struct Identity {
    unsigned user = 0;
    unsigned group = 0;
};

Identity own_identity();
/// Lets all users read the files that this process makes from now on.
void make_new_files_readable();
std::string user_name();
Path home_folder();
std::string host_name();
/// As `runner.arch` spells it: X64, ARM64, X86 or ARM.
std::string architecture();
/// The keys of /etc/os-release in a root file system; only Linux has them.
StringMap release(const Path& root = "/");
/// Such as "debian-12", "macos-15" or "windows-2022".
std::string distribution(const Path& root = "/");
/// The number of CPUs that this process may run on.
unsigned cpu_count();
std::uint64_t memory_bytes();
/// Throws Error where this user cannot limit the memory of a job.
void try_memory_limit(std::uint64_t bytes);
/// Whether what include/ciorch/os/linux declares can work here: sandboxes, cgroups and their like.
bool has_linux_features();
/// Throws Error unless it has_linux_features(). `what` is the subject of a sentence, such as "--resume".
void require_linux(std::string_view what);
/// Whether AppArmor keeps user namespaces from programs that have no profile.
bool apparmor_restricts_namespaces();
/// A folder that all users and services of the machine share, which is in memory where the system has such.
Path shared_memory_folder();

/// Hexadecimal digits that nobody can guess, two for each of `bytes`.
std::string random_hex(std::size_t bytes);

struct TerminalSize {
    std::size_t rows;
    std::size_t columns;
};

/// Empty when `fd` is not a terminal.
std::optional<TerminalSize> terminal_size(int fd);
/// Whether standard input and error are terminals, and this process is in the foreground.
bool can_ask_user();

}  // namespace ciorch::os
