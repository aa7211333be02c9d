#include "ciorch/base/encoding.hpp"
#include "ciorch/protocol/conda_spec.hpp"

#include "conda_activation.hpp"
#include "conda_certificates.hpp"
#include "conda_layout.hpp"
#include "conda_pip.hpp"
#include "conda_use.hpp"
#include "console.hpp"
#include "entries.hpp"
#include "setup_micromamba_create.hpp"

namespace ciorch::builtin {
namespace {

bool is_turned_off(const Invocation& call, std::string_view name) {
    return call.has(name) && !call.flag(name);
}

/// Those that the original refuses.
void check_micromamba_inputs(const Invocation& call) {
    if (call.has("condarc") && call.has("condarc-file"))
        throw Error("'condarc' cannot be combined with 'condarc-file'");
    if (call.has("micromamba-version") && is_turned_off(call, "download-micromamba"))
        throw Error("'micromamba-version' cannot be combined with 'download-micromamba: false'");
    if (const std::string version = call.input("micromamba-version");
        !version.empty() && version != "latest" && !version.contains('-'))
        throw Error("'micromamba-version' must be 'latest' or a release such as 2.0.5-0, not '{}'", version);
    for (const std::string name : {"cache-environment", "cache-downloads"}) {
        if (is_turned_off(call, name) && call.has(name + "-key"))
            throw Error("'{0}-key' cannot be combined with '{0}: false'", name);
    }
    if (call.has("log-level"))
        call.choice("log-level", {"off", "critical", "error", "warning", "info", "debug", "trace"});
    if (call.has("post-cleanup")) call.choice("post-cleanup", {"none", "shell-init", "environment", "all"});
    if (!call.has("environment-name") && !call.has("environment-file") &&
        (call.has("create-args") || call.has("cache-environment-key") || call.flag("cache-environment") ||
         call.flag("generate-run-shell") || call.input("post-cleanup") == "environment"))
        throw Error("some inputs apply to an environment, so the step needs 'environment-name' or 'environment-file'");
}

Strings shells_to_initialise(const Invocation& call) {
    const Strings known{"none", "bash", "cmd.exe", "fish", "powershell", "tcsh", "xonsh", "zsh"};
    Strings shells = split_words(call.input("init-shell", "bash"));
    for (const auto& shell : shells) {
        if (!contains(known, shell)) throw Error("'init-shell' has no shell '{}'{}", shell, suggest(shell, known));
    }
    if (contains(shells, "none") && shells.size() > 1)
        throw Error("'none' in 'init-shell' cannot be combined with a shell");
    return shells;
}

/// Empty when the step creates no environment.
std::string environment_name(const Invocation& call) {
    if (call.has("environment-name") || !call.has("environment-file")) return call.input("environment-name");
    std::string name = read_environment_file(call).name;
    if (name.empty()) throw Error("the environment needs a name, in 'environment-name' or in its file");
    return name;
}

/// If `post-cleanup` asks for that.
void remove_at_end(const Invocation& call, const std::string& what, const Path& path) {
    if (call.input("post-cleanup") == "all" || call.input("post-cleanup") == what) save_state(what, path.native());
}

/// Empty for the newest.
std::string micromamba_version(const Invocation& call) {
    const std::string version = split(call.input("micromamba-version"), '-').front();  // as in 1.5.8-0
    if (version.empty() && call.is_before({2}) && !call.is_before({1, 11})) return "1.5.10";
    return version == "latest" ? "" : version;
}

/// `home` is where the job may put folders of its own.
Path obtain_micromamba(const Invocation& call, const Path& home) {
    const std::string place = call.input("micromamba-binary-path");
    const std::string version = micromamba_version(call);
    const auto installed =
        os::find_program(place.empty() ? "micromamba" : input_path(call, place).native(), value_of(call.env, "PATH"));
    if (is_turned_off(call, "download-micromamba")) {
        if (!installed) throw Error("'download-micromamba' is false, and there is no micromamba");
        return *installed;
    }
    if (!place.empty() && os::exists(input_path(call, place)))
        throw Error("{} exists already; to use it, give 'download-micromamba: false'", place);
    const bool takes_installed = installed && version.empty() && !call.flag("download-micromamba");
    if (takes_installed && installed != os::find_program("micromamba", value_of(call.layout.variables, "PATH")))
        return *installed;  // an earlier step's

    const Path program = place.empty() ? home / "micromamba-bin" / (is_windows ? "micromamba.exe" : "micromamba")
                                       : input_path(call, place);
    if (program == installed && takes_installed) return program;
    os::make_folders(program.parent_path());
    std::filesystem::remove(program);
    if (takes_installed && is_windows) {
        std::filesystem::copy_file(*installed, program);
    } else if (takes_installed) {
        os::create_symlink(*installed, program);  // GitHub's machines have none, so workflows look here
    } else {
        const protocol::CondaSpec spec{.packages = {version.empty() ? "micromamba" : "micromamba=" + version}};
        std::filesystem::copy_file(program_in(call.host_services.provide_conda(spec, false).prefix, "micromamba"),
                                   program);
    }
    remove_at_end(call, "program", program);
    return program;
}

/// Sets CONDARC to a file with the step's settings, and below them the user's. Returns the step's.
std::string configure_micromamba(Invocation& call) {
    const std::string name = call.input("condarc-file");
    std::string own =
        name.empty() ? call.input("condarc") : decode_text_file(value_or_throw(os::read_file(input_path(call, name))));
    const Path file = call.temp / "setup-micromamba/.condarc";
    std::vector<Path> others = protocol::condarc_files(call.home(), call.env, {});
    std::erase(others, file);  // an earlier step's
    expr::Object all = protocol::with_condarc_files(protocol::read_condarc("condarc", own), others);
    if (all.find("channels") == nullptr) all.set("channels", expr::Array{"conda-forge"});
    std::string text = protocol::condarc_text(all);
    os::make_folders(file.parent_path());
    if (!protocol::sets_certificates_in(text)) text += certificates_setting(call, file.parent_path());
    os::write_file(file, text);
    export_location(call, "CONDARC", file);
    return own;
}

/// As on GitHub, the script runs by its own first line or else in a bash with no options, so it goes on after an error.
void write_run_shell(Invocation& call, const Path& prefix) {
    const Path file = call.temp / "setup-micromamba/micromamba-shell";
    os::write_file(file, fmt::format("#!/bin/sh\nchmod +x \"$1\"\nexec {} run -r {} -p {} \"$1\"\n",
                                     shell_quoted(call.env["MAMBA_EXE"]), shell_quoted(call.env["MAMBA_ROOT_PREFIX"]),
                                     shell_quoted(prefix.native())));
    std::filesystem::permissions(file, std::filesystem::perms::owner_exec, std::filesystem::perm_options::add);
    export_path(call, file.parent_path());
}

/// `prefix` is empty for no environment.
void initialise_micromamba_shells(const Invocation& call, const Strings& shells, const Path& prefix,
                                  bool has_own_home) {
    const std::string micromamba = value_of(call.env, "MAMBA_EXE");
    std::string script = fmt::format(R"sh(case ${{BASH_VERSION:+bash}}${{ZSH_VERSION:+zsh}} in
    bash) eval "$({0} shell hook --shell bash)" ;;
    zsh) eval "$({0} shell hook --shell zsh)" ;;
    *) eval "$({0} shell hook --shell posix)" ;;
esac
)sh",
                                     shell_quoted(micromamba));
    if (!prefix.empty()) script += fmt::format("micromamba activate {} || exit\n", shell_quoted(prefix.native()));
    run_in_login_shells(call, contains(shells, "bash") || contains(shells, "zsh") ? script : "");
    for (const auto& shell : shells) {
        if (has_own_home && (shell == "powershell" || shell == "fish")) {
            initialise_profile(call, shell, {micromamba, "shell", "hook", "--shell", shell}, prefix);
        } else if (!contains({"none", "bash", "zsh", "cmd.exe"}, shell)) {
            warn(fmt::format("{} is not initialised, so its steps must activate the environment themselves", shell));
        }
    }
}

}  // namespace

void setup_micromamba_precondition(const Invocation& call) {
    if (call.has("micromamba-url")) throw Error("the step names a 'micromamba-url'");
}

void setup_micromamba(const Invocation& given) {
    Invocation call = without_users_packages(given);
    check_micromamba_inputs(call);
    const Strings shells = shells_to_initialise(call);
    const std::string name = environment_name(call);
    const bool has_own_home = conda_configuration(call).has_own_condarc;
    const Path home = has_own_home ? call.home() : call.layout.folder / "_home";
    const std::string root_input = call.input("micromamba-root-path");
    const Path root = root_input.empty() ? home / "micromamba" : input_path(call, root_input);

    const Path micromamba = obtain_micromamba(call, home);
    // A machine's own may be in /usr/bin, which would then go before the tools of earlier steps.
    if (os::find_program("micromamba", call.env["PATH"]) != micromamba) export_path(call, micromamba.parent_path());
    export_location(call, "MAMBA_EXE", micromamba);
    export_location(call, "MAMBA_ROOT_PREFIX", root);
    export_variable(call, "MAMBA_ALWAYS_COPY", "true");
    if (Path(value_of(call.env, "CONDA_ENVS_DIRS")) == Path(value_of(call.env, "CONDA")) / "envs")
        export_variable(call, "CONDA_ENVS_DIRS", "");  // or named environments would go to $CONDA
    use_package_caches(call);
    if (!os::exists(root)) remove_at_end(call, "root", root);
    os::make_folders(root);
    const std::string settings = configure_micromamba(call);

    const Path prefix = name.empty() ? Path() : environment_folder(root, name);
    const Path active = name == "base" ? root : prefix;
    if (!name.empty()) {
        create_with_micromamba(call, settings, prefix);
        set_output("environment-path", system_spelling(prefix));
        remove_at_end(call, "environment", prefix);
        if (!is_windows && !is_turned_off(call, "generate-run-shell")) write_run_shell(call, active);
    }
    if (!is_windows) initialise_micromamba_shells(call, shells, active, has_own_home);
    if (is_windows && !contains(shells, "none")) activate_without_profiles(call, active);
    if (is_windows && call.flag("generate-run-shell")) warn("'generate-run-shell' has no effect on Windows");
}

void setup_micromamba_post(const Invocation& call) {
    for (const auto& [what, path] : call.state) os::remove_tree(path);
}

}  // namespace ciorch::builtin
