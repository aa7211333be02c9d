#include "ciorch/environment/conda.hpp"

#include "ciorch/base/hash.hpp"
#include "ciorch/expr/codec.hpp"
#include "ciorch/expr/json.hpp"
#include "ciorch/os/trees.hpp"

#include "conda_store.hpp"
#include "conda_tool.hpp"

namespace ciorch::environment {
namespace {

constexpr double default_solve_days = 7;

/// In KeeperFolder::conda_record(), each with a file for an entry.
constexpr const char* solutions = "solutions";
constexpr const char* shown = "shown";
constexpr const char* copies = "copies";

}  // namespace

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
    return CondaStore(settings_.folders).downloads() / repository_key();
}

protocol::CondaEnvironment JobConda::provide(const protocol::CondaSpec& spec, bool wants_latest,
                                             const os::Sandbox* sandbox, const std::function<void(int)>& hold) const {
    const Path record = KeeperFolder(site_.folder).conda_record();
    for (const Path& folder : {record / solutions, record / shown, record / copies, downloads()})
        os::make_folders(folder);
    // Conda plans with a cache that lacks this file, and then does not find its packages.
    if (!os::exists(downloads() / "urls.txt")) os::create_file(downloads() / "urls.txt");
    const os::Fd one_at_a_time = os::lock(record, os::LockMode::exclusive);
    hold(os::lock(downloads(), os::LockMode::shared).get());

    const std::string key = sha256_hex(expr::to_json(expr::encode(spec))).substr(0, 16);
    const Strings pinned =
        nonblank_lines(os::read_file(record / solutions / key).value_or(value_of(assignment_.environments, key)));
    const double days = wants_latest ? 0 : settings_.options.solve_days.value_or(default_solve_days);
    const CondaStore::Order order{pinned.empty() ? spec : protocol::CondaSpec{pinned, {}, spec.settings},
                                  assignment_.is_trusted ? "trusted" : "untrusted-" + repository_key(),
                                  timestamp_now() - static_cast<Timestamp>(days * 24 * 3600 * 1000),
                                  os::make_unique_folder(record, "build-")};
    const CondaStore::Entry entry = CondaStore(settings_.folders).obtain(order, settings_);
    os::write_file(record / solutions / key, join(entry.packages, "\n"));

    const Path mark = record / shown / entry.prefix.filename();
    if (!os::exists(mark)) {
        if (sandbox != nullptr) hold(entry.guard.get());
        os::write_file(mark, show(entry.prefix, sandbox).native());
    }
    return {value_or_throw(os::read_file(mark)), entry.packages, CondaConfiguration::read().names_channels};
}

Path JobConda::show(const Path& prefix, const os::Sandbox* sandbox) const {
    const KeeperFolder own(site_.folder);
    const Path view = own.conda_views() / prefix.filename();
    if (sandbox != nullptr) {
        os::make_folders(view);
        sandbox->mount_copy(prefix, prefix);
        return prefix;
    }
    if (site_.isolation == protocol::Isolation::container) {
        // Made out of the container's reach, which could turn a folder into a link meanwhile.
        const Path draft = os::make_unique_folder(own.conda_record(), "copy-");
        os::copy_tree(prefix, draft, {.open_to_all = true});
        std::filesystem::rename(draft, view);
        return prefix;
    }
    // The same for this cell in every run, since a cached virtual environment names it.
    const std::string name =
        sha256_hex(site_.folder.native() + prefix.native()).substr(0, prefix.filename().native().size());
    Path copy = CondaStore(settings_.folders).copies() / name;
    os::create_file(own.conda_record() / copies / name);
    os::remove_tree(copy);
    os::copy_tree(prefix, copy, {.relocates = true});
    return copy;
}

StringMap JobConda::finish() const {
    StringMap environments;
    for (const Path& file : os::list_folder(KeeperFolder(site_.folder).conda_record() / solutions))
        environments[file.filename()] = os::read_file(file).value_or("");
    if (!environments.empty() && assignment_.is_trusted && may_save(assignment_.cache_mode)) share_downloads();
    return environments;
}

void JobConda::share_downloads() const {
    for (const Path& package : packages_in(site_.own_conda_downloads())) {
        // What a container's root wrote, gc could not remove.
        if (os::ownership_of(package)->user != os::ownership_of(downloads())->user) continue;
        const Path place = downloads() / package.lexically_relative(site_.own_conda_downloads());
        std::error_code ignored;
        std::filesystem::create_directories(place.parent_path(), ignored);
        os::rename_to_new(package, place);
    }
}

void JobConda::remove_remains(const KeeperFolder& own, const Folders& folders) {
    if (!os::exists(own.conda_record())) return;
    const CondaStore store(folders);
    for (const auto& name : os::list_names(own.conda_record() / copies)) os::remove_tree(store.copies() / name);
    store.remove_unfinished();
}

}  // namespace ciorch::environment
