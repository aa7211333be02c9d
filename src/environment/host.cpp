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

Host::Host(const HostSettings& settings, const HostRequest& request)
    : settings_(settings),
      spare_folder_(settings.work / (".spare-" + std::to_string(request.slot))),
      variables_(settings.variables) {
    claim_folder(request.identity);
    const std::string name = Path(request.repository).filename();
    workspace_ = folder_ / (name.find_first_not_of("._") == 0 ? name : "workspace" + name);
    temp_ = folder_ / "_temp";
    sort_out_inherited();
    for (const Path* each : {&workspace_, &temp_}) os::make_new_folder(*each);
    for (const Path* each : {&folder_, &workspace_, &temp_}) ownerships_.push_back(os::ownership_of(*each));
    if (request.gpu_ids) variables_["CUDA_VISIBLE_DEVICES"] = join(*request.gpu_ids, ",");
}

Host::~Host() {
    if (!leave_to_next_job()) os::remove_tree(folder_);
}

/// A folder is in use while it is locked. The lock of `work` keeps remove_stale_work() off one that is not locked yet.
void Host::claim_folder(std::string_view identity) {
    Checksum checksum;
    checksum.add(identity);
    const std::string name = checksum.hex().substr(0, 10);
    const os::Fd arrival = os::lock(settings_.work, os::LockMode::shared);
    folder_ = settings_.work / name;
    claim_ = os::try_lock(spare_folder_, os::LockMode::exclusive);
    if (claim_ && os::is_same_file(claim_.get(), spare_folder_) && os::rename_to_new(spare_folder_, folder_)) return;
    for (int number = 2; !os::make_new_folder(folder_); ++number)
        folder_ = settings_.work / fmt::format("{}-{}", name, number);
    claim_ = os::lock(folder_, os::LockMode::exclusive);
}

/// All is a spare file but the folders, of which the workspace may have another repository's name.
void Host::sort_out_inherited() {
    for (const auto& name : os::list_names(folder_)) {
        std::string entry = folder_.native() + "/" + name;
        if (entry == workspace_.native() || entry == temp_.native()) continue;
        if (name.starts_with('_')) {
            files_.adopt(std::move(entry));
        } else {
            os::remove_tree(entry);
        }
    }
}

bool Host::leave_to_next_job() const {
    const auto is_as_new = [&](const Path& path, std::size_t index) {
        return os::ownership_of(path) == ownerships_[index];
    };
    if (!is_as_new(folder_, 0)) return false;
    const auto can_stay = [&](const std::string& entry) {
        if (entry == workspace_.native()) return is_as_new(workspace_, 1) && os::list_names(workspace_).empty();
        if (entry == temp_.native()) return is_as_new(temp_, 2) && os::list_names(temp_).empty();
        return files_.is_spare(entry);
    };
    for (const auto& name : os::list_names(folder_)) {
        const std::string entry = folder_.native() + "/" + name;
        if (!can_stay(entry) && !os::remove_tree(entry)) return false;
    }
    return os::rename_to_new(folder_, spare_folder_);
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
