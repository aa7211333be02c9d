#include <algorithm>

#include "ciorch/builtin/activation_cache.hpp"
#include "ciorch/protocol/conda_spec.hpp"

#include "conda_activation.hpp"
#include "conda_layout.hpp"
#include "conda_pip.hpp"
#include "conda_use.hpp"
#include "console.hpp"
#include "entries.hpp"
#include "setup_miniconda_inputs.hpp"

namespace ciorch::builtin {
namespace {

/// Some shells that read the profile have no pipefail.
constexpr std::string_view strict_shell = "set -e\nif (set -o pipefail) 2> /dev/null; then set -o pipefail; fi\n";

/// As on GitHub they go into ~/.condarc, where a step's `conda config` can change them, unless that is the user's own.
void configure_conda(Invocation& call, const protocol::CondaEnvironment& base, const CondaRequest& request) {
    expr::Object own = protocol::read_condarc("condarc", request.spec.settings);
    own.set("always_yes", "true");
    own.set("changeps1", "false");
    for (const char* name : {"allow-softlinks", "auto-update-conda"}) {
        if (call.has(name)) own.set(replace_all(name, "-", "_"), call.input(name));
    }
    if (call.has("conda-solver")) own.set("solver", call.choice("conda-solver", {"classic", "libmamba"}));
    if (call.has("pkgs-dirs")) export_variable(call, "CONDA_PKGS_DIRS", join(comma_list(call.input("pkgs-dirs")), ","));
    if (!base.has_own_condarc) {
        const Path file = base.prefix / "condarc.yml";
        std::vector<Path> others = protocol::condarc_files(call.home(), call.env, base.prefix);
        std::erase(others, file);  // an earlier step's
        os::write_file(file, protocol::condarc_text(protocol::with_condarc_files(own, others)));
        export_location(call, "CONDARC", file);
        return;
    }
    const Path file = call.home() / ".condarc";
    const expr::Value users = protocol::read_condarc("~/.condarc", os::read_file(file).value_or(""));
    expr::Object all = users.members();
    for (const auto& [key, value] : own) {
        expr::Array items = value.items();
        if (key != "channels" || !contains(request.spec.channels, "nodefaults"))
            std::ranges::copy(users[key].items(), std::back_inserter(items));
        all.set(key, value.is_array() ? items : value);
    }
    os::replace_file(file, protocol::condarc_text(all));
}

/// Where the original runs its installer to. Empty for the place of $CONDA.
Path installation_folder(const Invocation& call, bool has_own_home) {
    if (!chooses_installer(call)) return {};
    if (call.has("installation-dir")) return input_path(call, call.input("installation-dir"));
    return has_own_home ? call.home() / "miniconda3" : Path();
}

struct CondaInstallation {
    protocol::CondaEnvironment base;
    /// Whether an earlier use of the action has made it, so that it lacks what this one wants.
    bool is_reused = false;
};

CondaInstallation install_conda(Invocation& call, const CondaRequest& request) {
    CondaInstallation conda{conda_configuration(call)};
    const Path record = call.layout.folder / "_conda-installation";
    const Path earlier = os::read_file(record).value_or("");
    const Path folder = installation_folder(call, conda.base.has_own_condarc);
    conda.is_reused = os::is_folder(earlier) && (folder.empty() || folder == earlier);
    if (conda.is_reused) {
        conda.base.prefix = earlier;
    } else if (!folder.empty() && !os::exists(folder / "conda-meta")) {
        create_environment(call, request, conda.base.prefix = folder);
    } else {
        if (!folder.empty()) info(fmt::format("{} has a conda already, so this one goes elsewhere", folder.native()));
        conda.base = obtain_environment(call, request, base_owner);
    }
    os::write_file(record, conda.base.prefix.native());
    install_base(call, conda.base);
    return conda;
}

void run_conda(const Invocation& call, Strings arguments) {
    arguments.insert(arguments.begin(), program_in(value_of(call.env, "CONDA"), "conda"));
    run_or_throw({arguments, call.env, call.workspace}, "conda");
}

/// An environment file adds to an environment that is there, such as one from a cache. Anything else replaces it.
void ensure_environment(const Invocation& call, const CondaRequest& request, const Path& file, const Path& prefix) {
    if (!file.empty() && !request.is_exact() && os::exists(prefix / "conda-meta/history")) {
        run_conda(call, {"env", "update", "--prefix", prefix, "--file", file});
    } else {
        create_environment(call, request, prefix);
    }
}

/// `prefix` is empty for no environment but `base`.
void initialise_conda_shells(const Invocation& call, const protocol::CondaEnvironment& base, const Path& prefix) {
    if (!call.flag("run-init")) {
        run_in_login_shells(call);
        return;
    }
    const std::string legacy = call.input("auto-activate-base");
    std::vector<Path> active;
    if (call.flag(legacy.empty() ? "auto-activate" : "auto-activate-base")) active.push_back(base.prefix);
    if (!prefix.empty()) active.push_back(prefix);
    if (is_windows) {
        activate_without_profiles(call, active.empty() ? Path() : active.back());
        run_in_login_shells(call, strict_shell);
        return;
    }

    // The original adds its lines to conda.sh too, so a step that sources that file gets them.
    const Path functions = base.prefix / "etc/profile.d/conda.sh";
    const Path plain_functions = base.prefix / "etc/conda-functions.sh";
    os::make_folders(functions.parent_path());
    if (!os::exists(plain_functions)) os::write_file(plain_functions, os::read_file(functions).value_or(""));
    const std::string start = fmt::format(". {}\n{}", shell_quoted(plain_functions.native()), strict_shell);
    os::replace_file(functions,
                     start + (prefix.empty() ? "" : "conda activate " + shell_quoted(prefix.native()) + "\n"));

    const ActivationCache cache(call.layout.folder);
    os::write_file(cache.script, conda_activate_script);
    std::string script = fmt::format("{}. {}\n", start, shell_quoted(cache.script.native()));
    for (const Path& each : active)
        script += fmt::format("ciorch_conda_activate {} {} {} || exit\n", shell_quoted(each.native()),
                              shell_quoted(base.prefix.native()), shell_quoted(cache.folder.native()));
    run_in_login_shells(call, script);
    if (!base.has_own_condarc) return;
    for (const char* shell : {"powershell", "fish"})
        initialise_profile(call, shell, {base.prefix / "bin/conda", fmt::format("shell.{}", shell), "hook"},
                           active.empty() ? Path() : active.back());
}

}  // namespace

void setup_miniconda_precondition(const Invocation& call) {
    // The real action deletes the profiles in the home folder.
    if (call.has("installer-url") && conda_configuration(call).has_own_condarc)
        throw Error("the step names an 'installer-url'");
}

void setup_miniconda(const Invocation& given) {
    check_miniconda_inputs(given);
    Invocation call = without_users_packages(given);
    const std::string name = call.input("activate-environment");
    const bool is_base = contains({"", "base", "root"}, name);
    const bool takes_file = !is_base || (!name.empty() && call.is_before({3, 3}));
    if (!takes_file && call.has("environment-file"))
        warn(
            fmt::format("as on GitHub, 'environment-file' is not installed when 'activate-environment' is '{}'", name));
    const CondaRequest request = miniconda_request(call, takes_file);
    const Path file = takes_file ? publish_environment_file(call) : Path();

    CondaRequest base_request = is_base ? request : CondaRequest();
    Strings tools = base_tools(call);
    append(base_request.spec.packages, tools);
    append(base_request.spec.packages, installer_packages(call, is_base && !request.spec.packages.empty()));
    const auto [base, is_reused] = install_conda(call, base_request);
    configure_conda(call, base, request);
    if (is_base && file.empty()) append(tools, request.spec.packages);
    if (is_reused && !tools.empty()) {
        tools.insert(tools.begin(), {"install", "--name", "base"});
        run_conda(call, tools);
    }
    if (is_reused && is_base && !file.empty()) run_conda(call, {"env", "update", "--name", "base", "--file", file});
    if (os::exists(base.prefix / "bin/mamba") && !os::exists(base.prefix / "condabin/mamba")) {
        os::make_folders(base.prefix / "condabin");
        os::create_symlink("../bin/mamba", base.prefix / "condabin/mamba");
    }

    Path prefix;
    if (!is_base) {
        prefix = Path(name).has_parent_path() ? input_path(call, name) : environment_folder(base.prefix, name);
        ensure_environment(call, request, file, prefix);
    }
    initialise_conda_shells(call, base, prefix);
}

}  // namespace ciorch::builtin
