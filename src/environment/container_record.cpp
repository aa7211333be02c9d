#include "container_record.hpp"

#include <algorithm>

#include "ciorch/base/json_codec.hpp"
#include "ciorch/environment/containers.hpp"
#include "ciorch/os/tree_walk.hpp"

#include "mounted_program.hpp"

namespace ciorch::environment {
namespace {

/// For an engine that does not come back.
constexpr Timestamp longest_retry = Timestamp{7} * 24 * 3600 * 1000;

void remove_volumes_of(const ContainerRecord& record) {
    const auto listed = record.engine.ask({"volume", "ls", "--quiet", "--filter", "name=" + record.name});
    Strings removal = nonblank_lines(listed.value_or(""));
    std::erase_if(removal, [&](const std::string& name) { return !name.starts_with(record.name + "-"); });
    if (removal.empty()) return;
    removal.insert(removal.begin(), {"volume", "rm"});
    record.engine.ask(removal);
}

bool remove_all_of(const ContainerRecord& record) {
    const ContainerEngine& engine = record.engine;
    const Strings listing{"ps", "--all", "--quiet", "--filter", "label=" + record.label()};
    // One may be on its way in or out.
    for (int round = 0; round < 5; ++round) {
        const auto ids = engine.ask(listing);
        if (!ids) return false;
        if (ids->empty()) {
            engine.ask({"network", "rm", record.name});
            remove_volumes_of(record);
            return true;
        }
        Strings removal{"rm", "--force", "--volumes"};
        if (engine.is_podman()) removal.emplace_back("--time=0");
        append(removal, nonblank_lines(*ids));
        engine.ask(removal);
    }
    return false;
}

/// What root wrote in a container, only root can remove or give away.
void run_as_root_on(const Path& folder, const ContainerRecord& record, const std::string& task) {
    Strings arguments{"run", "--rm", "--network=none", "--user=0", "--no-healthcheck", "--label", record.label()};
    append(arguments,
           mounted_program_arguments({{os::Mount::Kind::writable, cleanup_folder, folder}}, record.image, {task}));
    record.engine.ask(arguments);
}

void remove_foreign_files(const Path& folder, const ContainerRecord& record) {
    if (std::ranges::count_if(os::list_folder(folder), std::not_fn(os::remove_tree)) > 0)
        run_as_root_on(folder, record, "empty");
}

void adopt_foreign_files(const Path& folder, const ContainerRecord& record) {
    bool has_any = false;
    os::walk_tree(folder, [&](const os::TreeEntry& entry) {
        has_any = entry.is_foreign;
        return !has_any;
    });
    if (has_any) run_as_root_on(folder, record, "share");
}

bool end_containers(const Path& job_folder, const Folders& folders,
                    void (*treat_files)(const Path&, const ContainerRecord&)) {
    const SupervisorFolder own(job_folder);
    const Path file = own.container_record();
    const auto record = os::exists(file) ? ContainerRecord::read(file) : std::nullopt;
    if (!record) return true;
    const bool are_gone = os::exists(record->engine.program) && remove_all_of(*record);
    if (!are_gone) record->write(folders.environments / "leftovers" / record->name);
    if (are_gone && !record->image.empty()) {
        for (const Path& folder : {job_folder, own.conda_views(), record->work_folder}) {
            if (!folder.empty() && folder == os::weakly_canonical(folder)) treat_files(folder, *record);
        }
    }
    os::remove_tree(file);
    return are_gone;
}

}  // namespace

void ContainerRecord::write(const Path& file) const {
    os::make_folders(file.parent_path());
    os::replace_file(file, json::write(*this));
}

std::optional<ContainerRecord> ContainerRecord::read(const Path& file) {
    return json::try_read<ContainerRecord>(os::read_file(file).value_or(""));
}

bool remove_containers(const Path& job_folder, const Folders& folders) {
    return end_containers(job_folder, folders, remove_foreign_files);
}

bool stop_containers(const Path& job_folder, const Folders& folders) {
    return end_containers(job_folder, folders, adopt_foreign_files);
}

void remove_leftover_containers(const Folders& folders) {
    for (const Path& file : os::list_folder(folders.environments / "leftovers")) {
        const auto record = ContainerRecord::read(file);
        if (!record || !os::exists(record->engine.program) || remove_all_of(*record) ||
            timestamp_now() - os::modified_at(file) > longest_retry)
            os::remove_tree(file);
    }
}

}  // namespace ciorch::environment
