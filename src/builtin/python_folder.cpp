#include "python_folder.hpp"

#include <set>

#include "conda_copy.hpp"
#include "conda_use.hpp"
#include "setup_tool_folder.hpp"

namespace ciorch::builtin {
namespace {

/// From `3.15.0rc1` to `3.15.0-rc.1`.
std::string semantic_version(const std::string& version) {
    for (const auto& [brief, full] : StringMap{{"a", "-alpha."}, {"b", "-beta."}, {"rc", "-rc."}}) {
        if (version.contains(brief)) return replace_all(version, brief, full);
    }
    return version;
}

/// Python brings setuptools up to 3.11, and never wheel. Conda's pip brings both.
bool comes_with_python(const std::string& package, const Strings& numbers) {
    constexpr std::uint64_t first_without_setuptools = 12;
    if (package == "setuptools") return parse_count(numbers.at(1)).value_or(0) < first_without_setuptools;
    return contains({"python", "libpython", "pip"}, package) || package.starts_with("pypy");
}

/// Conda's Python has a shared library, but tells build tools of a static one that it lacks. They make an exception for
/// a conda environment, which this folder is not. Before 3.8, extension modules would be linked to that library.
void declare_shared_library(const Path& folder, const Strings& files, const Strings& numbers) {
    constexpr std::uint64_t first_to_link_none = 8;
    if (parse_count(numbers.at(1)).value_or(0) < first_to_link_none) return;
    for (const auto& file : files) {
        if (!Path(file).filename().native().starts_with("_sysconfigdata_") || !file.ends_with(".py")) continue;
        os::append_to_file(folder / file, R"py(
_library = "libpython" + build_time_vars["LDVERSION"] + ".so"
build_time_vars.update(Py_ENABLE_SHARED=1, LDLIBRARY=_library, INSTSONAME=_library + ".1.0")
)py");
    }
}

void fill_python_folder(const ToolFolder& folder, const Path& environment, const Strings& numbers, bool is_pypy) {
    Strings files =
        files_of_packages(environment, [&](const std::string& name) { return comes_with_python(name, numbers); });
    // The extension modules stay with the libraries that they need.
    std::set<Path> linked{"share/zoneinfo"};
    std::erase_if(files, [&](const std::string& file) {
        const Path parent = Path(file).parent_path();
        if (parent.filename() == "lib-dynload") linked.insert(parent);
        return linked.contains(parent) || file.contains("compiler_compat/");  // a linker in place of the system's
    });
    copy_environment_files(environment, folder.path, files);
    for (const Path& name : linked) folder.link(name);
    if (is_pypy) {
        folder.link_libraries();
    } else {
        declare_shared_library(folder.path, files, numbers);
    }
    os::create_symlink("bin/python", folder.path / "python");
    if (const Path pip = folder.path / ("bin/pip" + join(numbers, "."));
        !os::exists(pip) && os::exists(folder.path / "bin/pip"))
        os::create_symlink("pip", pip);
}

void replace_pip(const Path& folder, const Path& environment) {
    const Strings files = files_of_packages(environment, [](const std::string& name) { return name == "pip"; });
    for (const Path file : files) {
        os::remove_tree(folder / file);
        if (!file.native().ends_with("site-packages/pip/__init__.py")) continue;
        for (const Path& old : os::list_folder(folder / file.parent_path().parent_path())) {
            const std::string name = old.filename();
            if (name == "pip" || (name.starts_with("pip-") && name.ends_with("-info"))) os::remove_tree(old);
        }
    }
    copy_environment_files(environment, folder, files);
}

}  // namespace

PythonFolder PythonFolder::install(const Invocation& call, const protocol::CondaEnvironment& environment) {
    const std::string version = semantic_version(version_in(environment, "python"));
    Strings numbers = split(version, '.');
    numbers.resize(2);
    const std::string pypy_version = version_in(environment, "pypy" + join(numbers, "."));
    const bool is_pypy = !pypy_version.empty();
    const bool is_freethreaded = !version_in(environment, "python-freethreading").empty();
    if (!is_linux) {
        // The job's copy of the environment serves as it is. GitHub's Pythons for Windows have this second name too.
        const Path second = environment.prefix / "python3.exe";
        if (is_windows && !os::exists(second))
            std::filesystem::copy_file(program_in(environment.prefix, "python"), second);
        return {environment.prefix, version + (is_freethreaded ? "t" : ""), pypy_version};
    }
    const ToolFolder folder = ToolFolder::claim(call, environment.prefix, is_pypy ? "PyPy" : "Python", version,
                                                is_freethreaded ? "-freethreaded" : "");
    if (folder.is_new) fill_python_folder(folder, environment.prefix, numbers, is_pypy);
    if (!folder.is_new && call.has("pip-version")) replace_pip(folder.path, environment.prefix);
    return {folder.path, version + (is_freethreaded ? "t" : ""), pypy_version};
}

}  // namespace ciorch::builtin
