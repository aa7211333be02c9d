#include "ciorch/os/platform.hpp"

#include <bit>
#include <cstdlib>

#include <fcntl.h>
#include <io.h>

#include "ciorch/base/hash.hpp"
#include "ciorch/os/certificates.hpp"
#include "ciorch/os/cpu_model.hpp"
#include "ciorch/os/shared_library.hpp"
#include "ciorch/os/topology.hpp"

#include "win32.hpp"
// It needs the former.
#include <bcrypt.h>

namespace ciorch::os {
namespace {

std::string registry_text(const wchar_t* key, const wchar_t* name) {
    std::wstring text(256, L'\0');
    auto size = static_cast<DWORD>(text.size() * sizeof(wchar_t));
    if (RegGetValueW(HKEY_LOCAL_MACHINE, key, name, RRF_RT_REG_SZ, nullptr, text.data(), &size) != ERROR_SUCCESS)
        return {};
    return std::string(trim(to_utf8(text.substr(0, text.find(L'\0')))));
}

/// Of this process's processor group, which has at most 64.
DWORD_PTR allowed_cpus() {
    DWORD_PTR own = 1;
    DWORD_PTR all = 0;
    GetProcessAffinityMask(GetCurrentProcess(), &own, &all);
    return own == 0 ? 1 : own;
}

void prepare_console() {
    static const UINT earlier_code_page = GetConsoleOutputCP();
    if (earlier_code_page == 0) return;
    SetConsoleOutputCP(CP_UTF8);
    std::ignore = std::atexit([] { SetConsoleOutputCP(earlier_code_page); });
    for (const int fd : {standard_output, standard_error}) {
        if (DWORD mode = 0; GetConsoleMode(handle_of(fd), &mode) != 0)
            SetConsoleMode(handle_of(fd), mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
    }
}

}  // namespace

void prepare_process() {
    WSADATA sockets{};
    WSAStartup(MAKEWORD(2, 2), &sockets);
    // Children inherit both: they do not ignore Ctrl-C, and open no dialog for a missing library.
    SetConsoleCtrlHandler(nullptr, FALSE);
    SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOOPENFILEERRORBOX);
    for (const int fd : {standard_output, standard_error}) _setmode(fd, _O_BINARY);
    prepare_console();
    // Abseil reads time zones from files, which come with the program.
    if (environment_variable("TZDIR").empty())
        set_environment_variable("TZDIR", (own_program_files().program.parent_path() / "zoneinfo"));
}

StringMap environment_variables() {
    StringMap variables;
    wchar_t* const block = GetEnvironmentStringsW();
    for (const wchar_t* entry = block; entry != nullptr && *entry != L'\0'; entry += std::wcslen(entry) + 1) {
        // Those that start with `=` hold each drive's current folder.
        const std::string text = to_utf8(entry);
        const std::string name = text.substr(0, text.find('='));
        if (!name.empty() && name != text)
            variables.emplace(equals_ignoring_case(name, "PATH") ? "PATH" : name, text.substr(name.size() + 1));
    }
    FreeEnvironmentStringsW(block);
    return variables;
}

std::string environment_variable(const char* name) {
    return to_utf8(fill_text(
        [&](wchar_t* text, DWORD size) { return GetEnvironmentVariableW(to_utf16(name).c_str(), text, size); }));
}

void set_environment_variable(const std::string& name, const std::string& value) {
    _wputenv_s(to_utf16(name).c_str(), to_utf16(value).c_str());
}

std::optional<std::string> take_environment_variable(const char* name) {
    const std::wstring wide = to_utf16(name);
    if (GetEnvironmentVariableW(wide.c_str(), nullptr, 0) == 0) return std::nullopt;
    std::string value = environment_variable(name);
    SetEnvironmentVariableW(wide.c_str(), std::wstring(value.size(), L'*').c_str());
    _wputenv_s(wide.c_str(), L"");
    SetEnvironmentVariableW(wide.c_str(), nullptr);
    return value;
}

std::string_view print_environment_command() {
    static const std::string command =
        fmt::format(R"("{}" inside variables)", system_spelling(own_program_files().program));
    return command;
}

/// Windows has no numbers for users. This is one that is not root's.
Identity own_identity() {
    return {1000, 1000};
}

void make_new_files_readable() {}

std::string user_name() {
    return environment_variable("USERNAME");
}

Path home_folder() {
    const std::string profile = environment_variable("USERPROFILE");
    return profile.empty() ? os::current_path().root_path() : Path(profile);
}

std::string host_name() {
    std::wstring name(256, L'\0');
    auto size = static_cast<DWORD>(name.size());
    return GetComputerNameExW(ComputerNameDnsHostname, name.data(), &size) == 0 ? "" : to_utf8(name.substr(0, size));
}

std::string architecture() {
    SYSTEM_INFO system{};
    GetNativeSystemInfo(&system);
    return system.wProcessorArchitecture == PROCESSOR_ARCHITECTURE_ARM64 ? "ARM64" : "X64";
}

std::string distribution(const Path& /*root*/) {
    const std::string build = registry_text(LR"(SOFTWARE\Microsoft\Windows NT\CurrentVersion)", L"CurrentBuildNumber");
    const StringMap servers{{"17763", "2019"}, {"20348", "2022"}, {"26100", "2025"}};
    const bool is_server =
        registry_text(LR"(SOFTWARE\Microsoft\Windows NT\CurrentVersion)", L"InstallationType").starts_with("Server");
    if (is_server) return "windows-" + (servers.contains(build) ? value_of(servers, build) : "server-" + build);
    constexpr std::uint64_t first_of_11 = 22000;
    return parse_count(build).value_or(0) >= first_of_11 ? "windows-11" : "windows-10";
}

std::string cpu_model() {
    const std::string name =
        registry_text(LR"(HARDWARE\DESCRIPTION\System\CentralProcessor\0)", L"ProcessorNameString");
    return name.empty() ? architecture() : name;
}

unsigned cpu_count() {
    return static_cast<unsigned>(std::popcount(allowed_cpus()));
}

std::vector<Core> usable_cores() {
    std::vector<Core> cores;
    for (unsigned cpu = 0; cpu < 64; ++cpu) {
        if ((allowed_cpus() >> cpu & 1U) != 0) cores.push_back({{cpu}});
    }
    return cores;
}

void pin(const std::vector<unsigned>& cpus, std::optional<unsigned> /*node*/) {
    DWORD_PTR chosen = 0;
    for (const unsigned cpu : cpus) chosen |= DWORD_PTR{1} << cpu;
    if (SetProcessAffinityMask(GetCurrentProcess(), chosen) == 0) throw_last_error("cannot pin the job to its CPUs");
}

std::uint64_t memory_bytes() {
    MEMORYSTATUSEX memory{.dwLength = sizeof memory};
    GlobalMemoryStatusEx(&memory);
    return memory.ullTotalPhys;
}

Path shared_memory_folder() {
    const std::string folder = environment_variable("ProgramData");
    return folder.empty() ? "C:/ProgramData" : folder;
}

std::string random_hex(std::size_t bytes) {
    std::string noise(bytes, '\0');
    if (BCryptGenRandom(nullptr, reinterpret_cast<PUCHAR>(noise.data()), static_cast<ULONG>(bytes),
                        BCRYPT_USE_SYSTEM_PREFERRED_RNG) != 0)
        throw Error("cannot get random bytes");
    return to_hex(noise);
}

std::optional<TerminalSize> terminal_size(int fd) {
    DWORD mode = 0;
    if (GetConsoleMode(handle_of(fd), &mode) == 0) return std::nullopt;
    CONSOLE_SCREEN_BUFFER_INFO screen{};
    if (GetConsoleScreenBufferInfo(handle_of(fd), &screen) == 0) return TerminalSize{24, 80};
    const SMALL_RECT window = screen.srWindow;
    return TerminalSize{static_cast<std::size_t>(window.Bottom - window.Top + 1),
                        static_cast<std::size_t>(window.Right - window.Left + 1)};
}

bool can_ask_user() {
    return terminal_size(standard_input) && terminal_size(standard_error);
}

/// Windows keeps them in a store, which libcurl reads by itself.
std::optional<Path> system_certificates() {
    return std::nullopt;
}

}  // namespace ciorch::os
