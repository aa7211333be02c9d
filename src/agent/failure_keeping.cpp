#include "failure_keeping.hpp"

#include <algorithm>

#include <sys/stat.h>
#include <unistd.h>

#include "ciorch/base/json_codec.hpp"
#include "ciorch/environment/limits.hpp"
#include "ciorch/os/tree_walk.hpp"
#include "ciorch/os/user_ids.hpp"

namespace ciorch::agent {
namespace {

constexpr std::uint64_t largest_scene = std::uint64_t{16} << 20U;
/// A shorter one, such as `true`, would be found in files that have nothing to do with it.
constexpr std::size_t shortest_secret_in_files = 8;
/// The times of files come from a coarser clock.
constexpr Timestamp file_clock_lag = 2000;

/// Hands over the whole file, masked, part by part.
void read_masked(int file, const runner::Masker& masker, const std::function<void(std::string_view)>& consume) {
    std::string pending;
    std::size_t covered = 0;
    os::rewind(file);
    os::read_pieces(file, [&](std::string_view piece) { consume(masker.mask_part(pending += piece, covered, false)); });
    consume(masker.mask_part(pending, covered, true));
}

/// The stars are shorter than any secret that counts in files.
bool holds_secret(int file, const runner::Masker& masker) {
    std::uint64_t size = 0;
    read_masked(file, masker, [&](std::string_view part) { size += part.size(); });
    return size != os::size_of(file);
}

class FailureKeeping {
public:
    FailureKeeping(const JobContext& job, const environment::FailedCell& cell, Timestamp started_at)
        : job_(job), cell_(cell), started_at_(started_at) {}

    Failure keep(JobEnvironment& place, std::uint64_t space) {
        const Path files = environment::checked_path(site_, site_.folder);
        read_scene(files);
        remove_runner_files(files);
        environment::JobConda::remove_scratch(environment::KeeperFolder(site_.job_folder));
        const std::uint64_t size = environment::space_of(folders_, has_all_ids_);
        if (size > std::filesystem::space(site_.job_folder).available)
            throw Error("it is larger than the room left on the disk");
        if (size <= space) place.save(failure_, cell_, space - size);
        if (size + failure_.image_size > space)
            throw Error("it is larger than the {} of --max-failed", format_size(space));
        if (!environment::stop_containers(site_.job_folder, settings_.folders))
            throw Error("its containers' engine does not answer");
        mask_files(space);
        if (!job_.needs.services.members().empty()) failure_.remarks.emplace_back("The job's services do not run.");
        cell_.take_files(site_.job_folder);
        return std::move(failure_);
    }

private:
    void read_scene(const Path& files) {
        const Path file = runner::Scene::file_in(files);
        const bool is_there = std::filesystem::is_regular_file(std::filesystem::symlink_status(file));
        const auto scene =
            json::try_read<runner::Scene>(is_there ? os::read_file(file, largest_scene).value_or("") : "");
        if (scene) {
            failure_.scene = *scene;
        } else {
            failure_.remarks.emplace_back("The job ended before it could record its variables.");
        }
        os::remove_tree(file);
    }

    /// A step's script has the values of its expressions in it.
    static void remove_runner_files(const Path& files) {
        for (const auto& name : os::list_names(files)) {
            const bool is_numbered = name.starts_with('_') && parse_count(split(name.substr(1), '.').front());
            if (is_numbered && !os::is_folder(files / name)) os::remove_tree(files / name);
        }
    }

    void mask_files(std::uint64_t largest) {
        const runner::Masker masker = job_.errands.secrets.cautious_masker(shortest_secret_in_files);
        if (masker.empty()) return;
        const auto mask = [&] {
            Strings names;
            for (const Path& folder : folders_) {
                os::walk_tree(folder, [&](const os::TreeEntry& entry) {
                    if (entry.size > largest)
                        throw Error("it has a sparse file that is too large to search for secrets");
                    if (mask_file(entry, masker)) names.push_back(masker.mask(Path(entry.path).filename().native()));
                    return true;
                });
            }
            return list_choices(names);
        };
        if (const std::string names = has_all_ids_ ? os::with_subordinate_ids(mask) : mask(); !names.empty())
            failure_.remarks.push_back(fmt::format("Secrets are masked in files: {}.", names));
    }

    /// Returns whether it had a secret. It becomes a new file, since the old one may have other names.
    bool mask_file(const os::TreeEntry& entry, const runner::Masker& masker) const {
        if (!entry.is_file || entry.changed_at < started_at_ - file_clock_lag) return false;
        const auto file = os::open_to_read(entry.path);
        if (!file || !holds_secret(file->get(), masker)) return false;
        const auto before = os::ownership_of(entry.path).value_or(os::Ownership());
        const os::Fd masked = os::make_unnamed_file(Path(entry.path).parent_path());
        read_masked(file->get(), masker, [&](std::string_view part) { os::write_all(masked.get(), part, entry.path); });
        std::filesystem::remove(entry.path);
        os::publish_file(masked.get(), entry.path);
        std::ignore = lchown(entry.path.c_str(), before.user, before.group);
        chmod(entry.path.c_str(), before.mode);
        return true;
    }

    const JobContext& job_;
    const environment::FailedCell& cell_;
    Timestamp started_at_;
    const environment::HostSettings& settings_ = job_.settings;
    const protocol::Site& site_ = job_.site;
    bool has_all_ids_ = job_.errands.base && job_.errands.base->has_all_ids;
    std::vector<Path> folders_ = folders_of_job(site_.job_folder, settings_.folders);
    Failure failure_{.isolation = site_.isolation,
                     .options = settings_.options,
                     .folder = site_.job_folder,
                     .workspace = site_.workspace,
                     .gpus = job_.share.gpus,
                     .format = failure_format};
};

}  // namespace

Result<void> keep_failure(const JobContext& job, JobEnvironment& place, Timestamp started_at, std::uint64_t space) {
    const environment::Folders& folders = job.settings.folders;
    if (environment::is_disk_low(job.site.job_folder)) return failed("the disk is full");
    try {
        const auto cell = environment::FailedCell::create(folders, job.assignment.run, job.assignment.cell);
        Failure failure;
        try {
            failure = FailureKeeping(job, cell, started_at).keep(place, space);
        } catch (const std::exception& error) {
            failure.refusal = error.what();
            cell.discard_files();
        }
        os::write_file(cell.description(), json::write(failure));
        cell.seal(failure.image_size, failure.sandbox.has_all_ids());
        environment::evict_failed_cells(folders, {space});
        if (!failure.refusal.empty()) return std::unexpected(failure.refusal);
        return {};
    } catch (const std::exception& error) {
        return std::unexpected(error.what());
    }
}

}  // namespace ciorch::agent
