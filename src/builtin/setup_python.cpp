#include "ciorch/builtin/hash_files.hpp"
#include "ciorch/os/process.hpp"

#include "cache_step.hpp"
#include "conda_activation.hpp"
#include "conda_pip.hpp"
#include "conda_use.hpp"
#include "console.hpp"
#include "entries.hpp"
#include "python_version.hpp"

namespace ciorch::builtin {
namespace {

Strings wanted_versions(const Invocation& call) {
    Strings versions = nonblank_lines(call.input("python-version"));
    const std::string file = call.input("python-version-file");
    if (!versions.empty()) {
        if (!file.empty()) warn("'python-version' is used, and not 'python-version-file'");
        return versions;
    }
    if (file.empty() && !os::exists(call.workspace / ".python-version")) return {};
    versions = python_versions_in(call.workspace / (file.empty() ? ".python-version" : file));
    if (versions.empty() && !file.empty()) throw Error("{} names no version of Python", file);
    return versions;
}

protocol::CondaEnvironment obtain_python(const Invocation& call, const PythonWish& wish) {
    CondaWish conda{{.packages = wish.packages, .owner = "setup-python"}};
    if (!call.input("pip-version").empty()) conda.override_with({"pip=" + call.input("pip-version")});
    try {
        return provide_environment(call, conda.spec, call.flag("check-latest"));
    } catch (const Error&) {
        if (!wish.allows_prerelease && !call.flag("allow-prereleases")) throw;
    }
    conda.spec.channels = {"conda-forge/label/python_rc", "conda-forge/label/python_dev"};
    return provide_environment(call, conda.spec, call.flag("check-latest"));
}

/// Unlike GitHub, not LD_LIBRARY_PATH: this Python needs none, and its libraries would take the place of the system's.
void put_first(const Path& prefix) {
    for (const char* name : {"pythonLocation", "Python_ROOT_DIR", "Python2_ROOT_DIR", "Python3_ROOT_DIR"})
        set_variable(name, prefix.native());
    set_variable("PKG_CONFIG_PATH", (prefix / "lib/pkgconfig").native());
    add_to_path((prefix / "bin").native());
}

/// The folder is the job's own, so that what the user has in theirs is neither packed nor needed.
void restore_downloads(const Invocation& call, const std::string& version, const Path& python) {
    const std::string tool = call.choice("cache", {"pip", "pipenv", "poetry"});
    const StringMap variables{{"pip", "PIP_CACHE_DIR"}, {"pipenv", "WORKON_HOME"}, {"poetry", "POETRY_CACHE_DIR"}};
    const StringMap lock_files{
        {"pip", "**/requirements.txt"}, {"pipenv", "**/Pipfile.lock"}, {"poetry", "**/poetry.lock"}};
    const std::string patterns =
        call.input("cache-dependency-path").empty() ? lock_files.at(tool) : call.input("cache-dependency-path");
    const Strings lines = nonblank_lines(patterns);
    std::string hash = hash_files({lines.begin(), lines.end()}, call.workspace, call.home());
    if (hash.empty() && tool == "pip") hash = hash_files({"**/pyproject.toml"}, call.workspace, call.home());
    if (hash.empty())
        throw Error("no file in the workspace matches {}; is the repository checked out?", join(lines, ", "));

    std::string paths = value_of(call.env, variables.at(tool));
    if (paths.empty()) set_variable(variables.at(tool), paths = call.temp / (tool + "-cache"));
    if (tool == "poetry") paths += "\n.venv";
    // A virtual environment names its Python by path.
    const std::string family = fmt::format("setup-python-{}-{}-{}-", call.site.architecture,
                                           tool == "pip" ? version : version + "-" + python.filename().native(), tool);
    const std::string matched = restore_dependencies(call, paths, family + hash, tool == "pip" ? family : "");
    set_output("cache-hit", equals_ignoring_case(matched, family + hash) ? "true" : "false");
}

}  // namespace

void setup_python(const Invocation& given) {
    const Strings versions = wanted_versions(given);
    const Invocation call = versions.empty() ? given : without_users_packages(given);
    if (const std::string wanted = call.input("architecture");
        !wanted.empty() && !equals_ignoring_case(replace_all(wanted, "-freethreaded", ""), call.site.architecture))
        throw Error("the architecture is {}, and this machine is {}", wanted, call.site.architecture);
    if (versions.empty()) warn("no version is given, so the Python on the PATH is used");
    std::string version = "default";
    Path prefix;
    for (const auto& text : versions) {
        const auto wish =
            PythonWish::parse(text, call.flag("freethreaded") || call.input("architecture").ends_with("-freethreaded"));
        const protocol::CondaEnvironment environment = obtain_python(call, wish);
        prefix = environment.prefix;
        version = (wish.is_pypy ? "pypy" : "") + version_in(environment, "python");
        info(fmt::format("Using Python {} in {}", version, prefix.native()));
        if (call.flag("update-environment")) put_first(prefix);
        set_output("python-version", version);
        set_output("python-path", (prefix / "bin/python").native());
    }
    if (!versions.empty() && call.flag("update-environment")) run_in_login_shells(call);
    if (!call.input("cache").empty()) restore_downloads(call, version, prefix);
    if (call.input("pip-install").empty()) return;
    os::Command pip{
        {prefix.empty() ? "python" : prefix / "bin/python", "-m", "pip", "install"}, call.env, call.workspace};
    append(pip.argv, split_words(call.input("pip-install")));
    if (const os::ExitStatus status = os::run_attached(pip); !status.ok())
        throw Error("pip ended with {}", status.describe());
}

}  // namespace ciorch::builtin
