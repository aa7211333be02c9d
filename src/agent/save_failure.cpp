#include "save_failure.hpp"

#include "ciorch/base/json_codec.hpp"
#include "ciorch/environment/limits.hpp"
#include "ciorch/os/linux/user_ids.hpp"
#include "ciorch/os/tree_walk.hpp"

#include "resume/job_resume.hpp"

namespace ciorch::agent {
namespace {

constexpr std::uint64_t largest_worker_file = std::uint64_t{16} << 20U;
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

class FailureSaver {
public:
    FailureSaver(const JobContext& job, const environment::FailedCell& cell, Timestamp started_at)
        : job_(job), cell_(cell), started_at_(started_at) {}

    SavedFailure save(JobEnvironment& job_environment, std::uint64_t space) {
        const Path files = environment::checked_path(layout_, layout_.folder);
        read_failed_step(files);
        if (const auto progress = json::try_read<runner::Progress>(take_worker_file(runner::Progress::file_in(files))))
            failure_.at_failure = KeptState::of(*progress, job_.host_services.secrets);
        remove_runner_files(files);
        environment::JobConda::remove_scratch(environment::SupervisorFolder(layout_.job_folder));
        const auto known_size = job_.resume != nullptr ? job_.resume->space_taken() : std::nullopt;
        const std::uint64_t size = size_ = known_size ? *known_size : environment::space_of(folders_, has_all_ids_);
        if (size > std::filesystem::space(layout_.job_folder).available)
            throw Error("it is larger than the room left on the disk");
        if (size <= space) job_environment.save(failure_, cell_, space - size);
        if (size + failure_.image_size > space)
            throw Error("it is larger than the {} of --max-failed", format_size(space));
        if (!environment::stop_containers(layout_.job_folder, settings_.folders))
            throw Error("its container engine does not answer");
        mask_files(space);
        if (!job_.needs.services.members().empty()) failure_.remarks.emplace_back("The job's services do not run.");
        cell_.take_files(layout_.job_folder);
        return std::move(failure_);
    }

    std::uint64_t size() const { return size_; }

private:
    static std::string take_worker_file(const Path& file) {
        const bool is_there = std::filesystem::is_regular_file(os::symlink_status(file));
        std::string text = is_there ? os::read_file(file, largest_worker_file).value_or("") : "";
        os::remove_tree(file);
        return text;
    }

    void read_failed_step(const Path& files) {
        if (const auto step =
                json::try_read<runner::FailedStep>(take_worker_file(runner::FailedStep::file_in(files)))) {
            failure_.scene = *step;
        } else {
            failure_.remarks.emplace_back("The job ended before it could record its variables.");
        }
    }

    /// A step's script has the values of its expressions in it.
    static void remove_runner_files(const Path& files) {
        for (const auto& name : os::list_names(files)) {
            const bool is_numbered = name.starts_with('_') && parse_count(split(name.substr(1), '.').front());
            if (is_numbered && !os::is_folder(files / name)) os::remove_tree(files / name);
        }
    }

    void mask_files(std::uint64_t largest) {
        const runner::Masker masker = job_.host_services.secrets.file_masker();
        if (masker.empty()) return;
        const std::string kept_steps = environment::SupervisorFolder(layout_.job_folder).steps();
        const auto mask = [&] {
            Strings names;
            for (const Path& folder : folders_) {
                os::walk_tree(folder, [&](const os::TreeEntry& entry) {
                    if (entry.path.starts_with(kept_steps)) return true;  // those have stand-ins for secrets
                    if (entry.size > largest)
                        throw Error("it has a sparse file that is too large to search for secrets");
                    if (mask_file(entry, masker)) names.push_back(masker.mask(Path(entry.path).filename().native()));
                    return true;
                });
            }
            return list_choices(names);
        };
        const std::string names = has_all_ids_ ? os::with_subordinate_ids(mask) : mask();
        failure_.has_masked_files = !names.empty();
        if (!names.empty()) failure_.remarks.push_back(fmt::format("Secrets are masked in files: {}.", names));
    }

    /// Returns whether it had a secret. It becomes a new file, since the old one may have other names.
    bool mask_file(const os::TreeEntry& entry, const runner::Masker& masker) const {
        // On Windows a file that was copied or unpacked keeps its old time.
        if (!entry.is_file || (!is_windows && entry.changed_at < started_at_ - file_clock_lag)) return false;
        const auto file = os::open_to_read(entry.path);
        if (!file || !holds_secret(file->get(), masker)) return false;
        const auto before = os::ownership_of(entry.path).value_or(os::Ownership());
        const os::Fd masked = os::make_unnamed_file(Path(entry.path).parent_path());
        read_masked(file->get(), masker, [&](std::string_view part) { os::write_all(masked.get(), part, entry.path); });
        std::filesystem::remove(entry.path);
        os::publish_file(masked.get(), entry.path);
        os::set_ownership(entry.path, before);
        return true;
    }

    const JobContext& job_;
    const environment::FailedCell& cell_;
    Timestamp started_at_;
    std::uint64_t size_ = 0;
    const environment::HostSettings& settings_ = job_.settings;
    const protocol::JobLayout& layout_ = job_.layout;
    bool has_all_ids_ = job_.host_services.base && job_.host_services.base->has_all_ids;
    std::vector<Path> folders_ = folders_of_job(layout_.job_folder, settings_.folders);
    SavedFailure failure_{.isolation = layout_.isolation,
                          .options = settings_.options,
                          .folder = layout_.job_folder,
                          .workspace = layout_.workspace,
                          .gpus = job_.allocation.gpus,
                          .format = failure_format};
};

}  // namespace

Result<void> save_failure(const JobContext& job, JobEnvironment& job_environment, Timestamp started_at,
                          std::uint64_t space, std::optional<JobHistory> history) {
    const environment::Folders& folders = job.settings.folders;
    if (environment::is_disk_low(job.layout.job_folder)) return failed("the disk is full");
    try {
        const auto cell = environment::FailedCell::create(folders, job.assignment.run, job.kept_as);
        SavedFailure failure;
        FailureSaver saver(job, cell, started_at);
        try {
            failure = saver.save(job_environment, space);
            failure.history = std::move(history);
        } catch (const std::exception& error) {
            failure = {.refusal = error.what(), .folder = job.layout.job_folder, .format = failure_format};
            if (job.resume != nullptr) failure.history.emplace();
            cell.discard_files();
        }
        os::write_file(cell.description(), json::write(failure));
        cell.seal(failure.refusal.empty() ? saver.size() + failure.image_size : 0);
        environment::evict_failed_cells(folders, {space});
        if (!failure.refusal.empty()) return std::unexpected(failure.refusal);
        return {};
    } catch (const std::exception& error) {
        return std::unexpected(error.what());
    }
}

}  // namespace ciorch::agent
