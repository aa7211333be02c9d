// A base's folder has about.json, which names its layers in `layers`, the packages that its tools came from in
// `downloads`, and in `failure` why it was last not built. The folder is locked while it changes, and a layer has a
// shared lock while it is in use. A layer that about.json does not name is unfinished or replaced.

#include <algorithm>

#include "ciorch/base/hash.hpp"
#include "ciorch/base/json_codec.hpp"
#include "ciorch/environment/tool_catalogue.hpp"
#include "ciorch/os/linux/user_ids.hpp"
#include "ciorch/os/platform.hpp"
#include "ciorch/protocol/console.hpp"

#include "base_sandbox.hpp"
#include "base_scripts.hpp"
#include "draft.hpp"

namespace ciorch::environment {
namespace {

constexpr Timestamp one_day = Timestamp{24} * 3600 * 1000;

std::optional<Base> read_base(const Path& folder) {
    auto base = json::try_read<Base>(os::read_file(folder / "about.json").value_or(""));
    if (base) base->folder = folder;
    return base;
}

/// With the folder's lock.
void remove_unnamed_layers(const Path& folder) {
    // A file that cannot be read would name none.
    if (std::filesystem::exists(folder / "about.json")) value_or_throw(os::read_file(folder / "about.json"));
    const std::vector<Path> named = read_base(folder).value_or(Base()).layer_folders();
    for (const Path& layer : os::list_folder(folder / "layers")) {
        if (std::ranges::count(named, layer) > 0) continue;
        if (const os::FileLock unused = os::try_lock(layer, os::LockMode::exclusive))
            os::remove_tree_of_any_owner(layer);
    }
}

/// Changes when this program would build its bases in another way.
const std::string& recipe_checksum() {
    static const std::string hex = [] {
        Checksum checksum;
        for (const char* script : {base_setup_script, base_tool_script, base_systemctl_script}) checksum.add(script);
        checksum.add(join(core_packages(), " "));
        for (const Tool& tool : tool_catalogue())
            checksum.add(join(tool.programs, " ") + join(tool.apt, " ") + join(tool.apt_extras, " "));
        return checksum.hex();
    }();
    return hex;
}

os::Fd take_turn_at(const Path& folder) {
    while (true) {
        os::make_folders(folder);
        // It holds programs with the set-user-id bit.
        std::filesystem::permissions(folder, std::filesystem::perms::owner_all);
        os::FileLock turn = os::try_lock(folder, os::LockMode::exclusive);
        if (!turn) {
            protocol::info("Waiting for another job to finish the base");
            turn = os::lock(folder, os::LockMode::exclusive);
        }
        if (!os::is_same_file(turn.get(), folder)) continue;
        for (const char* name : {"layers", "downloads"}) os::make_folders(folder / name);
        remove_unnamed_layers(folder);
        return turn;
    }
}

/// The layers reach the disk before the file that names them.
void publish(const Base& base, const os::Fd& turn) {
    syncfs(turn.get());
    os::replace_file(base.folder / "about.json", json::write(base));
    remove_unnamed_layers(base.folder);
}

/// Runs a command with sudo in the base, and returns the name of a layer with what it has changed.
std::string make_layer(const Base& base, const HostSettings& settings, const Strings& arguments) {
    std::string name = os::random_hex(4);
    const Path layer = base.folder / "layers" / name;
    os::make_new_folder(layer);
    os::SandboxPlan plan{.folder = layer / "sandbox",
                         .mounts = {{os::Mount::Kind::writable, "/var/cache/apt/archives", base.downloads()}}};
    put_base_in(plan, base, settings);
    os::Command command{{"sudo"}, base.job_variables(settings), "/"};
    append(command.argv, arguments);
    const os::Fd log = os::create_file(layer / "log");
    const os::Sandbox sandbox(
        plan, {log.get()}, [&] { std::_Exit(os::wait_for(os::spawn(command, {log.get(), log.get()})).ok() ? 0 : 1); });
    if (!os::wait_for(sandbox.pid()).ok()) throw Error("{}", cause_in_log(os::read_file(layer / "log").value_or("")));
    std::filesystem::create_symlink(plan.changes().lexically_relative(layer), layer / "root");
    return name;
}

void renew_package_lists(Base& base, const HostSettings& settings, const os::Fd& turn) {
    protocol::info("Updating the base's lists of packages");
    Base without = base;
    without.lists.clear();
    try {
        base.lists = make_layer(without, settings, {"sh", "-c", "apt-get update --error-on=any && apt-get clean"});
    } catch (const Error& error) {
        protocol::info(fmt::format("The older lists serve for another day: {}", error.what()));
    }
    base.listed_at = timestamp_now();
    publish(base, turn);
}

/// A time in the future is from a clock that was wrong.
bool is_since(Timestamp time, Timestamp start) {
    return time >= start && time <= timestamp_now();
}

/// Mirrors drop a package soon after its successor has come.
bool has_old_lists(const Base& base) {
    return base.has_apt && std::abs(timestamp_now() - base.listed_at) > one_day;
}

/// The kernel or a security module may refuse what /etc/subuid allows.
bool can_use_all_ids() {
    try {
        return os::subordinate_ids() && os::with_subordinate_ids([] { return ""; }).empty();
    } catch (const Error& error) {
        protocol::info(fmt::format("The base has one user only: {}", error.what()));
        return false;
    }
}

bool remove_base_folder(const Path& folder) {
    const os::FileLock turn = os::try_lock(folder, os::LockMode::exclusive);
    std::vector<os::Fd> unused;
    for (const Path& layer : os::list_folder(folder / "layers")) {
        if (!unused.emplace_back(os::try_lock(layer, os::LockMode::exclusive))) return false;
    }
    return turn && os::remove_tree(folder / "about.json") && os::remove_tree_of_any_owner(folder);
}

}  // namespace

std::vector<Path> Base::layer_folders() const {
    std::vector<Path> folders;
    if (!lists.empty()) folders.push_back(folder / "layers" / lists);
    for (const auto& layer : layers) folders.push_back(folder / "layers" / layer);
    return folders;
}

std::vector<os::Fd> Base::hold() const {
    std::vector<os::Fd> guards;
    for (const Path& layer : layer_folders()) {
        if (!guards.emplace_back(os::try_lock(layer, os::LockMode::shared)) || !os::exists(layer / "root")) return {};
    }
    os::touch(folder / "about.json");
    return guards;
}

Path BaseStore::folder_of(const BaseSource& source) const {
    const auto ids = os::subordinate_ids().value_or(os::SubordinateIds());
    Checksum checksum;
    checksum.add(fmt::format("{}\n{} {} {} {} {}\n", source.identity(settings_), os::own_identity().user,
                             os::own_identity().group, ids.first_user, ids.first_group, settings_.architecture));
    checksum.add(recipe_checksum());
    return settings_.bases() / ("base-" + checksum.hex().substr(0, 12));
}

std::optional<Base> BaseStore::read(const BaseSource& source) const {
    return read_base(folder_of(source));
}

std::optional<Base> BaseStore::find(const BaseSource& source) const {
    const auto base = read(source);
    return base && !has_old_lists(*base) ? base : std::nullopt;
}

std::optional<std::string> BaseStore::recent_failure(const BaseSource& source, Duration age) const {
    const Path file = folder_of(source) / "failure";
    if (std::abs(timestamp_now() - os::modified_at(file)) > age.count()) return std::nullopt;
    return os::read_file(file).value_or("");
}

Base BaseStore::obtain(const BaseSource& source, bool is_anew) const {
    const Path folder = folder_of(source);
    const Timestamp asked_at = timestamp_now();
    const os::Fd turn = take_turn_at(folder);
    if (auto base = read_base(folder); base && (!is_anew || is_since(base->built_at, asked_at))) {
        if (has_old_lists(*base)) renew_package_lists(*base, settings_, turn);
        return *base;
    }
    // Another process that held the lock meanwhile has tried the same.
    if (is_since(os::modified_at(folder / "failure"), asked_at + 1))
        throw Error("{}", os::read_file(folder / "failure").value_or(""));
    protocol::info("Building the base " + source.name());
    const Draft draft{settings_, folder / "layers" / os::random_hex(4), can_use_all_ids()};
    try {
        os::make_new_folder(draft.folder);
        Base base = build_base(source, draft);
        base.name = source.name();
        base.folder = folder;
        base.layers = {draft.folder.filename()};
        base.built_at = base.listed_at = timestamp_now();
        os::remove_tree(folder / "failure");
        publish(base, turn);
        // Those of an older tarball, or of an older ciorch.
        for (const Base& other : list()) {
            if (other.name == base.name && asked_at - os::modified_at(other.folder / "about.json") > one_day)
                remove_base_folder(other.folder);
        }
        protocol::info(
            fmt::format("Built {} in {}", base.distribution, format_duration(Duration(base.built_at - asked_at))));
        return base;
    } catch (const std::exception& error) {
        remove_unnamed_layers(folder);
        if (!os::exists(folder / "about.json")) os::replace_file(folder / "failure", error.what());
        throw;
    }
}

void BaseStore::add_packages(const Base& earlier, const Strings& packages) const {
    const os::Fd turn = take_turn_at(earlier.folder);
    auto base = read_base(earlier.folder);
    if (!base || std::ranges::all_of(packages, [&](const auto& each) { return contains(base->added, each); })) return;
    Strings command{"apt-get", "install", "--no-install-recommends"};
    append(command, packages);
    base->layers.insert(base->layers.begin(), make_layer(*base, settings_, command));
    append(base->added, packages);
    publish(*base, turn);
}

std::vector<Base> BaseStore::list() const {
    std::vector<Base> bases;
    for (const Path& folder : own_folders()) {
        if (auto base = read_base(folder)) bases.push_back(std::move(*base));
    }
    return bases;
}

std::vector<Path> BaseStore::own_folders() const {
    std::vector<Path> folders = os::list_folder(settings_.bases());
    std::erase_if(folders, [](const Path& folder) {
        return !folder.filename().native().starts_with("base-") || !os::is_folder(folder / "layers");
    });
    return folders;
}

void BaseStore::remove(const Base& base) {
    if (!remove_base_folder(base.folder))
        throw Error("the base {} is in use, or has files that this user cannot remove", base.name);
}

std::size_t BaseStore::remove_idle(Timestamp since) const {
    std::size_t removed = 0;
    for (const Path& folder : own_folders()) {
        const Path about = folder / "about.json";
        const Timestamp used_at =
            std::filesystem::exists(about) ? os::modified_at(about) : 0;  // throws on a read error
        if (used_at <= since && remove_base_folder(folder)) {
            removed += used_at == 0 ? 0 : 1;
        } else if (const os::FileLock turn = os::try_lock(folder, os::LockMode::exclusive)) {
            remove_unnamed_layers(folder);
        }
    }
    return removed;
}

}  // namespace ciorch::environment
