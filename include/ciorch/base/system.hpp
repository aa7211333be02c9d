#pragma once

#include <string_view>

namespace ciorch {

/// Chooses by the system that this program is built for.
template <class T>
constexpr T by_system([[maybe_unused]] T on_linux, [[maybe_unused]] T on_macos, [[maybe_unused]] T on_windows) {
#if defined(_WIN32)
    return on_windows;
#elif defined(__APPLE__)
    return on_macos;
#else
    return on_linux;
#endif
}

constexpr bool is_linux = by_system(true, false, false);
constexpr bool is_windows = by_system(false, false, true);
/// As `runner.os` spells it.
constexpr std::string_view system_name = by_system("Linux", "macOS", "Windows");
/// What stands between the folders of PATH.
constexpr std::string_view path_separator = is_windows ? ";" : ":";
constexpr const char* null_device = is_windows ? "NUL" : "/dev/null";

}  // namespace ciorch
