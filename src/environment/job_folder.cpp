#include "ciorch/environment/job_folder.hpp"

#include "ciorch/base/hash.hpp"
#include "ciorch/environment/clean_up.hpp"
#include "ciorch/os/linux/user_ids.hpp"
#include "ciorch/os/platform.hpp"

namespace ciorch::environment {

Path checked_path(const protocol::JobLayout& layout, const Path& path) {
    std::error_code problem;
    Path real = std::filesystem::canonical(layout.on_machine(path), problem);
    if (problem) throw Error("there is no {}", path.string());
    if (!os::is_within(real, layout.on_machine(layout.folder)))
        throw Error("{} leads out of the job's folder", path.string());
    return real;
}

SpareFolder::SpareFolder(const Folders& folders, std::size_t slot)
    : path(folders.work / fmt::format(".spare-{}", slot)), claim(os::try_lock(path, os::LockMode::exclusive)) {
    if (!claim || !os::is_same_file(claim.get(), path)) return;
    names = os::list_names(path);
    ownerships[""] = os::ownership_of(path);
    for (const auto& name : names) {
        if (name == "_temp" || !name.starts_with('_')) ownerships[name] = os::ownership_of(path / name);
    }
}

JobFolder::JobFolder(const HostSettings& settings, const JobFolderRequest& request, SpareFolder spare)
    : folders_(settings.folders),
      spare_(std::move(spare)),
      layout_{.name = settings.name,
              .architecture = settings.architecture,
              .tool_cache = folders_.tool_cache,
              .variables = settings.variables,
              .provides_conda = settings.options.provides_conda,
              .docker_host = os::environment_variable("DOCKER_HOST")} {
    claim_folder(request.identity);
    layout_.job_folder = layout_.folder;
    const std::string name = Path(request.repository).filename();
    layout_.workspace = layout_.folder / (name.find_first_not_of("._") == 0 ? name : "workspace" + name);
    layout_.temp = layout_.folder / "_temp";
    fill_folder();
}

JobFolder::~JobFolder() {
    if (remove_supervisor_folder(layout_.folder, folders_) && !leave_to_next_job())
        os::remove_tree_of_any_owner(layout_.folder);
}

/// A folder is in use while it is locked. The lock of `work` keeps remove_stale_work() off one that is not locked yet.
void JobFolder::claim_folder(std::string_view identity) {
    Checksum checksum;
    checksum.add(identity);
    const std::string name = checksum.hex().substr(0, 10);
    Path& folder = layout_.folder = folders_.work / name;
    if (!spare_.names.empty() && os::rename_to_new(spare_.path, folder)) return;
    const os::FileLock no_clean_up = os::lock(folders_.work, os::LockMode::shared);
    for (int number = 2; !os::make_new_folder(folder); ++number)
        folder = folders_.work / fmt::format("{}-{}", name, number);
    spare_.claim = os::lock(folder, os::LockMode::exclusive);
    spare_.names.clear();
    spare_.ownerships = {{"", os::ownership_of(folder)}};
}

/// An inherited folder holds spare files, the temporary folder, and a workspace that may be named after another
/// repository.
void JobFolder::fill_folder() {
    for (const Path* each : {&layout_.workspace, &layout_.temp}) {
        if (spare_.ownerships.contains(each->filename())) continue;
        os::make_new_folder(*each);
        spare_.ownerships[each->filename()] = os::ownership_of(*each);
    }
    for (const auto& name : spare_.names) {
        std::string entry = layout_.folder.native() + "/" + name;
        if (entry == layout_.workspace.native() || entry == layout_.temp.native()) continue;
        if (name.starts_with('_')) {
            files_.adopt(std::move(entry));
        } else {
            os::remove_tree(entry);
        }
    }
}

bool JobFolder::leave_to_next_job() {
    try {
        files_.empty_released();
    } catch (const Error&) {
        return false;
    }
    if (os::ownership_of(layout_.folder) != spare_.ownerships.at("")) return false;
    for (const auto& name : os::list_names(layout_.folder)) {
        const std::string entry = layout_.folder.native() + "/" + name;
        const bool can_stay =
            entry == layout_.workspace.native() || entry == layout_.temp.native()
                ? os::ownership_of(entry) == spare_.ownerships.at(name) && os::list_names(entry).empty()
                : files_.is_spare(entry);
        if (!can_stay && !os::remove_tree(entry)) return false;
    }
    return os::rename_to_new(layout_.folder, spare_.path);
}

}  // namespace ciorch::environment
