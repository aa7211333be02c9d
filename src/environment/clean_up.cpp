#include "ciorch/environment/clean_up.hpp"

#include "ciorch/environment/conda.hpp"
#include "ciorch/environment/containers.hpp"
#include "ciorch/environment/tool_cache.hpp"
#include "ciorch/os/linux/memory_group.hpp"
#include "ciorch/os/linux/user_ids.hpp"

#include "conda_store.hpp"
#include "images.hpp"

namespace ciorch::environment {

bool remove_supervisor_folder(const Path& job_folder, const Folders& folders) noexcept {
    try {
        const SupervisorFolder own(job_folder);
        if (!os::exists(own.root)) return true;
        remove_containers(job_folder, folders);
        JobConda::remove_copies(own, folders);
        if (const auto group = os::read_file(own.cgroup_record())) os::MemoryGroup::remove(*group);
        return os::remove_tree_of_any_owner(own.root);
    } catch (const std::exception&) {
        return false;
    }
}

void remove_stale_work(const Folders& folders) {
    if (!os::exists(folders.work)) return;
    std::vector<std::pair<Path, os::Fd>> stale;
    {
        const os::FileLock no_new_folders = os::lock(folders.work, os::LockMode::exclusive);
        for (const Path& folder : os::list_folder(folders.work)) {
            if (folder.native().ends_with(SupervisorFolder::extension)) continue;
            // The folder may have been renamed between opening and locking it.
            if (os::FileLock claim = os::try_lock(folder, os::LockMode::exclusive);
                claim && os::is_same_file(claim.get(), folder))
                stale.emplace_back(folder, std::move(claim));
        }
    }
    for (const auto& [folder, claim] : stale) {
        if (remove_supervisor_folder(folder, folders)) os::remove_tree_of_any_owner(folder);
    }
}

std::pair<Path, os::Fd> hold_shared_folder(const Folders& folders, const std::string& name) {
    const os::FileLock no_clean_up = os::lock(folders.work, os::LockMode::shared);
    for (int number = 1;; ++number) {  // an earlier one may be on its way out
        const Path folder = folders.work / fmt::format(".{}-{}", name, number);
        os::make_new_folder(folder);
        os::FileLock guard = os::try_lock(folder, os::LockMode::shared);
        if (guard && os::is_same_file(guard.get(), folder)) return {folder, std::move(guard)};
    }
}

void remove_idle_shared_folders(const Folders& folders, const std::string& prefix, std::size_t spared) {
    std::multimap<Timestamp, std::pair<Path, os::Fd>, std::greater<>> idle;
    {
        const os::FileLock no_new_folders = os::lock(folders.work, os::LockMode::exclusive);
        for (const Path& folder : os::list_folder(folders.work)) {
            if (!folder.filename().native().starts_with("." + prefix)) continue;
            if (os::FileLock claim = os::try_lock(folder, os::LockMode::exclusive))
                idle.emplace(os::modified_at(folder), std::pair(folder, std::move(claim)));
        }
        for (; spared > 0 && !idle.empty(); --spared) idle.erase(idle.begin());
    }
    for (const auto& [made_at, folder] : idle) os::remove_tree(folder.first);
}

ReclaimedEnvironments remove_idle_environments(const Folders& folders, double days) {
    const auto since = timestamp_now() - static_cast<Timestamp>(days * 24 * 3600 * 1000);
    ToolCache::remove_idle(folders, since);
    const CondaStore store(folders);
    return {store.remove_idle_environments(since), store.remove_idle_packages(since),
            remove_idle_images(folders, since)};
}

}  // namespace ciorch::environment
