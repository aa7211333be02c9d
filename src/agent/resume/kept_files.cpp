#include "kept_files.hpp"

#include "ciorch/base/json_codec.hpp"
#include "ciorch/builtin/activation_cache.hpp"
#include "ciorch/os/linux/user_ids.hpp"

#include "build_objects.hpp"
#include "python_bytecode.hpp"

namespace ciorch::agent {
namespace {

using environment::SupervisorFolder;

std::string files_before(std::size_t step) {
    return fmt::format("before-{}", step);
}

std::string objects_of(std::size_t step) {
    return fmt::format("objects-{}", step);
}

std::optional<std::string> source_of_cache(const std::string& path) {
    return path.ends_with(".pyc") ? source_of_bytecode(path) : builtin::ActivationCache::source_of(path);
}

/// It stores stand-ins for secrets.
os::TreeVersions open_versions(const JobContext& job) {
    constexpr std::uint64_t largest_with_secret = std::uint64_t{16} << 20U;
    const Path folder = SupervisorFolder(job.layout.job_folder).steps();
    const JobSecrets& secrets = job.host_services.secrets;
    if (secrets.empty()) return {folder, {}};
    const auto encode = [&secrets, masker = secrets.file_masker()](const std::string& path, int file) {
        if (!holds_secret(file, masker)) return std::optional<std::string>();
        if (os::size_of(file) > largest_with_secret) throw Error("a large file holds a secret");
        return std::optional(secrets.hide_reversibly(value_or_throw(os::read_file(path))));
    };
    return {folder, {encode, [&secrets](const std::string& text) { return secrets.reveal_in_name(text); }}};
}

}  // namespace

std::vector<Path> KeptFiles::roots() const {
    const SupervisorFolder own(job_.layout.job_folder);
    std::vector<Path> all = environment::JobConda::state_of(own, job_.settings.folders);
    all.push_back(job_.layout.job_folder);
    std::ranges::move(os::SandboxPlan{own.sandbox()}.written_folders(), std::back_inserter(all));
    std::ranges::sort(all);
    return all;
}

std::string KeptFiles::with_all_ids(const std::function<std::string()>& work) const {
    const auto& base = job_.host_services.base;
    try {
        return base && base->has_all_ids ? os::with_subordinate_ids(work) : work();
    } catch (const std::exception& error) {
        throw Error("{}", error.what());
    }
}

KeptFiles::Findings KeptFiles::keep(std::size_t step, const KeptState& state,
                                    const std::vector<std::pair<Path, Path>>& checkouts, SourceEdits& edits) const {
    const Strings& sources = edits.files();
    return json::read<Findings>(with_all_ids([&] {
        const os::TreeVersions versions = open_versions(job_);
        const os::TreeVersion files = versions.scan(files_before(step), roots(), most_bytes_);
        const Path folder = job_.layout.on_machine(job_.layout.folder);
        Findings findings{.build_folders = find_build_folders(files, folder)};
        if (!state.build_folders.empty()) {
            const auto objects =
                find_objects(versions.load(files_before(step - 1)), files, folder, state.build_folders);
            versions.save(objects_of(step - 1), objects);
            findings.has_objects = !objects.files.empty();
        }
        for (const auto& [inside, checkout] : checkouts) {
            for (const std::string& path : sources) {
                const os::FileVersion* found = files.find(checkout.native() + "/" + path);
                if (found != nullptr && found->is_file() && found->status.names > 1)
                    findings.linked.push_back("/" + path);
            }
        }
        return json::write(findings);
    }));
}

void KeptFiles::restore(std::size_t step, const KeptState& state, Caches caches, SourceEdits& edits) const {
    const Edit& edit = edits.since(state.tree);
    with_all_ids([&] {
        const os::TreeVersions versions = open_versions(job_);
        os::TreeVersion wanted = versions.load(files_before(step));
        if (caches.objects) wanted.merge(versions.load(objects_of(step)));
        versions.restore(wanted, roots(), [&](const std::string& path) {
            const auto source = caches.of_tools ? source_of_cache(path) : std::nullopt;
            // A step may look at what else a checkout holds, and its sources are about to be edited.
            const auto holds_it = [&](const auto& checkout) { return os::is_within(path, checkout.second); };
            return source && std::ranges::none_of(state.checkouts, holds_it) ? source : std::nullopt;
        });
        for (const auto& [inside, checkout] : state.checkouts) {
            if (edit.changes.empty()) break;
            edits.copy_in(edit, checkout, SupervisorFolder(job_.layout.job_folder).root);
            versions.rescan(files_before(step), map_items(edit.changes, [&](const auto& change) {
                                return (checkout / change.path).native();
                            }));
        }
        return "";
    });
}

std::optional<std::uint64_t> KeptFiles::space() const {
    std::vector<Path> all = roots();
    const SupervisorFolder own(job_.layout.job_folder);
    all.insert(all.end(), {own.steps(), own.inbox(), kept_checkout(own)});
    try {
        return std::stoull(with_all_ids([&] { return std::to_string(os::space_of_trees(all)); }));
    } catch (const Error&) {
        return std::nullopt;
    }
}

bool KeptFiles::holds_secrets() const {
    const JobSecrets& secrets = job_.host_services.secrets;
    if (secrets.empty()) return false;
    const runner::Masker masker = secrets.file_masker();
    const bool has_masked_more = secrets.all().size() > job_.assignment.masks.size();
    return std::ranges::any_of(os::list_folder(SupervisorFolder(job_.layout.job_folder).steps()),
                               [&](const Path& file) {
                                   return (has_masked_more || file.extension() != ".pack") &&
                                          holds_secret(value_or_throw(os::open_to_read(file)).get(), masker);
                               });
}

void KeptFiles::prune(const JobHistory& history) const {
    Strings names;
    for (std::size_t step = 0; step < history.steps.size(); ++step) {
        if (history.steps[step].before.obstacle.empty()) names.push_back(files_before(step));
        if (history.steps[step].has_objects) names.push_back(objects_of(step));
    }
    open_versions(job_).keep_only(names);
}

}  // namespace ciorch::agent
