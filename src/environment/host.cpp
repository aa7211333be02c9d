#include "ciorch/environment/host.hpp"

#include <algorithm>
#include <array>

#include "ciorch/base/hash.hpp"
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

HostSettings HostSettings::of_this_process(Path work, Path tool_cache) {
    StringMap variables = os::environment_variables();
    std::erase_if(variables, [](const auto& variable) { return !is_inherited(variable.first); });
    variables.emplace("PATH", "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin");
    if (os::exists("/bin/bash")) variables["SHELL"] = "/bin/bash";
    // Or git, in a workspace with no checkout, would find a repository that holds the state folder.
    variables["GIT_CEILING_DIRECTORIES"] = work;
    variables["HOME"] = os::home_folder();
    variables["USER"] = variables["LOGNAME"] = os::user_name();
    return {std::move(variables), os::host_name(), os::architecture(), std::move(work), std::move(tool_cache)};
}

Host::Host(const HostSettings& settings, std::string_view identity, const std::string& repository,
           const std::optional<Strings>& gpu_ids)
    : settings_(settings), variables_(settings.variables) {
    claim_folder(identity);
    const std::string name = Path(repository).filename();
    workspace_ = folder_ / (name.find_first_not_of("._") == 0 ? name : "workspace" + name);
    temp_ = folder_ / "_temp";
    for (const Path* each : {&workspace_, &temp_}) os::make_folders(*each);
    if (gpu_ids) variables_["CUDA_VISIBLE_DEVICES"] = join(*gpu_ids, ",");
}

/// A folder is in use while it is locked. The lock of `work` keeps remove_stale_work() off one that is not locked yet.
void Host::claim_folder(std::string_view identity) {
    Checksum checksum;
    checksum.add(identity);
    const std::string name = checksum.hex().substr(0, 10);
    const os::Fd arrival = os::lock(settings_.work, os::LockMode::shared);
    folder_ = settings_.work / name;
    for (int number = 2; !os::make_new_folder(folder_); ++number)
        folder_ = settings_.work / fmt::format("{}-{}", name, number);
    claim_ = os::lock(folder_, os::LockMode::exclusive);
}

void remove_stale_work(const Path& work) {
    if (!os::exists(work)) return;
    std::vector<std::pair<Path, os::Fd>> stale;
    {
        const os::Fd no_newcomers = os::lock(work, os::LockMode::exclusive);
        for (const Path& folder : os::list_folder(work)) {
            if (os::Fd claim = os::try_lock(folder, os::LockMode::exclusive))
                stale.emplace_back(folder, std::move(claim));
        }
    }
    for (const auto& each : stale) os::remove_tree(each.first);
}

}  // namespace ciorch::environment
