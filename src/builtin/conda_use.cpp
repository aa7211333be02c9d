#include "conda_use.hpp"

#include "ciorch/expr/json.hpp"
#include "ciorch/os/trees.hpp"
#include "ciorch/protocol/conda_spec.hpp"

#include "conda_activation.hpp"
#include "conda_certificates.hpp"
#include "conda_locations.hpp"
#include "conda_pip.hpp"
#include "console.hpp"

namespace ciorch::builtin {

protocol::CondaSpec resolve_spec(const Invocation& call, const CondaWish& wish, const Path& folder) {
    protocol::CondaSpec spec = wish.spec;
    for (const auto& channel : comma_list(value_of(call.env, "CONDA_CHANNELS"))) {
        if (!contains(spec.channels, channel)) spec.channels.push_back(channel);
    }
    for (const auto& [name, value] : call.env) {
        if (protocol::steers_solver(name)) spec.variables[name] = value;
    }
    return with_absolute_paths(call, with_variables_expanded(call, spec),
                               {folder, wish.folder.empty() ? folder : wish.folder});
}

protocol::CondaEnvironment provide_environment(const Invocation& call, const protocol::CondaSpec& spec,
                                               bool wants_latest) {
    protocol::CondaEnvironment environment = call.keeper.provide_conda(spec, wants_latest);
    add_machines_certificates(call, environment.prefix);
    return environment;
}

protocol::CondaEnvironment obtain_environment(const Invocation& call, const CondaWish& wish, std::string owner) {
    const os::TemporaryFolder parcel(call.site.folder, "_channels-");
    os::open_to_all(parcel.path());  // a container's user is seldom the keeper's
    protocol::CondaSpec spec = with_local_files_copied(wish.spec, parcel.path());
    spec.owner = std::move(owner);
    protocol::CondaEnvironment environment = provide_environment(call, spec, false);
    info(fmt::format("Using {} packages in {}", environment.packages.size(), environment.prefix.native()));
    if (const Path& prefix = environment.prefix; !wish.pip.empty())
        install_with_pip(call, wish, prefix, activated(call.env, prefix));
    if (!wish.variables.empty()) {
        expr::Object variables = expr::Object::case_sensitive();
        for (const auto& [name, value] : wish.variables) variables.set(name, value);
        os::write_file(environment.prefix / "conda-meta/state", expr::to_json(expr::Object{{"env_vars", variables}}));
    }
    return environment;
}

void use_package_caches(const Invocation& call) {
    os::make_folders(call.site.own_conda_downloads());
    if (!call.env.contains("CONDA_PKGS_DIRS"))
        set_variable("CONDA_PKGS_DIRS", fmt::format("{},{}", call.site.own_conda_downloads().native(),
                                                    call.site.conda_downloads.native()));
}

void install_base(const Invocation& call, const protocol::CondaEnvironment& base) {
    const bool sees_users = base.has_user_channels && call.site.isolation != protocol::Isolation::container;
    // With links, a change in an environment would be one in the packages that later jobs get.
    os::write_file(base.prefix / ".condarc",
                   fmt::format("{}always_copy: true\nregister_envs: false\nnotify_outdated_conda: false\n{}",
                               sees_users ? "" : "channels: [conda-forge]\n", certificates_setting(call, base.prefix)));
    os::make_folders(base.prefix / "envs");
    set_variable("CONDA", base.prefix.native());
    if (!call.env.contains("CONDA_ENVS_PATH")) set_variable("CONDA_ENVS_DIRS", (base.prefix / "envs").native());
    add_to_path((base.prefix / "condabin").native());
    use_package_caches(call);
}

Path name_environment(const Invocation& call, const Path& root, const std::string& name, const Path& prefix) {
    Path link = name.contains('/') ? input_path(call, name) : root / "envs" / name;
    if (!name.contains('/') && std::filesystem::is_symlink(link)) os::remove_tree(link);
    if (os::exists(link)) throw Error("the environment {} exists already", name);
    os::make_folders(link.parent_path());
    std::filesystem::create_directory_symlink(prefix, link);
    return link;
}

std::string version_in(const protocol::CondaEnvironment& environment, std::string_view package) {
    for (const auto& url : environment.packages) {
        const std::string file = Path(url.substr(0, url.find('#'))).filename();  // NAME-VERSION-BUILD
        const std::string start = file.substr(0, file.rfind('-'));
        if (start.substr(0, start.rfind('-')) == package) return start.substr(start.rfind('-') + 1);
    }
    return {};
}

Path input_path(const Invocation& call, const std::string& path) {
    return (path.starts_with("~/") ? call.home() / path.substr(2) : call.workspace / path).lexically_normal();
}

void warn_of_idle_inputs(const Invocation& call, const Strings& names) {
    for (const auto& name : names) {
        if (!call.input(name).empty())
            warn(fmt::format("the input '{}' has no effect: ciorch provides conda from its own cache", name));
    }
}

}  // namespace ciorch::builtin
