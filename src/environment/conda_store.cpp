#include "conda_store.hpp"

#include <algorithm>

#include "ciorch/base/hash.hpp"
#include "ciorch/base/json_codec.hpp"
#include "ciorch/os/event_loop.hpp"
#include "ciorch/os/platform.hpp"
#include "ciorch/os/trees.hpp"
#include "ciorch/protocol/console.hpp"

#include "conda_configuration.hpp"
#include "conda_credentials.hpp"
#include "conda_tool.hpp"

namespace ciorch::environment {
namespace {

void point_at(const Path& index, const Path& prefix) {
    os::make_folders(index);
    os::replace_file(index / "id", prefix.filename().native());
}

std::size_t remove_packages_older_than(const Path& cache, Timestamp since) {
    std::size_t removed = 0;
    for (const Path& entry : packages_in(cache)) {
        if (os::modified_at(entry) > since) continue;
        os::remove_tree(entry / "info/repodata_record.json");  // without which conda does not take it for whole
        for (const char* extension : {"", ".conda", ".tar.bz2"}) os::remove_tree(entry.native() + extension);
        ++removed;
    }
    return removed;
}

/// The job can put links in its folder at any time, so the file that was opened is asked where it is.
os::Fd open_within(const Path& file, const Path& folder) {
    const Path root = os::canonical(folder);
    if (os::is_within(os::canonical(file), root) && std::filesystem::is_regular_file(file)) {
        os::Fd opened = value_or_throw(os::open_to_read(file));
        if (os::is_within(os::real_path_of(opened.get()), root)) return opened;
    }
    throw Error("a local channel may hold only regular files that belong to the job");
}

/// When the user's own local channels last changed.
Timestamp last_local_change() {
    Timestamp last = 0;
    for (const Path& channel : CondaConfiguration::read().local_channels()) {
        for (const Path& subdir : os::list_folder(channel))
            last = std::max(last, os::modified_at(subdir / "repodata.json"));
    }
    return std::min(last, timestamp_now());
}

}  // namespace

Path CondaStore::index_of(const protocol::CondaSpec& spec, const Request& request) const {
    protocol::CondaSpec sorted = is_explicit(spec) ? protocol::CondaSpec{spec.packages} : spec;
    // The partition's name covers them.
    const auto conceal = [&](const std::string& url) { return without_secrets_in_urls(url, request.secrets); };
    if (is_explicit(spec)) std::ranges::transform(sorted.packages, sorted.packages.begin(), conceal);
    std::ranges::sort(sorted.packages);
    const std::string configuration = is_explicit(spec) ? "" : CondaConfiguration::read().text;
    const Json key = Json::array({json::encode(sorted), request.partition, configuration, os::architecture()});
    return root_ / "index" / sha256_hex(json::dump(key)).substr(0, 32);
}

std::optional<CondaStore::Entry> CondaStore::find(const Path& index, Timestamp solved_since) const {
    const auto id = os::read_file(index / "id");
    const Timestamp solved_at = os::modified_at(index / "id");
    // A time in the future comes from a clock that was wrong, and says nothing of the age.
    constexpr Timestamp tolerance = Timestamp{24} * 3600 * 1000;
    if (!id || (solved_since != 0 && (solved_at < solved_since || solved_at > timestamp_now() + tolerance)))
        return std::nullopt;
    os::FileLock guard = os::try_lock(prefixes() / *id, os::LockMode::shared);
    const auto packages = os::read_file(root_ / "ready" / *id);
    if (!guard || !packages) return std::nullopt;
    os::touch(root_ / "ready" / *id);
    return Entry{prefixes() / *id, nonblank_lines(*packages), std::move(guard)};
}

std::string CondaStore::solution_name(const Request& request) const {
    return is_explicit(request.spec) ? "" : index_of(request.spec, request).filename().native();
}

std::string CondaStore::solution_digest(const std::string& name, Timestamp solved_since) const {
    const auto entry = is_alphanumeric(name, "")
                           ? find(root_ / "index" / name, std::max(solved_since, last_local_change()))
                           : std::nullopt;
    return entry ? sha256_hex(CondaConfiguration::read().text + join(entry->packages, "\n")) : "";
}

CondaStore::Entry CondaStore::obtain(const Request& request, const HostSettings& settings) const {
    const Path index = index_of(request.spec, request);
    const Timestamp since = is_explicit(request.spec) ? 0 : std::max(request.solved_since, last_local_change());
    if (auto entry = find(index, since)) return std::move(*entry);

    for (const Path& folder : {index, prefixes(), root_ / "ready"}) os::make_folders(folder);
    os::FileLock turn = os::try_lock(index, os::LockMode::exclusive);
    if (!turn) {
        protocol::info("Waiting for another job to build the same environment");
        turn = os::lock(index, os::LockMode::exclusive);
    }
    if (auto entry = find(index, since)) return std::move(*entry);
    std::string failure;
    try {
        Entry entry = build(request, settings);
        point_at(index, entry.prefix);
        return entry;
    } catch (const Error& error) {
        failure = error.what();
    }
    auto older = find(index, 0);
    if (!older) throw Error("{}", failure);
    protocol::warn("an earlier solution of the environment is used, since solving it again failed: " + failure);
    return std::move(*older);
}

os::Fd CondaStore::begin_build(const Path& folder) const {
    const os::FileLock no_clean_up = os::lock_folder(root_ / "workshops", os::LockMode::shared);
    return os::lock_folder(folder, os::LockMode::exclusive);
}

CondaStore::Entry CondaStore::build(const Request& request, const HostSettings& settings) const {
    const os::FileLock keeps_packages = os::lock(root_, os::LockMode::shared);
    remove_unfinished();
    const Strings& packages = request.spec.packages;
    protocol::info("Building an environment with " + (is_explicit(request.spec)
                                                          ? fmt::format("{} exact packages", packages.size())
                                                          : list_choices(packages)));
    const Duration began = os::monotonic_now();
    const CondaBuild job{request.spec, prefixes() / os::random_hex(8), root_ / "workshops" / request.partition,
                         request.scratch, request.secrets};
    const Path folder = job.build_root / "builds" / job.prefix.filename();
    try {
        const os::Fd running = begin_build(folder);
        Entry entry{job.prefix, build_environment(job, settings), os::lock(job.prefix, os::LockMode::shared)};
        protocol::info("Built in " + format_duration(os::monotonic_now() - began));
        os::remove_tree(folder / "packages");  // the folder itself keeps clean-ups off the prefix
        const Path exact = index_of({entry.packages}, request);
        if (auto same = entry.packages.empty() ? std::nullopt : find(exact, 0)) {
            os::remove_tree(job.prefix);
            return std::move(*same);
        }
        os::replace_file(root_ / "ready" / job.prefix.filename(), join(entry.packages, "\n"));
        point_at(exact, job.prefix);
        return entry;
    } catch (const std::exception&) {
        remove_unfinished();
        throw;
    }
}

std::pair<Path, os::Fd> CondaStore::take_channel(const Path& folder, const Path& job_folder,
                                                 const Path& scratch) const {
    const os::TemporaryFolder draft(scratch, "channel-");
    Sha256 hash;
    for (const Path& subdir : os::list_folder(folder)) {
        os::make_folders(draft.path() / subdir.filename());
        for (const Path& file : os::list_folder(subdir)) {
            const Path name = subdir.filename() / file.filename();
            os::copy_content(open_within(file, job_folder).get(), os::create_file(draft.path() / name).get(),
                             name.native());
            hash.add(name.native() + '\0' + os::sha256_of(value_or_throw(os::open_to_read(draft.path() / name)).get()));
        }
    }
    os::FileLock guard = os::lock_folder(root_ / "channels", os::LockMode::shared);
    const Path place = root_ / "channels" / to_hex(hash.finish()).substr(0, 32);
    if (!os::rename_to_new(draft.path(), place) && !os::exists(place)) os::move_path(draft.path(), place);
    os::touch(place);
    return {place, std::move(guard)};
}

void CondaStore::remove_unfinished() const {
    if (!os::exists(root_ / "workshops")) return;
    const os::FileLock no_new_build = os::lock(root_ / "workshops", os::LockMode::exclusive);
    Strings running;
    for (const Path& build_root : os::list_folder(root_ / "workshops")) {
        for (const Path& folder : os::list_folder(build_root / "builds")) {
            if (os::try_lock(folder, os::LockMode::exclusive)) {
                os::remove_tree(folder);
            } else {
                running.push_back(folder.filename());
            }
        }
        for (const Path& prefix : os::list_folder(build_root / "envs")) {
            if (!contains(running, prefix.filename().native())) os::remove_tree(prefix);
        }
    }
    for (const auto& id : os::list_names(prefixes())) {
        if (!contains(running, id) && !std::filesystem::exists(root_ / "ready" / id)) os::remove_tree(prefixes() / id);
    }
}

std::size_t CondaStore::remove_idle_environments(Timestamp since) const {
    remove_unfinished();
    std::size_t removed = 0;
    for (const Path& mark : os::list_folder(root_ / "ready")) {
        const Path prefix = prefixes() / mark.filename();
        const os::FileLock guard = os::try_lock(prefix, os::LockMode::exclusive);
        if (guard && os::modified_at(mark) <= since && os::remove_tree(mark) && os::remove_tree(prefix)) ++removed;
    }
    return removed;
}

std::size_t CondaStore::remove_idle_packages(Timestamp since) const {
    std::size_t removed = 0;
    if (const os::FileLock turn = os::try_lock(root_, os::LockMode::exclusive)) {
        for (const Path& build_root : os::list_folder(root_ / "workshops")) {
            removed += remove_packages_older_than(build_root / "packages", since);
            // Or those of credentials that have expired would stay, with their indexes.
            if (packages_in(build_root / "packages").empty()) os::remove_tree(build_root);
        }
    }
    if (const os::FileLock guard = os::try_lock(root_ / "channels", os::LockMode::exclusive)) {
        for (const Path& channel : os::list_folder(root_ / "channels")) {
            if (os::modified_at(channel) <= since) os::remove_tree(channel);
        }
    }
    for (const Path& cache : os::list_folder(downloads())) {
        if (const os::FileLock guard = os::try_lock(cache, os::LockMode::exclusive))
            removed += remove_packages_older_than(cache, since);
    }
    return removed;
}

}  // namespace ciorch::environment
