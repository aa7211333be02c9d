#include "ciorch/environment/job_folder.hpp"

#include "ciorch/base/hash.hpp"
#include "ciorch/environment/clean_up.hpp"
#include "ciorch/os/linux/user_ids.hpp"
#include "ciorch/os/platform.hpp"

namespace ciorch::environment {

Path checked_path(const protocol::JobLayout& layout, const Path& path) {
    std::error_code problem;
    Path real = os::canonical(layout.on_machine(path), problem);
    if (problem) throw Error("there is no {}", path.string());
    if (!os::is_within(real, layout.on_machine(layout.folder)))
        throw Error("{} leads out of the job's folder", path.string());
    return real;
}

JobFolder::JobFolder(const HostSettings& settings, const JobFolderRequest& request)
    : folders_(settings.folders),
      spare_folder_(folders_.work / (".spare-" + std::to_string(request.slot))),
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
    for (const Path* each : {&layout_.folder, &layout_.workspace, &layout_.temp})
        ownerships_[*each] = os::ownership_of(*each);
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
    const os::FileLock no_clean_up = os::lock(folders_.work, os::LockMode::shared);
    Path& folder = layout_.folder = folders_.work / name;
    claim_ = os::try_lock(spare_folder_, os::LockMode::exclusive);
    if (claim_ && os::is_same_file(claim_.get(), spare_folder_) && os::rename_to_new(spare_folder_, folder)) return;
    for (int number = 2; !os::make_new_folder(folder); ++number)
        folder = folders_.work / fmt::format("{}-{}", name, number);
    claim_ = os::lock(folder, os::LockMode::exclusive);
}

/// An inherited folder holds spare files, the temporary folder, and a workspace that may be named after another
/// repository.
void JobFolder::fill_folder() {
    const Strings names = os::list_names(layout_.folder);
    for (const Path* each : {&layout_.workspace, &layout_.temp}) {
        if (!contains(names, each->filename().native())) os::make_new_folder(*each);
    }
    for (const auto& name : names) {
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
    const auto is_as_new = [&](const Path& path) { return os::ownership_of(path) == ownerships_.at(path); };
    if (!is_as_new(layout_.folder)) return false;
    const auto can_stay = [&](const std::string& entry) {
        for (const Path* folder : {&layout_.workspace, &layout_.temp}) {
            if (entry == folder->native()) return is_as_new(*folder) && os::list_names(*folder).empty();
        }
        return files_.is_spare(entry);
    };
    for (const auto& name : os::list_names(layout_.folder)) {
        const std::string entry = layout_.folder.native() + "/" + name;
        if (!can_stay(entry) && !os::remove_tree(entry)) return false;
    }
    return os::rename_to_new(layout_.folder, spare_folder_);
}

}  // namespace ciorch::environment
