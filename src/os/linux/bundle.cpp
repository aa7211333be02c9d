#include "ciorch/os/bundle.hpp"

#include <cstdlib>

#include "ciorch/os/certificates.hpp"
#include "ciorch/os/platform.hpp"
#include "ciorch/os/process.hpp"
#include "ciorch/os/shared_library.hpp"
#include "ciorch/os/trees.hpp"

namespace ciorch::os {
namespace {

// The loader is told of the libraries by an option, since children would inherit LD_LIBRARY_PATH.
constexpr std::string_view launcher_script = R"sh(#!/bin/sh
self=$0
[ ! -h "$self" ] || self=$(readlink -f "$self")
case $self in /*) ;; *) self=$PWD/$self ;; esac
lib=${self%/*}/lib
exec "$lib/loader" --library-path "$lib" "$lib/ciorch" "$@"
)sh";

constexpr std::string_view git_script = R"sh(#!/bin/sh
export GIT_EXEC_PATH="${0%/*}"
lib=$GIT_EXEC_PATH/../lib
exec "$lib/loader" --library-path "$lib" "$lib/git" "$@"
)sh";

constexpr std::string_view upload_pack_script = R"sh(#!/bin/sh
exec "${0%/*}/git" upload-pack "$@"
)sh";

void let_all_run(const Path& path) {
    std::filesystem::permissions(path, static_cast<std::filesystem::perms>(0755));
}

void put_copy(const Path& from, const Path& to) {
    std::filesystem::copy_file(from, to, std::filesystem::copy_options::skip_existing);
    let_all_run(to);
}

void put_script(std::string_view text, const Path& to) {
    write_file(to, text);
    let_all_run(to);
}

std::vector<Path> libraries_of(const Path& program, const Path& loader) {
    const Captured listing = capture({{loader, "--list", program}, environment_variables()});
    if (!listing.status.ok())
        throw Error("{} cannot go in a bundle, since it is not a program for this C library: {}", program.string(),
                    trim(listing.errors));
    std::vector<Path> libraries;
    for (const std::string& line : nonblank_lines(listing.output)) {
        // NAME => PATH (ADDRESS)
        const auto arrow = line.find(" => /");
        if (arrow != std::string::npos && !line.starts_with('/'))
            libraries.emplace_back(line.substr(arrow + 4, line.rfind(" (") - arrow - 4));
    }
    return libraries;
}

void fill_from_machine(const Bundle& bundle) {
    const auto git = find_program("git", environment_variable("PATH"));
    if (!git) throw Error("a bundle holds git, which is not on the PATH");
    const ProgramFiles own = own_program_files();
    std::vector<Path> libraries = libraries_of(*git, own.loader);
    libraries.insert(libraries.begin(), own.libraries.begin(), own.libraries.end());
    // NVML and name services ask for these, and another glibc's would not fit.
    const Path glibc = os::canonical(own.loader).parent_path();
    for (const char* name : {"libdl.so.2", "libpthread.so.0", "libresolv.so.2", "librt.so.1", "libutil.so.1"}) {
        if (os::exists(glibc / name)) libraries.push_back(glibc / name);
    }

    const Path lib = bundle.folder / "lib";
    const Path tools = bundle.folder / "tools";
    for (const Path& folder : {lib, tools}) {
        make_folders(folder);
        let_all_run(folder);
    }
    for (const Path& library : libraries) put_copy(library, lib / library.filename());
    put_copy(own.loader, lib / "loader");
    put_copy(own.program, lib / "ciorch");
    put_copy(*git, lib / "git");
    put_script(git_script, tools / "git");
    put_script(upload_pack_script, tools / "git-upload-pack");
    if (const auto file = system_certificates()) std::filesystem::copy_file(*file, bundle.certificates());
    put_script(launcher_script, bundle.launcher());
}

}  // namespace

std::optional<Bundle> Bundle::own() {
    const ProgramFiles files = own_program_files();
    Bundle bundle{files.program.parent_path().parent_path()};
    if (files.loader != bundle.folder / "lib/loader" || !os::exists(bundle.launcher())) return std::nullopt;
    return bundle;
}

Bundle Bundle::write(const Path& folder) {
    Bundle bundle{os::weakly_canonical(os::absolute(folder))};
    if (!list_names(bundle.folder).empty()) throw Error("{} is not empty", folder.string());
    if (bundle.folder.native().find_first_of(":;$") != std::string::npos)
        throw Error("a bundle's path cannot hold :, ; or $, which mean something to the loader");
    const auto original = own();
    if (original && is_within(bundle.folder, original->folder))
        throw Error("{} is inside the bundle that it would copy", folder.string());
    make_folders(bundle.folder);
    let_all_run(bundle.folder);
    if (original) {
        copy_tree(original->folder, bundle.folder);
        for (const Path& library : own_program_files().libraries)
            put_copy(library, bundle.folder / "lib" / library.filename());
    } else {
        fill_from_machine(bundle);
    }
    return bundle;
}

void Bundle::prefer_tools() const {
    const std::string others = environment_variable("PATH");
    setenv("PATH", fmt::format("{}/tools:{}", folder.native(), others.empty() ? "/usr/bin:/bin" : others).c_str(), 1);
}

}  // namespace ciorch::os
