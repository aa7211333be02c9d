#include "ciorch/environment/failed_cells.hpp"

#include <algorithm>

#include "ciorch/base/hash.hpp"
#include "ciorch/environment/clean_up.hpp"
#include "ciorch/environment/conda.hpp"
#include "ciorch/environment/limits.hpp"
#include "ciorch/os/linux/user_ids.hpp"

#include "container_record.hpp"

namespace ciorch::environment {
namespace {

namespace fs = std::filesystem;

/// Each failure looks at all of them.
constexpr std::size_t most_failed_cells = 200;

Path failed_cells_root(const Folders& folders) {
    return folders.environments / "failed";
}

Path failed_cell_folder(const Folders& folders, const std::string& run, const std::string& cell) {
    Checksum checksum;
    checksum.add(cell);
    return failed_cells_root(folders) / fmt::format("{}-{}", run, checksum.hex());
}

void move_entries(const Path& from, const Path& to) {
    for (const auto& name : os::list_names(from)) os::move_path(from / name, to / name);
}

void remove_failed_files(const Path& folder) {
    os::remove_tree(folder / "size");
    if (const auto record = ContainerRecord::read(folder / "image"); record && os::exists(record->engine.program))
        record->engine.ask({"rmi", record->image});
    for (const char* name : {"image", "job", "keeper", "conda"}) os::remove_tree_of_any_owner(folder / name);
}

bool remove_unless_locked(const Path& folder) {
    const os::FileLock lock = os::try_lock(folder, os::LockMode::exclusive);
    if (lock) remove_failed_files(folder);
    return lock && os::remove_tree(folder);
}

}  // namespace

std::vector<Path> folders_of_job(const Path& job_folder, const Folders& folders) {
    const SupervisorFolder own(job_folder);
    std::vector<Path> all = JobConda::copies_of(own, folders);
    all.insert(all.end(), {job_folder, own.root});
    return all;
}

FailedCell FailedCell::create(const Folders& folders, const std::string& run, const std::string& cell) {
    drop(folders, run, cell);
    const os::FileLock no_eviction = os::lock_folder(failed_cells_root(folders), os::LockMode::shared);
    const Path folder = failed_cell_folder(folders, run, cell);
    if (!os::make_new_folder(folder)) throw Error("a shell is open in an earlier attempt");
    fs::permissions(folder, fs::perms::owner_all);
    return {folders, folder, os::lock(folder, os::LockMode::exclusive)};
}

std::optional<FailedCell> FailedCell::open(const Folders& folders, const std::string& run, const std::string& cell) {
    const Path folder = failed_cell_folder(folders, run, cell);
    if (!os::exists(folder)) return std::nullopt;
    const os::FileLock no_eviction = os::lock(failed_cells_root(folders), os::LockMode::shared);
    os::FileLock lock = os::try_lock(folder, os::LockMode::exclusive);
    if (!lock && os::exists(folder)) throw Error("another shell is open in {}", printable(cell));
    if (!os::exists(folder / "size")) return std::nullopt;
    return FailedCell(folders, folder, std::move(lock));
}

std::vector<std::int64_t> FailedCell::runs_with(const Folders& folders, const std::string& cell) {
    std::vector<std::int64_t> runs;
    for (const Path& folder : os::list_folder(failed_cells_root(folders))) {
        const std::string run = split(folder.filename().native(), '-').front();
        if (folder == failed_cell_folder(folders, run, cell))
            runs.push_back(static_cast<std::int64_t>(parse_count(run).value_or(0)));
    }
    std::ranges::sort(runs, std::greater());
    return runs;
}

bool FailedCell::has_files(const Folders& folders, const std::string& run, const std::string& cell) {
    return os::exists(failed_cell_folder(folders, run, cell) / "job");
}

void FailedCell::drop(const Folders& folders, const std::string& run, const std::string& cell) {
    remove_unless_locked(failed_cell_folder(folders, run, cell));
}

void FailedCell::take_files(const Path& job_folder) const {
    const SupervisorFolder own(job_folder);
    for (const char* name : {"job", "conda"}) os::make_folders(folder_ / name);
    move_entries(job_folder, folder_ / "job");
    for (const Path& copy : JobConda::copies_of(own, folders_))
        os::move_path(copy, folder_ / "conda" / copy.filename());
    os::remove_tree(own.cgroup_record());
    if (os::exists(own.root)) os::move_path(own.root, folder_ / "keeper");
}

void FailedCell::discard_files() const {
    remove_failed_files(folder_);
}

void FailedCell::seal(std::uint64_t size) const {
    os::replace_file(folder_ / "size", std::to_string(size));
}

std::uint64_t FailedCell::measure(bool has_all_ids) const {
    return space_of({folder_}, has_all_ids);
}

void FailedCell::give_files(const Path& job_folder) const {
    os::remove_tree(folder_ / "size");
    const SupervisorFolder own(job_folder);
    os::remove_tree(own.root);
    std::ranges::for_each(os::list_folder(job_folder), os::remove_tree);
    move_entries(folder_ / "job", job_folder);
    if (os::exists(folder_ / "keeper")) os::move_path(folder_ / "keeper", own.root);
    for (const Path& copy : JobConda::copies_of(own, folders_))
        os::move_path(folder_ / "conda" / copy.filename(), copy);
}

os::Fd FailedCell::lend_files(const Path& job_folder) const {
    remove_stale_work(folders_);
    const os::FileLock no_clean_up = os::lock_folder(folders_.work, os::LockMode::shared);
    if (!os::make_new_folder(job_folder))
        throw Error("the cell's folder is in use, by a run or by another shell; try again when that has ended");
    os::FileLock claim = os::lock(job_folder, os::LockMode::exclusive);
    give_files(job_folder);
    return claim;
}

std::size_t evict_failed_cells(const Folders& folders, const FailedCellLimits& limits) {
    const Path root = failed_cells_root(folders);
    if (!os::exists(root)) return 0;
    const os::FileLock no_new_folders = os::lock(root, os::LockMode::exclusive);
    std::vector<std::pair<fs::file_time_type, Path>> newest_first;
    for (const Path& folder : os::list_folder(root)) {
        std::error_code not_whole;
        newest_first.emplace_back(fs::last_write_time(folder / "size", not_whole), folder);
    }
    std::ranges::sort(newest_first, std::greater());

    std::size_t removed = 0;
    std::size_t count = 0;
    std::uint64_t space = 0;
    for (const auto& [used_at, folder] : newest_first) {
        const auto size = parse_count(os::read_file(folder / "size").value_or(""));
        const bool is_wanted = size && os::modified_at(folder / "size") > limits.used_since &&
                               (!limits.has_run || limits.has_run(split(folder.filename().native(), '-').front()));
        // A note that nothing was kept stays, whatever the space.
        const bool has_files = os::exists(folder / "job");
        if (is_wanted && has_files) space += *size;
        const bool stays = is_wanted && ++count <= most_failed_cells && (!has_files || space <= limits.space);
        if (!stays && remove_unless_locked(folder) && has_files) ++removed;
    }
    return removed;
}

}  // namespace ciorch::environment
