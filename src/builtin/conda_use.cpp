#include "conda_use.hpp"

#include <algorithm>

#include "ciorch/expr/json.hpp"
#include "ciorch/os/trees.hpp"
#include "ciorch/protocol/conda_spec.hpp"

#include "conda_activation.hpp"
#include "conda_certificates.hpp"
#include "conda_copy.hpp"
#include "conda_locations.hpp"
#include "conda_pip.hpp"
#include "console.hpp"

namespace ciorch::builtin {
namespace {

protocol::CondaEnvironment ask_supervisor(const Invocation& call, const CondaRequest& request, std::string owner) {
    const os::TemporaryFolder staging(call.layout.folder, "_channels-");
    os::open_to_all(staging.path());  // a container's user is seldom the supervisor's
    protocol::CondaSpec spec = with_local_files_copied(request.spec, staging.path());
    spec.owner = std::move(owner);
    return call.host_services.provide_conda(spec, false);
}

/// Adds what is not cached.
void complete_environment(const Invocation& call, const CondaRequest& request, const Path& prefix) {
    if (!request.left_out.empty())
        warn("only the lock file's category 'main' is installed, which leaves out " + list_choices(request.left_out));
    add_machines_certificates(call, prefix);
    if (!request.pip.empty()) install_with_pip(call, request, prefix, activated(call.env, prefix));
    if (request.variables.empty()) return;
    expr::Object variables = expr::Object::case_sensitive();
    for (const auto& [name, value] : request.variables) variables.set(name, value);
    os::write_file(prefix / "conda-meta/state", expr::to_json(expr::Object{{"env_vars", variables}}));
}

}  // namespace

CondaRequest read_environment_file(const Invocation& call) {
    const std::string file = call.input("environment-file");
    return file.empty() ? CondaRequest() : CondaRequest::read(input_path(call, file), call.layout.architecture);
}

protocol::CondaSpec resolve_spec(const Invocation& call, const CondaRequest& request, const Path& folder) {
    protocol::CondaSpec spec = request.spec;
    for (const auto& channel : comma_list(value_of(call.env, "CONDA_CHANNELS"))) {
        if (!contains(spec.channels, channel)) spec.channels.push_back(channel);
    }
    for (const auto& [name, value] : call.env) {
        if (protocol::steers_solver(name)) spec.variables[name] = value;
    }
    return with_locations_resolved(call, spec, {folder, request.folder.empty() ? folder : request.folder});
}

protocol::CondaEnvironment provide_environment(const Invocation& call, const protocol::CondaSpec& spec,
                                               bool wants_latest) {
    protocol::CondaEnvironment environment = call.host_services.provide_conda(spec, wants_latest);
    add_machines_certificates(call, environment.prefix);
    return environment;
}

protocol::CondaEnvironment obtain_environment(const Invocation& call, const CondaRequest& request, std::string owner) {
    protocol::CondaEnvironment environment = ask_supervisor(call, request, std::move(owner));
    info(fmt::format("Using {} packages in {}", environment.packages.size(), environment.prefix.native()));
    complete_environment(call, request, environment.prefix);
    return environment;
}

void create_environment(const Invocation& call, const CondaRequest& request, const Path& prefix) {
    if (os::exists(prefix / "conda-meta")) {
        if (!os::remove_tree(prefix))
            throw Error("cannot remove the environment {} to create it again", prefix.string());
    } else if (std::ranges::any_of(os::list_names(prefix),
                                   [](const auto& name) { return !contains({"envs", "pkgs"}, name); })) {
        throw Error("{} exists, and is not a conda environment", prefix.string());
    }
    if (request.spec.packages.empty()) {
        os::make_folders(prefix / "conda-meta");
        os::create_file(prefix / "conda-meta/history");
    } else {
        const protocol::CondaEnvironment cached = ask_supervisor(call, request, {});
        info(fmt::format("Using {} packages in {}", cached.packages.size(), prefix.native()));
        copy_environment(cached.prefix, prefix);
    }
    complete_environment(call, request, prefix);
}

protocol::CondaEnvironment conda_configuration(const Invocation& call) {
    return call.host_services.provide_conda({}, false);
}

void use_package_caches(Invocation& call) {
    os::make_folders(call.layout.own_conda_downloads());
    if (!call.env.contains("CONDA_PKGS_DIRS"))
        export_variable(
            call, "CONDA_PKGS_DIRS",
            fmt::format("{},{}", call.layout.own_conda_downloads().native(), call.layout.conda_downloads.native()));
}

void install_base(Invocation& call, const protocol::CondaEnvironment& base) {
    const bool sees_users = base.has_user_channels && call.layout.isolation != protocol::Isolation::container;
    // With links, a change in an environment would be one in the packages that later jobs get.
    os::write_file(base.prefix / ".condarc",
                   fmt::format("{}always_copy: true\nregister_envs: false\nnotify_outdated_conda: false\n{}",
                               sees_users ? "" : "channels: [conda-forge]\n", certificates_setting(call, base.prefix)));
    os::make_folders(base.prefix / "envs");
    export_location(call, "CONDA", base.prefix);
    // It goes over the user's own folders. Micromamba reads it too, and has its own root after setup-micromamba.
    if (!call.env.contains("CONDA_ENVS_PATH") && !os::exists(call.temp / "setup-micromamba"))
        export_location(call, "CONDA_ENVS_DIRS", base.prefix / "envs");
    if (is_windows) export_path(call, base.prefix / "Scripts");  // for bash, which does not run conda.bat
    export_path(call, base.prefix / "condabin");
    use_package_caches(call);
}

Path environment_folder(const Path& root, const std::string& name) {
    if (name.contains('/') || name == "." || name == "..") throw Error("'{}' is not a name for an environment", name);
    return root / "envs" / name;
}

std::string version_in(const protocol::CondaEnvironment& environment, std::string_view package) {
    for (const auto& url : environment.packages) {
        const std::string file = Path(url.substr(0, url.find('#'))).filename();  // NAME-VERSION-BUILD
        const std::string start = file.substr(0, file.rfind('-'));
        if (start.substr(0, start.rfind('-')) == package) return start.substr(start.rfind('-') + 1);
    }
    return {};
}

}  // namespace ciorch::builtin
