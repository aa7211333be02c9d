#include "ciorch/os/process.hpp"

#include "conda_activation.hpp"
#include "conda_layout.hpp"
#include "conda_pip.hpp"
#include "conda_use.hpp"
#include "console.hpp"
#include "entries.hpp"
#include "python_folder.hpp"
#include "python_version.hpp"
#include "setup_cache.hpp"

namespace ciorch::builtin {
namespace {

constexpr std::string_view python_matcher = R"json({"problemMatcher": [{"owner": "python", "pattern": [
  {"regexp": "^\\s*File \"(.*)\", line (\\d+), in .*$", "file": 1, "line": 2},
  {"regexp": "^\\s*raise .*\\('(.*)'\\)$", "message": 1}]}]})json";

/// Empty for the Python on the PATH.
Strings wanted_versions(const Invocation& call) {
    if (Strings given = nonblank_lines(call.input("python-version")); !given.empty()) return given;
    if (call.is_before({4})) return {"3.x"};
    const std::string file = call.input("python-version-file");
    if (file.empty() && !os::exists(call.workspace / ".python-version")) return {};
    return python_versions_in(call.workspace / (file.empty() ? ".python-version" : file), call);
}

protocol::CondaEnvironment obtain_python(const Invocation& call, const std::string& version, bool wants_latest) {
    const auto request = PythonRequest::parse(
        version, call.flag("freethreaded") || call.input("architecture").ends_with("-freethreaded"));
    CondaRequest conda{{.packages = request.packages, .owner = "setup-python"}};
    if (call.has("pip-version")) conda.override_with({"pip ==" + call.input("pip-version")});
    try {
        return provide_environment(call, conda.spec, wants_latest);
    } catch (const Error&) {
        if (!request.allows_prerelease && !call.flag("allow-prereleases")) throw;
    }
    conda.spec.channels = {"conda-forge/label/python_rc", "conda-forge/label/python_dev"};
    return provide_environment(call, conda.spec, wants_latest);
}

void put_first(Invocation& call, const PythonFolder& python) {
    const Path& folder = python.path;
    export_location(call, "pythonLocation", folder);
    if (!call.is_before({4, 1})) {
        for (const char* name : {"Python_ROOT_DIR", "Python2_ROOT_DIR", "Python3_ROOT_DIR"})
            export_location(call, name, folder);
    }
    if (!call.is_before({4})) export_location(call, "PKG_CONFIG_PATH", folder / "lib/pkgconfig");
    if (!is_linux) {
        export_program_folders(call, folder);
        return;
    }
    // CPython's folder has no library but its own, which programs that embed it need.
    const std::string libraries = value_of(call.env, "LD_LIBRARY_PATH");
    if (python.pypy_version.empty() && !contains(split(libraries, ':'), (folder / "lib").native()))
        export_variable(call, "LD_LIBRARY_PATH",
                        (folder / "lib").native() + (libraries.empty() ? "" : ":" + libraries));
    export_path(call, folder);
    export_path(call, folder / "bin");
}

std::string version_output(const Invocation& call, const PythonFolder& python) {
    if (python.pypy_version.empty()) return python.version;
    return "pypy" + (call.is_before({6}) ? "" : python.version + "-") + python.pypy_version;
}

void provide_pythons(Invocation& call, const Strings& versions) {
    const bool updates_environment = call.flag("update-environment");
    PythonFolder python;
    for (const auto& version : versions) {
        python =
            PythonFolder::install(call, obtain_python(call, version, false));  // the precondition has settled which
        if (python.version.ends_with('t') && call.is_before({5, 5}) &&
            !call.input("architecture").ends_with("-freethreaded"))
            throw Error("the version '{}' needs setup-python v5.5.0 or later", version);
        info(fmt::format("Using Python {} in {}", version_output(call, python), python.path.native()));
        if (updates_environment) put_first(call, python);
        set_output("python-version", version_output(call, python));
        set_output("python-path", system_spelling(python.program()));
    }
    if (updates_environment) run_in_login_shells(call);
    if (call.has("cache")) restore_python_downloads(call, version_output(call, python), python.program());
}

}  // namespace

void setup_python_precondition(const Invocation& call) {
    Strings versions;
    try {
        versions = wanted_versions(call);
    } catch (const Error&) {
        return;  // the step reports it
    }
    if (!versions.empty()) check_architecture(call, replace_all(call.input("architecture"), "-freethreaded", ""));
    for (const auto& version : versions) {
        const Path program = program_in(obtain_python(call, version, call.flag("check-latest")).prefix, "python");
        // It needs a C library that suits it.
        if (!os::capture({{program, "--version"}, call.env, call.layout.folder}).status.ok())
            throw Error("conda's Python {} does not run here", version);
    }
}

void setup_python(const Invocation& given) {
    Invocation call = given;
    const Strings versions = wanted_versions(call);
    if (call.has("python-version") && call.has("python-version-file"))
        warn("'python-version' is used, and not 'python-version-file'");
    if (versions.empty()) {
        warn("no version is given, so the Python on the PATH is used");
    } else {
        call.env = without_users_packages(call).env;
        provide_pythons(call, versions);
    }
    if (!warn_if_removed(call, "pip-install", {7}) && call.has("pip-install")) {
        Strings pip{"python", "-m", "pip", "install"};
        append(pip, split_words(call.input("pip-install")));
        run_or_throw({pip, call.env, call.workspace}, "pip");
    }
    add_matchers(call, "python", python_matcher);
}

void setup_python_post(const Invocation& call) {
    save_cached_folders(call, call.is_before({6}));
}

}  // namespace ciorch::builtin
