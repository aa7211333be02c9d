#include "ciorch/os/platform.hpp"

#include <csignal>
#include <cstdlib>
#include <cstring>

#include <fcntl.h>
#include <pwd.h>
#include <sys/ioctl.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "ciorch/base/hash.hpp"

extern "C" char** environ;  // NOLINT(readability-redundant-declaration): no header of macOS has it

namespace ciorch::os {

void prepare_process() {
    std::ignore = std::signal(SIGPIPE, SIG_IGN);
    std::ignore = std::signal(SIGXFSZ, SIG_IGN);
    std::ignore = std::signal(SIGCHLD, SIG_DFL);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; ++fd) {
        if (fcntl(fd, F_GETFD) < 0) open("/dev/null", O_RDWR);
    }
    // GitHub's runners allow this many; with far more, programs that close every possible descriptor crawl.
    constexpr rlim_t wanted = 65536;
    if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0 && files.rlim_cur < wanted) {
        files.rlim_cur = std::min(files.rlim_max, wanted);
        setrlimit(RLIMIT_NOFILE, &files);
    }
}

StringMap environment_variables() {
    StringMap variables;
    for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
        const std::string_view text = *entry;
        if (const auto equals = text.find('='); equals != std::string_view::npos) {
            variables.emplace(text.substr(0, equals), text.substr(equals + 1));
        }
    }
    return variables;
}

std::string environment_variable(const char* name) {
    const char* value = std::getenv(name);
    return value == nullptr ? "" : value;
}

void set_environment_variable(const std::string& name, const std::string& value) {
    setenv(name.c_str(), value.c_str(), 1);
}

std::optional<std::string> take_environment_variable(const char* name) {
    char* const stored = std::getenv(name);
    if (stored == nullptr) return std::nullopt;
    std::string value = stored;
    unsetenv(name);
    std::memset(stored, 0, value.size());
    return value;
}

Identity own_identity() {
    return {geteuid(), getegid()};
}

void make_new_files_readable() {
    umask(022);
}

std::string user_name() {
    if (auto name = environment_variable("USER"); !name.empty()) return name;
    const passwd* account = getpwuid(getuid());
    return account == nullptr ? std::to_string(getuid()) : account->pw_name;
}

Path home_folder() {
    if (auto home = environment_variable("HOME"); !home.empty()) return home;
    const passwd* account = getpwuid(getuid());
    return account == nullptr ? "/" : account->pw_dir;
}

std::string host_name() {
    utsname system{};
    uname(&system);
    return system.nodename;
}

std::string architecture() {
    utsname system{};
    uname(&system);
    const std::string_view machine = system.machine;
    if (machine == "x86_64") return "X64";
    if (machine == "aarch64" || machine == "arm64") return "ARM64";
    if (machine.starts_with("arm")) return "ARM";
    return machine.ends_with("86") ? "X86" : fold_case(machine);
}

std::uint64_t memory_bytes() {
    return static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES)) * static_cast<std::uint64_t>(sysconf(_SC_PAGESIZE));
}

std::string random_hex(std::size_t bytes) {
    std::string noise(bytes, '\0');
    if (getentropy(noise.data(), bytes) != 0) throw Error("cannot get random bytes: {}", last_error());
    return to_hex(noise);
}

std::optional<TerminalSize> terminal_size(int fd) {
    winsize size{};
    if (ioctl(fd, TIOCGWINSZ, &size) != 0) return std::nullopt;
    return TerminalSize{size.ws_row == 0 ? 24U : size.ws_row, size.ws_col == 0 ? 80U : size.ws_col};
}

bool can_ask_user() {
    return isatty(STDIN_FILENO) != 0 && isatty(STDERR_FILENO) != 0 && tcgetpgrp(STDIN_FILENO) == getpgrp();
}

}  // namespace ciorch::os
