#include "conda_tool.hpp"

#include <algorithm>

#include "ciorch/base/encoding.hpp"
#include "ciorch/environment/conda.hpp"
#include "ciorch/environment/sandbox.hpp"
#include "ciorch/expr/json.hpp"
#include "ciorch/os/system.hpp"

namespace ciorch::environment {
namespace {

/// Those that configure conda, as against those that tell of an active environment.
StringMap conda_variables() {
    StringMap variables = os::environment_variables();
    std::erase_if(variables, [](const auto& variable) {
        const std::string& name = variable.first;
        const bool is_activation =
            name.starts_with("CONDA_PREFIX") || name.starts_with("CONDA_BACKUP") || name.ends_with("_EXE") ||
            contains({"CONDA", "CONDA_DEFAULT_ENV", "CONDA_SHLVL", "CONDA_PROMPT_MODIFIER"}, name);
        return is_activation || !(name.starts_with("CONDA") || name.starts_with("MAMBA") || name == "XDG_CONFIG_HOME" ||
                                  name == "NETRC");
    });
    return variables;
}

std::vector<Path> configuration_files(const StringMap& variables) {
    const Path home = os::home_folder();
    const Path config =
        variables.contains("XDG_CONFIG_HOME") ? Path(value_of(variables, "XDG_CONFIG_HOME")) : home / ".config";
    std::vector<Path> files{value_of(variables, "CONDARC"), value_of(variables, "MAMBARC"), home / ".condarc",
                            home / ".mambarc"};
    for (const Path& folder : {Path("/etc/conda"), Path("/var/lib/conda"), config / "conda", config / "mamba",
                               home / ".conda", home / ".mamba", Path(value_of(variables, "MAMBA_ROOT_PREFIX"))}) {
        if (folder.empty() || !os::exists(folder)) continue;
        for (const char* name : {".condarc", "condarc", ".mambarc", "mambarc"}) files.push_back(folder / name);
        std::ranges::copy(os::list_folder(folder / "condarc.d"), std::back_inserter(files));
    }
    return files;
}

bool names_channels_in(std::string_view text) {
    return std::ranges::any_of(split(decode_text_file(text), '\n'),
                               [](const auto& line) { return line.starts_with("channels:") && !line.contains("[]"); });
}

/// They are recorded and shown. Conda finds them again in its own configuration.
std::string without_credentials(std::string url) {
    const auto host = url.find("://") + 3;
    if (const auto at = url.rfind('@', url.find('/', host)); at != std::string::npos && at > host)
        url.erase(host, at + 1 - host);
    if (const auto path = url.find('/', host); path != std::string::npos && url.compare(path, 3, "/t/") == 0)
        url.erase(path, url.find('/', path + 3) - path);
    return url;
}

Strings installed_packages(const Path& prefix) {
    Strings packages;
    for (const Path& file : os::list_folder(prefix / "conda-meta")) {
        if (file.extension() != ".json") continue;
        const expr::Value record = value_or_throw(expr::parse_json(value_or_throw(os::read_file(file))));
        const std::string& md5 = record["md5"].string();
        packages.push_back(without_credentials(record["url"].string()) + (md5.empty() ? "" : "#" + md5));
    }
    return packages;
}

Strings arguments_for(const CondaBuild& build) {
    const protocol::CondaSpec& spec = build.spec;
    for (const Strings* words : {&spec.packages, &spec.channels}) {
        for (const auto& word : *words) {
            if (word.empty() || word.starts_with('-') || word.contains('\n'))
                throw Error("'{}' is not the name of a conda package or channel", printable(word));
        }
    }
    Strings arguments{"create", "--yes", "--prefix", build.prefix};
    if (is_explicit(spec)) {
        os::write_file(build.scratch / "explicit.txt", "@EXPLICIT\n" + join(spec.packages, "\n") + "\n");
        append(arguments, {"--file", build.scratch / "explicit.txt"});
        return arguments;
    }
    Strings channels = spec.channels;
    const bool drops_users = std::erase(channels, "nodefaults") > 0;
    const bool has_others =
        !drops_users && (CondaConfiguration::read().names_channels || names_channels_in(spec.settings));
    if (!has_others && (channels.empty() || (!drops_users && !contains(channels, "conda-forge"))))
        channels.emplace_back("conda-forge");
    if (!has_others) arguments.emplace_back("--override-channels");
    for (const auto& channel : channels) append(arguments, {"--channel", channel});
    append(arguments, spec.packages);
    return arguments;
}

os::Command command_for(const CondaBuild& build, const HostSettings& settings) {
    os::Command command{{value_or_throw(find_conda_tool())}, conda_variables(), build.scratch};
    append(command.argv, arguments_for(build));
    command.env.insert(settings.variables.begin(), settings.variables.end());
    command.env["CONDA_PKGS_DIRS"] = build.workshop / "packages";
    command.env["TMPDIR"] = build.scratch;
    for (const char* name :
         {"CONDA_REGISTER_ENVS", "MAMBA_REGISTER_ENVS", "CONDA_NOTIFY_OUTDATED_CONDA", "CONDA_ALLOW_SOFTLINKS"})
        command.env[name] = "false";
    if (!build.spec.settings.empty()) {
        os::write_file(build.scratch / "condarc.yml", build.spec.settings);
        command.env["CONDARC"] = build.scratch / "condarc.yml";
    }
    return command;
}

/// Writes nothing when the command succeeds.
void run_and_complain(const os::Command& command, int complaints) {
    const os::Captured done = os::capture(command);
    if (done.status.ok()) return;
    const std::string_view message = trim(trim(done.errors).empty() ? done.output : done.errors);
    constexpr std::size_t longest = 8000;
    os::write_all(
        complaints,
        fmt::format("{} ended with {}:\n{}", Path(command.argv[0]).filename().string(), done.status.describe(),
                    message.substr(message.size() - std::min(message.size(), longest))),
        "a message");
}

}  // namespace

Result<Path> find_conda_tool() {
    const StringMap variables = os::environment_variables();
    for (const char* name : {"micromamba", "mamba", "conda"}) {
        if (auto program = os::find_program(name, value_of(variables, "PATH")))
            return std::filesystem::absolute(*program);
    }
    for (const char* name : {"MAMBA_EXE", "CONDA_EXE"}) {
        if (auto program = os::find_program(value_of(variables, name), "")) return std::move(*program);
    }
    return failed(
        "there is no micromamba, mamba or conda on the PATH; get micromamba, which is one file, from "
        "https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html");
}

CondaConfiguration CondaConfiguration::read() {
    const StringMap variables = conda_variables();
    CondaConfiguration configuration{.names_channels = variables.contains("CONDA_CHANNELS")};
    for (const auto& [name, value] : variables) configuration.text += fmt::format("{}={}\n", name, value);
    for (const Path& file : configuration_files(variables)) {
        const std::string text = os::read_file(file).value_or("");
        configuration.text += text;
        configuration.names_channels = configuration.names_channels || names_channels_in(text);
    }
    return configuration;
}

bool is_explicit(const protocol::CondaSpec& spec) {
    return !spec.packages.empty() && std::ranges::all_of(spec.packages, [](const std::string& package) {
        const std::string url = package.substr(0, package.find('#'));
        return url.contains("://") && (url.ends_with(".conda") || url.ends_with(".tar.bz2"));
    });
}

Strings build_environment(const CondaBuild& build, const HostSettings& settings) {
    if (build.spec.packages.empty()) {
        os::make_folders(build.prefix / "conda-meta");
        os::create_file(build.prefix / "conda-meta/history");
        return {};
    }
    os::Command command = command_for(build, settings);
    for (const char* name : {"packages", "envs"}) os::make_folders(build.workshop / name);
    const Path complaints = build.scratch / "complaints";
    const os::Fd file = os::create_file(complaints);
    if (settings.uses_sandbox) {
        os::SandboxPlan plan = plan_build_sandbox(settings, build.scratch.native() + ".sandbox");
        const Path root = build.prefix.parent_path().parent_path();
        plan.mounts.push_back({os::Mount::Kind::writable, root, build.workshop});
        plan.mounts.push_back({os::Mount::Kind::writable, build.scratch});
        command.env["CONDA_PKGS_DIRS"] = root / "packages";
        const os::Sandbox sandbox(plan, {file.get()}, [&] { run_and_complain(command, file.get()); });
        if (const os::ExitStatus status = os::wait_for(sandbox.pid()); !status.ok())
            throw Error("{} ended with {}", command.argv[0], status.describe());
    } else {
        run_and_complain(command, file.get());
    }
    if (os::size_of(file.get()) > 0) throw Error("{}", value_or_throw(os::read_file(complaints)));
    if (settings.uses_sandbox) os::rename_to_new(build.workshop / "envs" / build.prefix.filename(), build.prefix);
    Strings packages = installed_packages(build.prefix);
    if (packages.empty()) throw Error("{} has installed nothing", command.argv[0]);
    return packages;
}

}  // namespace ciorch::environment
