#include "ciorch/environment/host.hpp"

#include <algorithm>
#include <array>

#include "ciorch/os/system.hpp"

namespace ciorch::environment {
namespace {

/// docs/workflows.md lists these.
bool is_inherited(std::string_view name) {
    constexpr auto names = std::to_array<std::string_view>({
        "PATH",           "LANG",
        "LANGUAGE",       "TZ",
        "HTTP_PROXY",     "HTTPS_PROXY",
        "ALL_PROXY",      "NO_PROXY",
        "http_proxy",     "https_proxy",
        "all_proxy",      "no_proxy",
        "SSL_CERT_FILE",  "SSL_CERT_DIR",
        "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE",
        "GIT_SSL_CAINFO", "NODE_EXTRA_CA_CERTS",
        "PIP_CERT",       "CUDA_VISIBLE_DEVICES",
    });
    return name.starts_with("LC_") || std::ranges::find(names, name) != names.end();
}

}  // namespace

HostSettings HostSettings::of_this_process(Path tool_cache) {
    StringMap variables = os::environment_variables();
    std::erase_if(variables, [](const auto& variable) { return !is_inherited(variable.first); });
    variables.emplace("PATH", "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin");
    variables["HOME"] = os::home_folder();
    variables["USER"] = variables["LOGNAME"] = os::user_name();
    return {std::move(variables), os::host_name(), os::architecture(), std::move(tool_cache)};
}

Host::Host(const HostSettings& settings, Path folder)
    : settings_(settings), folder_(std::move(folder)), temp_(folder_ / "_temp"), variables_(settings.variables) {
    for (const Path* each : {&folder_, &temp_}) os::make_folders(*each);
    // Or git, in a workspace with no checkout, would find a repository that holds the state folder.
    variables_["GIT_CEILING_DIRECTORIES"] = folder_.parent_path();
}

void Host::assign(const std::string& repository, const std::optional<Strings>& gpu_ids) {
    const std::string name = Path(repository).filename();
    workspace_ = folder_ / (name.find_first_not_of("._") == 0 ? name : "workspace" + name);
    os::make_folders(workspace_);
    if (gpu_ids) variables_["CUDA_VISIBLE_DEVICES"] = join(*gpu_ids, ",");
}

}  // namespace ciorch::environment
