#include "ciorch/environment/job_folder.hpp"

#include "ciorch/base/hash.hpp"
#include "ciorch/environment/clean_up.hpp"
#include "ciorch/os/event_loop.hpp"
#include "ciorch/os/linux/user_ids.hpp"
#include "ciorch/os/platform.hpp"

namespace ciorch::environment {
namespace {

constexpr std::string_view temp_name = "_temp";

}  // namespace

Path checked_path(const protocol::JobLayout& layout, const Path& path) {
    std::error_code problem;
    Path real = os::canonical(layout.on_machine(path), problem);
    if (problem) throw Error("there is no {}", path.string());
    if (!os::is_within(real, layout.on_machine(layout.folder)))
        throw Error("{} leads out of the job's folder", path.string());
    return real;
}

JobFolder::JobFolder(const HostSettings& settings, const JobFolderRequest& request, SpareFolder& spare)
    : folders_(settings.folders),
      spare_(spare),
      layout_{.name = settings.name,
              .architecture = settings.architecture,
              .tool_cache = folders_.tool_cache,
              .variables = settings.variables,
              .provides_conda = settings.options.provides_conda,
              .docker_host = os::environment_variable("DOCKER_HOST")} {
    const bool is_as_left = claim_folder(request.identity);
    layout_.job_folder = layout_.folder;
    std::string name = Path(request.repository).filename();
    if (name.find_first_not_of("._") != 0) name.insert(0, "workspace");
    layout_.workspace = layout_.folder / name;
    layout_.temp = layout_.folder / temp_name;
    if (is_as_left && contains(spare_.names_, name) && contains(spare_.names_, temp_name)) {
        for (const auto& each : spare_.names_) {
            if (each != name && each != temp_name) files_.adopt(layout_.folder.native() + "/" + each, true);
        }
        ownerships_ = spare_.ownerships_;
    } else {
        fill_folder();
        ownerships_ = ownerships();
    }
}

JobFolder::~JobFolder() {
    if (remove_supervisor_folder(layout_.folder, folders_) && !leave_to_next_job())
        os::remove_tree_of_any_owner(layout_.folder);
}

/// Returns whether it is the folder that this process has just left.
bool JobFolder::claim_folder(std::string_view identity) {
    // After a longer time, a cleaner of old files may have been there.
    constexpr Duration longest_rest{1000};
    Checksum checksum;
    checksum.add(identity);
    const std::string name = checksum.hex().substr(0, 10);
    Path& folder = layout_.folder = folders_.work / name;
    const bool is_as_left = spare_.claim_ && os::monotonic_now() - spare_.left_at_ < longest_rest;
    claim_ = spare_.claim_ ? std::move(spare_.claim_) : os::try_lock(spare_.path_, os::LockMode::exclusive);
    if (claim_ && os::is_same_file(claim_.get(), spare_.path_) && os::rename_to_new(spare_.path_, folder))
        return is_as_left;
    // A folder is in use while it is locked. This keeps remove_stale_work() off one that is not locked yet.
    const os::FileLock no_clean_up = os::lock(folders_.work, os::LockMode::shared);
    for (int number = 2; !os::make_new_folder(folder); ++number)
        folder = folders_.work / fmt::format("{}-{}", name, number);
    claim_ = os::lock(folder, os::LockMode::exclusive);
    return false;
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
            files_.adopt(std::move(entry), false);
        } else {
            os::remove_tree(entry);
        }
    }
}

SpareFolder::Ownerships JobFolder::ownerships() const {
    return {os::ownership_of(layout_.folder), os::ownership_of(layout_.workspace), os::ownership_of(layout_.temp)};
}

bool JobFolder::leave_to_next_job() {
    files_.forget_checks();  // a worker in another process may have used them
    try {
        files_.empty_released();
    } catch (const Error&) {
        return false;
    }
    const SpareFolder::Ownerships now = ownerships();
    if (now[0] != ownerships_[0]) return false;
    const auto can_stay = [&](const std::string& entry) {
        if (entry == layout_.workspace.native())
            return now[1] == ownerships_[1] && os::list_names(layout_.workspace).empty();
        if (entry == layout_.temp.native()) return now[2] == ownerships_[2] && os::list_names(layout_.temp).empty();
        return files_.is_spare(entry);
    };
    Strings staying;
    for (auto& name : os::list_names(layout_.folder)) {
        if (const std::string entry = layout_.folder.native() + "/" + name; can_stay(entry)) {
            staying.push_back(std::move(name));
        } else if (!os::remove_tree(entry)) {
            return false;
        }
    }
    if (!os::rename_to_new(layout_.folder, spare_.path_)) return false;
    spare_.claim_ = std::move(claim_);
    spare_.names_ = std::move(staying);
    spare_.ownerships_ = ownerships_;
    spare_.left_at_ = os::monotonic_now();
    return true;
}

}  // namespace ciorch::environment
