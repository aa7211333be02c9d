#include "failure_keeping.hpp"

#include <algorithm>

#include "ciorch/environment/failed_cells.hpp"
#include "ciorch/expr/codec.hpp"
#include "ciorch/expr/json.hpp"
#include "ciorch/os/tree_walk.hpp"
#include "ciorch/runner/masker.hpp"

#include "failure.hpp"

namespace ciorch::agent {
namespace {

constexpr std::uint64_t largest_scene = std::uint64_t{16} << 20U;
/// Credentials are in small files, and reading the large ones would hold up the job's result.
constexpr std::uint64_t largest_masked_file = std::uint64_t{1} << 20U;
/// A shorter one, such as `true`, would be found in files that have nothing to do with it.
constexpr std::size_t shortest_secret_in_files = 8;
/// The times of files come from a coarser clock.
constexpr Timestamp file_clock_lag = 2000;

class FailureKeeping {
public:
    FailureKeeping(const FailedJob& job, const environment::FailedCell& cell, std::uint64_t space)
        : job_(job), cell_(cell), space_(space) {}

    Failure keep() {
        read_scene();
        remove_runner_files();
        environment::JobConda::remove_scratch(environment::KeeperFolder(site_.folder));
        job_.placement.errands.keep_shared_checkout();
        const bool is_container = site_.isolation == protocol::Isolation::container;
        if (is_container) measure_container();
        check_size();
        if (is_container) save_container();
        if (!environment::stop_containers(site_.folder, settings_.folders))
            throw Error("its containers' engine does not answer");
        mask_files();
        if (!job_.needs.services.members().empty()) failure_.remarks.emplace_back("The job's services do not run.");
        cell_.take_files(site_.folder);
        return std::move(failure_);
    }

private:
    void read_scene() {
        const Path file = runner::Scene::file_in(site_.folder);
        const bool is_there = std::filesystem::is_regular_file(std::filesystem::symlink_status(file));
        const auto scene = expr::parse_json(is_there ? os::read_file(file, largest_scene).value_or("") : "");
        if (scene) {
            failure_.scene = expr::decode<runner::Scene>(*scene);
        } else {
            failure_.remarks.emplace_back("The job ended before it could record its variables.");
        }
        os::remove_tree(file);
    }

    /// A step's script has the values of its expressions in it.
    void remove_runner_files() const {
        for (const auto& name : os::list_names(site_.folder)) {
            const bool is_numbered = name.starts_with('_') && parse_count(split(name.substr(1), '.').front());
            if (is_numbered && !os::is_folder(site_.folder / name)) os::remove_tree(site_.folder / name);
        }
    }

    void measure_container() {
        const std::uint64_t size = job_.placement.errands.containers.size_of_changes();
        if (masks_.empty()) {
            failure_.image_size = size;
        } else if (size > 0) {
            failure_.remarks.emplace_back(
                "What the job changed in its container, outside its own folders and $HOME, is not kept, since that "
                "may hold the run's secrets.");
        }
    }

    void save_container() {
        failure_.container = job_.placement.errands.containers.save(
            job_.needs.container, failure_.image_size > 0 ? std::optional(cell_.image_record()) : std::nullopt);
        runner::Masker masker;
        for (const auto& secret : masks_) masker.add(secret);
        failure_.container.options = masker.mask(failure_.container.options);
        for (auto& volume : failure_.container.volumes) volume = masker.mask(volume);
    }

    void walk(const std::function<bool(const os::TreeEntry&)>& visit) const {
        for (const Path& folder : folders_of_job(site_.folder, settings_.folders)) os::walk_tree(folder, visit);
    }

    void check_size() const {
        std::uint64_t size = failure_.image_size;
        walk([&](const os::TreeEntry& entry) { return (size += entry.space) <= space_; });
        if (size > space_) throw Error("it is larger than the {} of --max-failed", format_size(space_));
    }

    void mask_files() {
        runner::Masker masker;
        for (const auto& secret : masks_) {
            for (const auto& line : nonblank_lines(secret)) {
                if (line.size() >= shortest_secret_in_files) masker.add(line);
            }
        }
        if (masker.empty()) return;
        Strings masked;
        walk([&](const os::TreeEntry& entry) {
            if (!entry.is_file || entry.size > largest_masked_file ||
                entry.changed_at < job_.started_at - file_clock_lag)
                return true;
            const std::string text = os::read_file(entry.path).value_or("");
            if (text.contains('\0') || !masker.occurs_in(text)) return true;
            rewrite(entry.path, masker.mask(text));
            masked.push_back(masker.mask(Path(entry.path).filename().native()));
            return true;
        });
        if (!masked.empty())
            failure_.remarks.push_back(fmt::format("Secrets are masked in files: {}.", list_choices(masked)));
    }

    /// As a new file, since the old one may have other names.
    static void rewrite(const Path& file, std::string_view text) {
        const auto permissions = std::filesystem::status(file).permissions();
        os::replace_file(file, text);
        std::filesystem::permissions(file, permissions);
    }

    const FailedJob& job_;
    const environment::FailedCell& cell_;
    std::uint64_t space_;
    const environment::HostSettings& settings_ = job_.placement.settings;
    const protocol::Site& site_ = job_.placement.means.site;
    const Strings& masks_ = job_.placement.means.assignment.masks;
    Failure failure_{.isolation = site_.isolation,
                     .options = settings_.options,
                     .folder = site_.folder,
                     .workspace = site_.workspace,
                     .mounts = job_.mounts,
                     .gpus = job_.placement.share.gpus};
};

}  // namespace

Result<void> keep_failure(const FailedJob& job, std::uint64_t space) {
    const environment::Folders& folders = job.placement.settings.folders;
    const protocol::Assignment& assignment = job.placement.means.assignment;
    try {
        const auto cell = environment::FailedCell::create(folders, assignment.run, assignment.cell);
        Failure failure;
        try {
            failure = FailureKeeping(job, cell, space).keep();
        } catch (const std::exception& error) {
            failure.refusal = error.what();
            cell.discard_files();
        }
        os::write_file(cell.description(), expr::to_json(expr::encode(failure)));
        cell.seal(failure.image_size);
        environment::evict_failed_cells(folders, {space});
        if (!failure.refusal.empty()) return std::unexpected(failure.refusal);
        return {};
    } catch (const std::exception& error) {
        return std::unexpected(error.what());
    }
}

}  // namespace ciorch::agent
