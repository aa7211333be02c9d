#include <algorithm>

#include "ciorch/base/glob.hpp"
#include "ciorch/environment/tool_catalogue.hpp"
#include "ciorch/os/platform.hpp"
#include "ciorch/os/trees.hpp"
#include "ciorch/protocol/console.hpp"

#include "../calls.hpp"
#include "base_commands.hpp"

namespace ciorch::agent {
namespace {

Path in_catalogue(std::string_view name) {
    return Path(environment::catalogue_folder) / name;
}

std::unique_ptr<builtin::HostServices> host_services() {
    return remote_host_services(in_catalogue("inbox"));
}

void make_ready(const std::string& program, const Strings& command) {
    Strings words;
    std::ranges::transform(command, std::back_inserter(words), shell_quoted);
    const Path draft = in_catalogue("ready") / ("." + program);
    os::write_file(draft, fmt::format("#!/bin/sh\nexec {} \"$@\"\n", join(words, " ")));
    std::filesystem::permissions(draft, static_cast<std::filesystem::perms>(0755));
    std::filesystem::rename(draft, in_catalogue("ready") / program);
}

bool find_installed(const std::string& program) {
    const auto file = os::find_program(program, os::default_path);
    if (file) make_ready(program, {*file});
    return file.has_value();
}

/// conda's gcc has its programs look for every library in the environment first. Only the compiler's own are to come
/// from there.
Strings runtime_options(const Path& prefix) {
    const Path runtime = in_catalogue("ready") / ("." + prefix.filename().native());
    if (os::make_new_folder(runtime)) {
        for (const Path& file : os::list_folder(prefix / "lib")) {
            const std::string name = split(file.filename().native(), '.').front();
            if (name.ends_with("san") ||
                contains({"libstdc++", "libgcc_s", "libgomp", "libgfortran", "libquadmath", "libatomic", "libitm"},
                         name))
                std::filesystem::create_symlink(file, runtime / file.filename());
        }
        os::write_file(runtime / "specs", fmt::format("*link:\n+ %{{!static:-rpath {}}}\n\n", runtime.native()));
    }
    Strings options;
    for (const Path& target : os::list_folder(prefix / "lib/gcc")) {
        for (const Path& version : os::list_folder(target)) {
            if (os::exists(version / "builtin.specs"))
                options.push_back("-specs=" + (version / "builtin.specs").native());
        }
    }
    options.push_back("-specs=" + (runtime / "specs").native());
    return options;
}

Strings clang_options(const Path& program, const std::string& triplet) {
    const std::string known = os::capture({{program, "--help"}, os::environment_variables()}).output;
    Strings options{"--sysroot=/", "--target=" + triplet, "--gcc-toolchain=/usr"};
    // Older releases lack these.
    if (known.contains("--no-default-config")) options.emplace_back("--no-default-config");
    if (known.contains("--start-no-unused-arguments")) {
        options.insert(options.begin(), "--start-no-unused-arguments");
        options.emplace_back("--end-no-unused-arguments");
    }
    return options;
}

/// conda's compilers have a C library of their own, and so would see nothing that apt has installed.
Strings options_for_system(const std::string& program, const Path& prefix) {
    const std::string triplet = os::architecture() == "X64" ? "x86_64-linux-gnu" : "aarch64-linux-gnu";
    if (program == "clang" || program == "clang++") return clang_options(prefix / "bin" / program, triplet);
    if (!contains({"gcc", "g++", "cpp", "gfortran"}, program)) return {};
    Strings options = runtime_options(prefix);
    append(options, {"--sysroot=/", "-B/usr/lib/" + triplet, "-idirafter", "/usr/include/" + triplet});
    return options;
}

Path provide_environment(const environment::Tool& tool) {
    const auto provide = [](Strings packages) {
        return host_services()->provide_conda({.packages = std::move(packages), .owner = "tool"}, false).prefix;
    };
    Strings packages = tool.conda;
    append(packages, tool.conda_extras);
    try {
        return provide(packages);
    } catch (const Error&) {
        if (tool.conda_extras.empty()) throw;
        protocol::info(fmt::format("Trying without {}", list_choices(tool.conda_extras)));
        return provide(tool.conda);
    }
}

/// Returns the environment.
Path install_with_conda(const environment::Tool& tool) {
    Path prefix = provide_environment(tool);
    for (const std::string& program : tool.programs) {
        const std::string plain = program.substr(0, program.size() - tool.suffix.size());
        Strings command{prefix / "bin" / plain};
        if (!os::exists(command[0])) continue;
        append(command, options_for_system(plain, prefix));
        // Activating the environment would tell its programs where its Java is.
        if (const Path java = prefix / "lib/jvm"; os::is_folder(java))
            command.insert(command.begin(), {"env", "JAVA_HOME=" + java.native()});
        make_ready(program, command);
    }
    return prefix;
}

void link_into_system(const Path& file, const Path& place) {
    const Path link = "/usr" / place;
    os::make_folders(link.parent_path());
    os::remove_tree(link);
    std::filesystem::create_symlink(file, link);
}

void install_with_apt(const std::string& program, const Strings& packages) {
    protocol::info(fmt::format("Installing {} for its first use", program));
    try {
        host_services()->add_tool(program);
    } catch (const Error& error) {
        protocol::info(fmt::format("Later jobs will have to install it too: {}", error.what()));
    }
    constexpr const char* script = R"(cp -sn "$0"/*.deb /var/cache/apt/archives 2> /dev/null
        DEBIAN_FRONTEND=noninteractive exec apt-get install --no-install-recommends "$@")";
    os::Command command{{"sudo", "sh", "-c", script, in_catalogue("downloads")}, os::environment_variables(), "/"};
    append(command.argv, packages);
    command.env["PATH"] = os::default_path;
    if (const os::Captured done = os::capture(command); !done.status.ok())
        throw Error("apt cannot install {}: {}", program, trim(done.errors));
    find_installed(program);
}

void run_installer(const std::string& program, const std::string& script) {
    protocol::info(fmt::format("Installing {} for its first use", program));
    if (const os::Captured done = os::capture({{"sh", "-ec", script}, os::environment_variables()}); !done.status.ok())
        throw Error("cannot install {}: {}", program, trim(done.errors));
    const Path cargo = os::environment_variable("CARGO_HOME");
    make_ready(program, {(cargo.empty() ? os::home_folder() / ".cargo" : cargo) / "bin" / program});
}

}  // namespace

int provide_package(const std::string& package) {
    const environment::Tool* tool = environment::find_tool_of_package(package);
    if (tool == nullptr) throw Error("the catalogue has no package '{}'", package);
    protocol::info(fmt::format("The base's distribution has no {}, so it comes from conda", package));
    const Path prefix = install_with_conda(*tool);
    for (const std::string& program : tool->programs) {
        if (const Path ready = in_catalogue("ready") / program; os::exists(ready))
            link_into_system(ready, Path("bin") / program);
    }
    for (const Path pattern : tool->files) {
        for (const Path& file : os::list_folder(prefix / pattern.parent_path())) {
            if (matches_wildcard(pattern.filename().native(), file.filename().native()))
                link_into_system(file, file.lexically_relative(prefix));
        }
    }
    for (const auto& [place, text] : tool->own_files) {
        os::replace_file(Path("/usr") / place, text);
        os::open_to_all(Path("/usr") / place);
    }
    return 0;
}

int provide_tool(const std::string& program) {
    const environment::Tool* tool = environment::find_tool(program);
    if (tool == nullptr) throw Error("the catalogue has no '{}'", program);
    // An installer may use other tools of the catalogue.
    const os::FileLock one_at_a_time =
        os::lock(in_catalogue(tool->installer.empty() ? "ready" : "bin"), os::LockMode::exclusive);
    const Path ready = in_catalogue("ready") / program;
    if (os::exists(ready) || find_installed(program)) return 0;
    if (!tool->installer.empty()) run_installer(program, tool->installer);
    const Strings packages = tool->apt_packages(nonblank_lines(os::read_file(in_catalogue("packages")).value_or("")));
    try {
        if (!tool->conda.empty() && (packages.empty() || tool->prefers_conda)) install_with_conda(*tool);
    } catch (const Error& error) {
        if (packages.empty())
            throw Error("the base's distribution has no {}, and conda cannot provide it: {}", program, error.what());
        protocol::info(
            fmt::format("The distribution's older {} serves, since conda has failed: {}", program, error.what()));
    }
    if (!os::exists(ready) && !packages.empty()) install_with_apt(program, packages);
    if (!os::exists(ready)) throw Error("neither the base's distribution nor conda has {}", program);
    return 0;
}

}  // namespace ciorch::agent
