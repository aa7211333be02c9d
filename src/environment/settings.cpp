#include "ciorch/environment/settings.hpp"

#include <algorithm>
#include <array>

#include "ciorch/os/certificates.hpp"
#include "ciorch/os/platform.hpp"

namespace ciorch::environment {
namespace {

/// Programs for Windows do not work without these.
bool describes_windows(std::string_view name) {
    const std::string folded = fold_case(name);
    const auto starts_it = [&](std::string_view start) { return folded.starts_with(start); };
    return std::ranges::any_of(std::array{"PROGRAMFILES", "COMMONPROGRAM", "PROCESSOR_"}, starts_it) ||
           contains({"ALLUSERSPROFILE",
                     "APPDATA",
                     "COMPUTERNAME",
                     "COMSPEC",
                     "HOMEDRIVE",
                     "HOMEPATH",
                     "LOCALAPPDATA",
                     "NUMBER_OF_PROCESSORS",
                     "OS",
                     "PATHEXT",
                     "PROGRAMDATA",
                     "PROGRAMW6432",
                     "PSMODULEPATH",
                     "PUBLIC",
                     "SYSTEMDRIVE",
                     "SYSTEMROOT",
                     "TEMP",
                     "TMP",
                     "USERDOMAIN",
                     "USERNAME",
                     "USERPROFILE",
                     "WINDIR"},
                    folded);
}

/// docs/workflows.md lists these.
bool is_inherited(std::string_view name) {
    constexpr std::array names{
        "PATH",     "LANG",       "LANGUAGE",    "TZ",        "HTTP_PROXY", "HTTPS_PROXY",  "ALL_PROXY",
        "NO_PROXY", "http_proxy", "https_proxy", "all_proxy", "no_proxy",   "SSL_CERT_DIR", "CUDA_VISIBLE_DEVICES"};
    return (is_windows ? describes_windows(name) : !is_linux && name == "TMPDIR") || name.starts_with("LC_") ||
           std::ranges::count(names, name) > 0 || std::ranges::count(os::certificate_variables, name) > 0;
}

}  // namespace

HostSettings HostSettings::of_this_process(Folders folders, protocol::EnvironmentOptions options) {
    StringMap variables = os::environment_variables();
    const Path locks = variables.contains("CIORCH_LOCKS") ? Path(variables["CIORCH_LOCKS"])
                                                          : os::shared_memory_folder() / "ciorch-locks";
    std::erase_if(variables, [](const auto& variable) { return !is_inherited(variable.first); });
    variables.emplace("PATH", os::default_path);
    if (!is_windows && os::exists("/bin/bash")) variables["SHELL"] = "/bin/bash";
    // Or git, in a workspace with no checkout, would find a repository that holds the state folder.
    variables["GIT_CEILING_DIRECTORIES"] = folders.work;
    variables["HOME"] = system_spelling(os::home_folder());
    variables["USER"] = variables["LOGNAME"] = os::user_name();
    return {std::move(folders), std::move(options), std::move(variables), os::host_name(), os::architecture(), locks};
}

}  // namespace ciorch::environment
