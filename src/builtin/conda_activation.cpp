#include "conda_activation.hpp"

#include <algorithm>

#include "ciorch/builtin/conda.hpp"
#include "ciorch/expr/json.hpp"
#include "ciorch/os/platform.hpp"
#include "ciorch/os/process.hpp"

#include "conda_layout.hpp"
#include "console.hpp"

namespace ciorch::builtin {
namespace {

/// Packages set variables by these files, before any script.
void add_declared_variables(const Path& prefix, StringMap& env) {
    for (const Path& file : os::list_folder(prefix / "etc/conda/env_vars.d")) {
        const expr::Value declared = expr::parse_json(os::read_file(file).value_or("")).value_or(expr::Value());
        for (const auto& [name, value] : declared.members()) env[name] = value.to_string();
    }
}

/// Those that an environment file has set.
StringMap declared_in_state(const Path& prefix) {
    StringMap variables;
    const expr::Value state =
        expr::parse_json(os::read_file(prefix / "conda-meta/state").value_or("")).value_or(expr::Value());
    for (const auto& [name, value] : state["env_vars"].members()) variables[name] = value.to_string();
    return variables;
}

std::string activation_script(const Path& prefix) {
    std::string script;
    for (const Path& file : os::list_folder(prefix / "etc/conda/activate.d")) {
        if (file.extension() == ".sh") script += fmt::format(". {} >&2\n", shell_quoted(file.native()));
    }
    return script;
}

/// Gives the variables that the command prints at its end.
StringMap run_activation(const os::Command& command) {
    const os::Captured done = os::capture(command);
    if (!done.status.ok() || done.output.empty())
        throw Error("the environment's activation scripts failed with {}: {}", done.status.describe(),
                    trim(done.errors));
    StringMap after;
    for (const auto& entry : split(done.output, '\0')) {
        const std::string name = entry.substr(0, entry.find('='));
        if (entry.contains('=') && !contains({"_", "PWD", "OLDPWD", "SHLVL", "PROMPT"}, name))
            after[name] = entry.substr(name.size() + 1);
    }
    return after;
}

/// For Windows, whose packages have their scripts as batch files.
StringMap after_batch_files(StringMap env, const Path& prefix) {
    std::string calls;
    for (const Path& file : os::list_folder(prefix / "etc/conda/activate.d")) {
        if (file.extension() == ".bat") calls += fmt::format("call \"{}\" >nul\r\n", system_spelling(file));
    }
    if (calls.empty()) return env;
    const os::TemporaryFolder folder(os::temp_directory_path(), "ciorch-");
    const Path script = folder.path() / "activate.bat";
    os::write_file(script, fmt::format("{}{}{}\r\n", os::batch_file_start, calls, os::print_environment_command()));
    return run_activation({{script}, std::move(env)});
}

void source_in_login_shells(const Invocation& call, const Path& script) {
    const Path hook = call.layout.folder / "_bash-env.sh";
    const std::string earlier = value_of(call.env, "BASH_ENV");
    if (earlier == hook) return;
    os::write_file(hook,
                   fmt::format("if shopt -q login_shell; then . {}; fi\n{}\n", shell_quoted(script.native()),
                               earlier.empty() ? "" : fmt::format("[ ! -f {0} ] || . {0}", shell_quoted(earlier))));
    set_variable("BASH_ENV", hook.native());
}

}  // namespace

StringMap activated(StringMap env, const Path& prefix, const StringMap& variables) {
    env["PATH"] = join(program_folders(prefix), path_separator).append(path_separator) + env["PATH"];
    env["CONDA_PREFIX"] = env["CONDA_DEFAULT_ENV"] = system_spelling(prefix);
    for (const auto& [name, value] : variables) os::set_variable(env, name, value);
    add_declared_variables(prefix, env);
    if (is_windows) return after_batch_files(std::move(env), prefix);
    const std::string script = activation_script(prefix);
    if (script.empty()) return env;

    const bool has_bash = os::find_program("bash", env["PATH"]).has_value();
    return run_activation(
        {{has_bash ? "bash" : "sh", "-c", fmt::format("{}exec {}", script, os::print_environment_command())}, env});
}

void activate(const Invocation& call, const Path& prefix, const StringMap& variables) {
    StringMap env = activated(call.env, prefix, variables);
    const Strings old_path = os::split_path(value_of(call.env, "PATH"));
    Strings new_path = os::split_path(env["PATH"]);
    std::ranges::reverse(new_path);
    for (const auto& folder : new_path) {
        if (!folder.empty() && !contains(old_path, folder)) add_to_path(folder);
    }
    for (const auto& [name, value] : env) {
        if (name != "PATH" && (!call.env.contains(name) || value != value_of(call.env, name)))
            set_variable(name, value);
    }
}

void activate_without_profiles(const Invocation& call, const Path& prefix) {
    if (!prefix.empty()) activate(call, prefix, declared_in_state(prefix));
}

std::string reactivation_script(const Path& prefix, const StringMap& variables) {
    std::string script =
        fmt::format("if [ \"$CONDA_PREFIX\" != {0} ]; then\nexport CONDA_PREFIX={0} CONDA_DEFAULT_ENV={0}\n",
                    shell_quoted(prefix.native()));
    for (const auto& [name, value] : variables)
        script += fmt::format("export {}={}\n", shell_quoted(name), shell_quoted(value));
    return script + activation_script(prefix) + "fi";
}

void run_in_login_shells(const Invocation& call, std::string_view script) {
    const Path scripts = call.layout.folder / "_activations.sh";
    os::append_to_file(scripts, fmt::format("{}\n", script));
    if (is_windows) {  // Git's profile keeps the PATH that it is given
        if (!script.empty()) source_in_login_shells(call, scripts);
        return;
    }
    const std::string& written_at_start = call.github["event_path"].string();
    const Path login = call.layout.folder / "_login.sh";
    // An environment that the profile has activated stays in front if the job has made it. If it is the user's, then
    // with CONDA_SHLVL an activation would take its place in the PATH, far from the front.
    // Activation scripts read variables that are not set.
    os::write_file(login, fmt::format(R"(PATH=${{CIORCH_PATH:+$CIORCH_PATH:}}$PATH
if [ "${{CONDA_SHLVL:-0}}" != 0 ] && [ -n "${{CONDA_PREFIX-}}" ] && {{ [ "$CONDA_PREFIX" = "${{CONDA-}}" ] ||
    [ "${{CONDA_PREFIX%/envs/*}}" = "${{CONDA-}}" ] || [ "$CONDA_PREFIX/conda-meta" -nt {1} ]; }}; then
    PATH=$CONDA_PREFIX/bin:$PATH
else
    unset CONDA_SHLVL
fi
case $- in *u*) set +u; . {0}; set -u ;; *) . {0} ;; esac
ciorch_has_logged_in=$$
)",
                                      shell_quoted(scripts.native()), shell_quoted(written_at_start)));
    set_variable("CIORCH_LOGIN", login.native());
    // For the login shells that a script starts.
    source_in_login_shells(call, login);
}

void initialise_profile(const Invocation& call, std::string_view shell, const Strings& hook, const Path& prefix) {
    const bool is_fish = shell == "fish";
    const auto quoted = [&](const std::string& word) {
        return is_fish ? shell_quoted(word) : "'" + replace_all(word, "'", "''") + "'";
    };
    Strings words;
    std::ranges::transform(hook, std::back_inserter(words), quoted);
    std::string text = is_fish ? fmt::format("\n{} | source\n", join(words, " "))
                               : fmt::format("\n& {} | Out-String | Invoke-Expression\n", join(words, " "));
    if (!prefix.empty()) text += fmt::format("{} activate {}\n", Path(hook.front()).stem().native(), quoted(prefix));
    const std::string config = value_of(call.env, "XDG_CONFIG_HOME");
    const Path folder = (config.empty() ? call.home() / ".config" : Path(config)) / shell;
    if (!os::is_within(folder, call.home())) return;
    // A profile may be a link to a file that the job cannot change.
    const Path file = folder / (is_fish ? "config.fish" : "profile.ps1");
    try {
        os::make_folders(folder);
        os::replace_file(file, os::read_file(file).value_or("") + text);
    } catch (const Error& error) {
        warn(fmt::format("{} is not initialised: {}", shell, error.what()));
    }
}

std::string_view login_preamble() {
    return R"([ "${ciorch_has_logged_in-}" = $$ ] || . "$CIORCH_LOGIN"; )";
}

bool has_login_script(const StringMap& variables) {
    return variables.contains("CIORCH_LOGIN");
}

}  // namespace ciorch::builtin
