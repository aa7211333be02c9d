#include "ciorch/environment/host.hpp"

#include "ciorch/base/hash.hpp"
#include "ciorch/environment/clean_up.hpp"
#include "ciorch/os/system.hpp"
#include "ciorch/os/user_ids.hpp"

namespace ciorch::environment {

Path checked_path(const protocol::Site& site, const Path& path) {
    std::error_code problem;
    Path real = std::filesystem::canonical(site.on_machine(path), problem);
    if (problem) throw Error("there is no {}", path.string());
    if (!os::is_within(real, site.on_machine(site.folder)))
        throw Error("{} leads out of the job's folder", path.string());
    return real;
}

Host::Host(const HostSettings& settings, const HostRequest& request)
    : folders_(settings.folders),
      spare_folder_(folders_.work / (".spare-" + std::to_string(request.slot))),
      site_{.name = settings.name,
            .architecture = settings.architecture,
            .tool_cache = folders_.tool_cache,
            .variables = settings.variables,
            .provides_conda = settings.options.provides_conda,
            .docker_host = os::environment_variable("DOCKER_HOST")} {
    claim_folder(request.identity);
    site_.job_folder = site_.folder;
    const std::string name = Path(request.repository).filename();
    site_.workspace = site_.folder / (name.find_first_not_of("._") == 0 ? name : "workspace" + name);
    site_.temp = site_.folder / "_temp";
    sort_out_inherited();
    for (const Path* each : {&site_.workspace, &site_.temp}) os::make_new_folder(*each);
    for (const Path* each : {&site_.folder, &site_.workspace, &site_.temp})
        ownerships_[*each] = os::ownership_of(*each);
}

Host::~Host() {
    if (remove_keeper_folder(site_.folder, folders_) && !leave_to_next_job())
        os::remove_tree_of_any_owner(site_.folder);
}

/// A folder is in use while it is locked. The lock of `work` keeps remove_stale_work() off one that is not locked yet.
void Host::claim_folder(std::string_view identity) {
    Checksum checksum;
    checksum.add(identity);
    const std::string name = checksum.hex().substr(0, 10);
    const os::Fd arrival = os::lock(folders_.work, os::LockMode::shared);
    Path& folder = site_.folder = folders_.work / name;
    claim_ = os::try_lock(spare_folder_, os::LockMode::exclusive);
    if (claim_ && os::is_same_file(claim_.get(), spare_folder_) && os::rename_to_new(spare_folder_, folder)) return;
    for (int number = 2; !os::make_new_folder(folder); ++number)
        folder = folders_.work / fmt::format("{}-{}", name, number);
    claim_ = os::lock(folder, os::LockMode::exclusive);
}

/// All is a spare file but the folders, of which the workspace may have another repository's name.
void Host::sort_out_inherited() {
    for (const auto& name : os::list_names(site_.folder)) {
        std::string entry = site_.folder.native() + "/" + name;
        if (entry == site_.workspace.native() || entry == site_.temp.native()) continue;
        if (name.starts_with('_')) {
            files_.adopt(std::move(entry));
        } else {
            os::remove_tree(entry);
        }
    }
}

bool Host::leave_to_next_job() const {
    const auto is_as_new = [&](const Path& path) { return os::ownership_of(path) == ownerships_.at(path); };
    if (!is_as_new(site_.folder)) return false;
    const auto can_stay = [&](const std::string& entry) {
        for (const Path* folder : {&site_.workspace, &site_.temp}) {
            if (entry == folder->native()) return is_as_new(*folder) && os::list_names(*folder).empty();
        }
        return files_.is_spare(entry);
    };
    for (const auto& name : os::list_names(site_.folder)) {
        const std::string entry = site_.folder.native() + "/" + name;
        if (!can_stay(entry) && !os::remove_tree(entry)) return false;
    }
    return os::rename_to_new(site_.folder, spare_folder_);
}

}  // namespace ciorch::environment
