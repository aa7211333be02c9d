#include "conda_use.hpp"

#include <algorithm>

#include "ciorch/builtin/conda.hpp"
#include "ciorch/expr/codec.hpp"
#include "ciorch/expr/json.hpp"
#include "ciorch/os/process.hpp"
#include "ciorch/os/trees.hpp"
#include "ciorch/protocol/conda_spec.hpp"

#include "conda_locations.hpp"
#include "conda_pip.hpp"
#include "console.hpp"

namespace ciorch::builtin {
namespace {

StringMap with_prefix_first(StringMap env, const Path& prefix) {
    env["PATH"] = fmt::format("{}:{}", (prefix / "bin").native(), env["PATH"]);
    env["CONDA_PREFIX"] = env["CONDA_DEFAULT_ENV"] = prefix;
    return env;
}

/// Packages set variables by these files, before any script.
void add_declared_variables(const Path& prefix, StringMap& env) {
    for (const Path& file : os::list_folder(prefix / "etc/conda/env_vars.d")) {
        const expr::Value declared = expr::parse_json(os::read_file(file).value_or("")).value_or(expr::Value());
        for (const auto& [name, value] : declared.members()) env[name] = value.to_string();
    }
}

std::string activation_script(const Path& prefix) {
    std::string script;
    for (const Path& file : os::list_folder(prefix / "etc/conda/activate.d")) {
        if (file.extension() == ".sh") script += fmt::format(". {} >&2\n", shell_quoted(file.native()));
    }
    return script;
}

StringMap after_activation_scripts(const Path& prefix, StringMap env) {
    add_declared_variables(prefix, env);
    const std::string script = activation_script(prefix);
    if (script.empty()) return env;
    // Not every `env` has -0, and a new process's own file shows what was exported.
    const bool has_bash = os::find_program("bash", env["PATH"]).has_value();
    const os::Captured done =
        os::capture({{has_bash ? "bash" : "sh", "-c", script + "exec cat /proc/self/environ"}, env});
    if (!done.status.ok() || done.output.empty())
        throw Error("the environment's activation scripts failed with {}: {}", done.status.describe(),
                    trim(done.errors));
    StringMap after;
    for (const auto& entry : split(done.output, '\0')) {
        const std::string name = entry.substr(0, entry.find('='));
        if (entry.contains('=') && !contains({"_", "PWD", "OLDPWD", "SHLVL"}, name))
            after[name] = entry.substr(name.size() + 1);
    }
    return after;
}

/// A profile may activate another conda, whose variables would go over those of the `conda` key.
std::string reactivation_script(const Path& prefix, const StringMap& variables) {
    std::string script =
        fmt::format("if [ \"$CONDA_PREFIX\" != {0} ]; then\nexport CONDA_PREFIX={0} CONDA_DEFAULT_ENV={0}\n",
                    shell_quoted(prefix.native()));
    for (const auto& [name, value] : variables)
        script += fmt::format("export {}={}\n", shell_quoted(name), shell_quoted(value));
    return script + activation_script(prefix) + "fi";
}

}  // namespace

protocol::CondaSpec resolve_spec(const Invocation& call, const CondaWish& wish, const Path& folder) {
    protocol::CondaSpec spec = wish.spec;
    for (const auto& channel : nonblank_lines(replace_all(value_of(call.env, "CONDA_CHANNELS"), ",", "\n"))) {
        if (!contains(spec.channels, channel)) spec.channels.push_back(channel);
    }
    for (const auto& [name, value] : call.env) {
        if (protocol::steers_solver(name)) spec.variables[name] = value;
    }
    return with_absolute_paths(call, with_variables_expanded(call, spec),
                               {folder, wish.folder.empty() ? folder : wish.folder});
}

protocol::CondaEnvironment obtain_environment(const Invocation& call, const CondaWish& wish, std::string owner) {
    const os::TemporaryFolder parcel(call.site.folder, "_channels-");
    os::open_to_all(parcel.path());  // a container's user is seldom the keeper's
    protocol::CondaSpec spec = with_local_files_copied(wish.spec, parcel.path());
    spec.owner = std::move(owner);
    protocol::CondaEnvironment environment = call.keeper.provide_conda(spec, false);
    info(fmt::format("Using {} packages in {}", environment.packages.size(), environment.prefix.native()));
    if (const Path& prefix = environment.prefix; !wish.pip.empty())
        install_with_pip(call, wish, prefix, after_activation_scripts(prefix, with_prefix_first(call.env, prefix)));
    if (!wish.variables.empty()) {
        expr::Object variables = expr::Object::case_sensitive();
        for (const auto& [name, value] : wish.variables) variables.set(name, value);
        os::write_file(environment.prefix / "conda-meta/state", expr::to_json(expr::Object{{"env_vars", variables}}));
    }
    return environment;
}

void activate(const Invocation& call, const Path& prefix, const StringMap& variables) {
    StringMap env = with_prefix_first(call.env, prefix);
    for (const auto& [name, value] : variables) env[name] = value;
    env = after_activation_scripts(prefix, std::move(env));
    const Strings old_path = split(value_of(call.env, "PATH"), ':');
    Strings new_path = split(env["PATH"], ':');
    std::ranges::reverse(new_path);
    for (const auto& folder : new_path) {
        if (!folder.empty() && !contains(old_path, folder)) add_to_path(folder);
    }
    for (const auto& [name, value] : env) {
        if (name != "PATH" && (!call.env.contains(name) || value != value_of(call.env, name)))
            set_variable(name, value);
    }
}

void run_in_login_shells(const Invocation& call, std::string_view script) {
    const Path hook = call.site.folder / "_bash-env.sh";
    const Path scripts = call.site.folder / "_activations.sh";
    os::append_to_file(scripts, fmt::format("{}\n", script));
    const Path login = call.site.folder / "_login.sh";
    // With CONDA_SHLVL, an activation would take the place in the PATH that the profile's own has, far from the front.
    // Activation scripts read variables that are not set.
    os::write_file(login, fmt::format(R"(PATH=${{CIORCH_PATH:+$CIORCH_PATH:}}$PATH
unset CONDA_SHLVL
case $- in *u*) set +u; . {0}; set -u ;; *) . {0} ;; esac
ciorch_has_logged_in=$$
)",
                                      shell_quoted(scripts.native())));
    set_variable("CIORCH_LOGIN", login.native());
    // For the login shells that a script starts.
    const std::string earlier = value_of(call.env, "BASH_ENV");
    if (earlier == hook) return;
    os::write_file(hook,
                   fmt::format("if shopt -q login_shell; then . {}; fi\n{}\n", shell_quoted(login.native()),
                               earlier.empty() ? "" : fmt::format("[ ! -f {0} ] || . {0}", shell_quoted(earlier))));
    set_variable("BASH_ENV", hook.native());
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
                   fmt::format("{}always_copy: true\nregister_envs: false\nnotify_outdated_conda: false\n",
                               sees_users ? "" : "channels: [conda-forge]\n"));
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

void activate_job_conda(const Invocation& given) {
    const Invocation call = without_users_packages(given);
    const std::string file = call.input("file");
    const Path source = call.inputs["source"].string();
    if (!file.empty() && !os::exists(source / file)) throw Error("the repository has no {}", file);
    CondaWish wish = file.empty() ? CondaWish() : CondaWish::read(source / file, call.site.architecture);
    wish.override_with(expr::decode<Strings>(call.inputs["packages"]));
    const auto channels = expr::decode<Strings>(call.inputs["channels"]);
    wish.spec.channels.insert(wish.spec.channels.begin(), channels.begin(), channels.end());
    if (wish.spec.packages.empty()) throw Error("it names no package");
    if (const std::string line = find_editable_folder(wish.pip, wish.folder); !line.empty())
        throw Error(
            "{} has '{}' for pip, but the environment is made before the checkout, so what steps change would not be "
            "what runs; install it in a step after the checkout, or give the file to setup-micromamba there",
            file, line);
    wish.spec = resolve_spec(call, wish, source.empty() ? call.workspace : source);
    const Path prefix = obtain_environment(call, wish, "job").prefix;
    activate(call, prefix, wish.variables);
    run_in_login_shells(call, reactivation_script(prefix, wish.variables));
}

void provide_base_conda(const Invocation& call) {
    install_base(without_users_packages(call),
                 call.keeper.provide_conda({.packages = {"conda"}, .owner = base_owner}, false));
    run_in_login_shells(call);
}

void provide_node(const Invocation& call) {
    const auto environment =
        call.keeper.provide_conda({.packages = {"nodejs=" + call.input("version")}, .owner = "node"}, false);
    set_output("node", (environment.prefix / "bin/node").native());
}

std::string_view login_preamble() {
    return R"([ "${ciorch_has_logged_in-}" = $$ ] || . "$CIORCH_LOGIN"; )";
}

bool has_login_script(const StringMap& variables) {
    return variables.contains("CIORCH_LOGIN");
}

bool mentions_conda(std::string_view script) {
    for (std::string_view rest = script; rest.contains("conda") || rest.contains("CONDA");) {
        const std::string_view line = trim(take_line(rest));
        if (!line.starts_with('#') && (has_word(line, "conda") || has_word(line, "CONDA") || line.contains("{CONDA:-")))
            return true;
    }
    return false;
}

}  // namespace ciorch::builtin
