#include "ciorch/environment/conda.hpp"

#include <algorithm>

#include "ciorch/base/hash.hpp"
#include "ciorch/base/json_codec.hpp"
#include "ciorch/environment/read_log.hpp"
#include "ciorch/os/trees.hpp"
#include "ciorch/protocol/conda_spec.hpp"

#include "conda_configuration.hpp"
#include "conda_credentials.hpp"
#include "conda_store.hpp"

namespace ciorch::environment {
namespace {

constexpr double default_solve_days = 7;

/// In SupervisorFolder::conda_record(), each with a file for an entry.
constexpr const char* solutions = "solutions";
constexpr const char* shown = "shown";
constexpr const char* copies = "copies";

/// What a job may ask for, with the store's copy in the place of each local channel. These stay while `guard` is open.
protocol::CondaSpec validate(protocol::CondaSpec spec, const CondaStore& store, const protocol::JobLayout& layout,
                             os::Fd& guard) {
    spec.owner.clear();
    std::erase_if(spec.variables, [](const auto& variable) { return !protocol::steers_solver(variable.first); });
    std::map<Path, Path> taken;
    return protocol::change_locations(spec, [&](const std::string& location) {
        const auto path = protocol::local_path_of(location);
        if (!path) return location;
        if (!path->is_absolute() || *path != path->lexically_normal() || !os::is_within(*path, layout.folder))
            throw Error("{} is not in the job's folder", location);
        const bool is_file = protocol::is_package_file(location);
        const Path folder = is_file ? path->parent_path().parent_path() : *path;
        if (!taken.contains(folder))
            std::tie(taken[folder], guard) =
                store.take_channel(layout.on_machine(folder), layout.root.empty() ? layout.folder : layout.root,
                                   SupervisorFolder(layout.job_folder).conda_record());
        return "file://" + (is_file ? taken[folder] / path->lexically_relative(folder) : taken[folder]).native();
    });
}

/// It has the URL that the package came from. The job may have put anything in its place.
std::string read_record(const Path& package) {
    constexpr std::size_t largest = std::size_t{1} << 20U;
    const Path file = package / "info/repodata_record.json";
    return os::plain_file_size(file) ? os::read_file(file, largest).value_or("") : "";
}

Timestamp solved_since(const HostSettings& settings) {
    const double days = settings.options.solve_days.value_or(default_solve_days);
    return timestamp_now() - static_cast<Timestamp>(days * 24 * 3600 * 1000);
}

}  // namespace

std::string JobConda::solution_digest(const std::string& name) const {
    return CondaStore(settings_.folders).solution_digest(name, solved_since(settings_));
}

Path JobConda::prefixes() const {
    return CondaStore(settings_.folders).prefixes();
}

std::string JobConda::repository_key() const {
    const expr::Value& github = assignment_.contexts["github"];
    Checksum checksum;
    checksum.add(fmt::format("{}/{}", github["server_url"].string(), github["repository"].string()));
    return checksum.hex();
}

Path JobConda::downloads() const {
    // A step may have downloaded packages with credentials that a fork does not have.
    return CondaStore(settings_.folders).downloads() / (repository_key() + (assignment_.is_trusted ? "" : "-forks"));
}

protocol::CondaEnvironment JobConda::provide(const protocol::CondaSpec& requested, bool wants_latest,
                                             const os::Sandbox* sandbox, const std::function<void(int)>& hold) const {
    const Path record = SupervisorFolder(layout_.job_folder).conda_record();
    for (const Path& folder : {record / solutions, record / shown, record / copies, downloads()})
        os::make_folders(folder);
    // Conda plans with a cache that lacks this file, and then does not find its packages.
    if (!os::exists(downloads() / "urls.txt")) os::create_file(downloads() / "urls.txt");
    const os::FileLock one_at_a_time = os::lock(record, os::LockMode::exclusive);
    hold(os::lock(downloads(), os::LockMode::shared).get());

    if (requested.packages.empty() && requested.owner.empty())
        return {{}, {}, CondaConfiguration::read().names_channels, has_own_condarc()};

    const CondaStore store(settings_.folders);
    os::Fd channels_guard;
    const protocol::CondaSpec spec = validate(requested, store, layout_, channels_guard);
    const SpecCredentials credentials(spec, secrets());
    const auto conceal = [&](const std::string& url) { return credentials.conceal(url); };
    const std::string key = sha256_hex(json::write(protocol::change_locations(spec, conceal))).substr(0, 16);
    Strings pinned =
        nonblank_lines(os::read_file(record / solutions / key).value_or(value_of(assignment_.environments, key)));
    for (auto& url : pinned) url = credentials.restore(url);
    const std::string digest = credentials.digest();
    const CondaStore::Request request{
        pinned.empty() ? spec : protocol::CondaSpec{pinned, {}, spec.settings, spec.variables},
        (assignment_.is_trusted ? "trusted" : "untrusted-" + repository_key()) + (digest.empty() ? "" : "-" + digest),
        wants_latest ? timestamp_now() : solved_since(settings_), os::make_unique_folder(record, "build-"),
        credentials.secrets()};
    CondaStore::Entry entry = store.obtain(request, settings_);
    if (const ReadLog reads(layout_.job_folder); wants_latest || assignment_.environments.contains(key)) {
        reads.note_obstacle(wants_latest ? "it asks conda for the latest packages"
                                         : "it has had the conda packages of an earlier attempt");
    } else if (const std::string name = assignment_.body->reuse.is_set() ? store.solution_name(request) : "";
               !name.empty()) {
        reads.note({"conda", name}, store.solution_digest(name, 0));
    }
    std::ranges::transform(entry.packages, entry.packages.begin(), conceal);
    os::write_file(record / solutions / key, join(entry.packages, "\n"));
    if (requested.owner.empty() && sandbox == nullptr && layout_.isolation != protocol::Isolation::container)
        return {entry.prefix, entry.packages, CondaConfiguration::read().names_channels, has_own_condarc()};

    // The same for this cell in every run, since a cached virtual environment names it.
    const std::string id = entry.prefix.filename();
    const std::string name = sha256_hex(layout_.job_folder.native() + id + requested.owner).substr(0, id.size());
    const Path mark = record / shown / name;
    if (!os::exists(mark)) {
        if (sandbox != nullptr) hold(entry.guard.get());
        const bool is_first = (sandbox != nullptr || layout_.isolation == protocol::Isolation::container) &&
                              os::make_new_folder(record / shown / id);
        os::write_file(mark, show(entry.prefix, is_first ? id : name, sandbox).native());
    }
    return {value_or_throw(os::read_file(mark)), entry.packages, CondaConfiguration::read().names_channels,
            has_own_condarc()};
}

bool JobConda::has_own_condarc() const {
    if (layout_.isolation != protocol::Isolation::sandbox)
        return layout_.isolation == protocol::Isolation::container || layout_.isolation == protocol::Isolation::base;
    const Path home = os::weakly_canonical(value_of(settings_.variables, "HOME"));
    const auto covers = [&](const Path& granted) {
        return os::is_within(home / ".condarc", os::weakly_canonical(granted));
    };
    return home != "/" && os::is_folder(home) && std::ranges::none_of(settings_.options.writable, covers) &&
           std::ranges::none_of(settings_.options.readable, covers);
}

Path JobConda::show(const Path& prefix, const std::string& name, const os::Sandbox* sandbox) const {
    const SupervisorFolder own(layout_.job_folder);
    const Path view = own.conda_views() / name;
    Path place = prefixes() / name;
    if (layout_.isolation == protocol::Isolation::container) {
        // Made out of the container's reach, which could turn a folder into a link meanwhile.
        const Path draft = os::make_unique_folder(own.conda_record(), "copy-");
        os::copy_tree(prefix, draft, {.open_to_all = true, .relocated_to = place == prefix ? Path() : place});
        os::move_path(draft, view);
        return place;
    }
    const Path copy = CondaStore(settings_.folders).copies() / name;
    if (sandbox == nullptr) place = copy;
    if (place != prefix) {
        os::create_file(own.conda_record() / copies / name);
        os::remove_tree(copy);
        os::copy_tree(prefix, copy, {.relocated_to = place});
    }
    if (sandbox != nullptr) {
        os::make_folders(view);
        sandbox->mount_copy(place == prefix ? prefix : copy, place);
    }
    return place;
}

StringMap JobConda::finish() const {
    StringMap environments;
    const Path record = SupervisorFolder(layout_.job_folder).conda_record();
    if (!os::exists(record)) return environments;
    for (const Path& file : os::list_folder(record / solutions))
        environments[file.filename()] = os::read_file(file).value_or("");
    if (assignment_.is_trusted && may_save(assignment_.cache_mode)) share_downloads();
    return environments;
}

void JobConda::share_downloads() const {
    const Path own = layout_.on_machine(layout_.own_conda_downloads());
    // The job may have put a link on the way there.
    if (std::error_code missing; own != os::canonical(own, missing)) return;
    for (const Path& package : packages_in(own)) {
        // What a container's root wrote, gc could not remove.
        if (os::ownership_of(package)->user != os::ownership_of(downloads())->user) continue;
        if (const auto record = read_record(package); without_secrets_in_urls(record, secrets()) != record) continue;
        const Path place = downloads() / package.lexically_relative(own);
        std::error_code ignored;
        std::filesystem::create_directories(place.parent_path(), ignored);
        os::rename_to_new(package, place);
    }
}

std::vector<Path> JobConda::copies_of(const SupervisorFolder& own, const Folders& folders) {
    std::vector<Path> found;
    for (const auto& name : os::list_names(own.conda_record() / copies))
        found.push_back(CondaStore(folders).copies() / name);
    return found;
}

void JobConda::remove_scratch(const SupervisorFolder& own) {
    for (const auto& name : os::list_names(own.conda_record())) {
        if (name != shown && name != copies) os::remove_tree(own.conda_record() / name);
    }
}

std::vector<Path> JobConda::state_of(const SupervisorFolder& own, const Folders& folders) {
    std::vector<Path> all = copies_of(own, folders);
    all.push_back(own.conda_views());
    for (const char* name : {solutions, shown, copies}) all.push_back(own.conda_record() / name);
    return all;
}

std::vector<JobConda::View> JobConda::hold_views(const SupervisorFolder& own, const Folders& folders) {
    std::vector<View> views;
    for (const Path& mark : os::list_folder(own.conda_record() / shown)) {
        if (os::is_folder(mark)) continue;
        const Path place = value_or_throw(os::read_file(mark));
        const bool is_copy = os::exists(own.conda_record() / copies / place.filename());
        const Path source = is_copy ? CondaStore(folders).copies() / place.filename() : place;
        if (!views.emplace_back(source, place, os::try_lock(source, os::LockMode::shared)).guard)
            throw Error("gc has removed the cell's conda environment");
    }
    return views;
}

void JobConda::remove_copies(const SupervisorFolder& own, const Folders& folders) {
    if (!os::exists(own.conda_record())) return;
    for (const Path& copy : copies_of(own, folders)) os::remove_tree(copy);
    CondaStore(folders).remove_unfinished();
}

}  // namespace ciorch::environment
