#include "conda_tool.hpp"

#include <algorithm>
#include <utility>

#include "ciorch/environment/conda.hpp"
#include "ciorch/environment/sandbox.hpp"
#include "ciorch/expr/json.hpp"
#include "ciorch/os/certificates.hpp"
#include "ciorch/os/platform.hpp"
#include "ciorch/protocol/conda_spec.hpp"

#include "conda_build_cache.hpp"
#include "conda_configuration.hpp"
#include "conda_credentials.hpp"

namespace ciorch::environment {
namespace {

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

/// Those of the user's own configuration too, which a job may not see.
void remove_credentials(const CondaBuild& build) {
    for (const Path& file : os::list_folder(build.prefix / "conda-meta")) {
        if (!os::plain_file_size(file)) continue;
        const std::string text = value_or_throw(os::read_file(file));
        const std::string clean = without_secrets_in_record(text, build.secrets);
        if (clean != text) os::replace_file(file, clean);
    }
}

/// Conda takes no URL of a package beside a specification. It does take `CHANNEL/SUBDIR::NAME==VERSION=BUILD`.
std::string as_specification(const std::string& package) {
    if (!protocol::is_package_file(package)) return package;
    const std::string url = package.substr(0, package.find('#'));
    std::string name = url.substr(url.rfind('/') + 1);
    name.erase(name.rfind(name.ends_with(".conda") ? ".conda" : ".tar.bz2"));
    for (const char* sign : {"=", "=="}) {
        if (name.contains('-')) name.replace(name.rfind('-'), 1, sign);
    }
    return fmt::format("{}::{}", url.substr(0, url.rfind('/')), name);
}

/// A channel with a secret gets a name in `aliases`.
Strings arguments_for(const CondaBuild& build, const Path& tool, expr::Object& aliases) {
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
    for (auto& channel : channels) {
        if (build.is_secret() && channel.contains("://")) {
            const std::string alias = fmt::format("channel-{}", aliases.size() + 1);
            aliases.set(alias, expr::Array{std::exchange(channel, alias)});
        }
        append(arguments, {"--channel", channel});
    }
    Strings packages = spec.packages;
    if (tool.stem() == "conda") std::ranges::transform(packages, packages.begin(), as_specification);
    if (build.is_secret()) os::write_file(build.scratch / "packages.txt", join(packages, "\n") + "\n");
    append(arguments, build.is_secret() ? Strings{"--file", build.scratch / "packages.txt"} : packages);
    return arguments;
}

/// The text of the file for CONDARC, which takes the place of the user's. Empty when those will do.
std::string settings_for(const CondaBuild& build, expr::Object aliases) {
    if (aliases.empty() && build.spec.settings.empty()) return {};
    expr::Object all = protocol::with_condarc_files(protocol::read_condarc("condarc", build.spec.settings),
                                                    CondaConfiguration::read().files);
    if (aliases.empty()) return protocol::condarc_text(all);
    if (const expr::Value* others = all.find("custom_multichannels")) {
        for (const auto& [name, channels] : others->members()) aliases.set(name, channels);
    }
    all.set("custom_multichannels", std::move(aliases));
    return protocol::condarc_text(all);
}

os::SandboxPlan plan_for(const CondaBuild& build, const HostSettings& settings, const Path& tool) {
    std::vector<Path> jobs_own;
    for (const auto& location : protocol::locations_in(build.spec)) {
        if (auto path = protocol::local_path_of(location)) jobs_own.push_back(std::move(*path));
    }
    const Path root = build.prefix.parent_path().parent_path();
    std::erase_if(jobs_own, [&](const Path& path) { return !os::is_within(path, root); });
    const Path folder = build.scratch.native() + ".sandbox";
    const CondaConfiguration users = CondaConfiguration::read();
    std::vector<Path> needed = users.local_channels();
    needed.insert(needed.end(), users.files.begin(), users.files.end());
    needed.push_back(tool);
    os::SandboxPlan plan =
        jobs_own.empty() ? plan_build_sandbox(settings, folder) : plan_confined_build_sandbox(settings, folder, needed);
    plan.mounts.push_back({os::Mount::Kind::writable, root, build.build_root});
    plan.mounts.push_back({os::Mount::Kind::writable, build.scratch});
    for (const Path& path : jobs_own) plan.mounts.push_back({os::Mount::Kind::readable, path});
    return plan;
}

/// The solver takes a package for another of the same name, version and build.
void check_exact_packages(const protocol::CondaSpec& spec, const Strings& installed) {
    constexpr std::size_t md5_length = 32;
    for (const auto& package : spec.packages) {
        if (!protocol::is_package_file(package) || package.size() - package.rfind('#') != md5_length + 1) continue;
        const auto is_it = [&](const std::string& each) { return each.ends_with(package.substr(package.rfind('#'))); };
        if (std::ranges::none_of(installed, is_it))
            throw Error("the environment would not have exactly {}", without_credentials(package));
    }
}

/// A tool that was installed as a conda package trusts only the public authorities that came with it.
void trust_machines_certificates(const CondaBuild& build, StringMap& env) {
    if (CondaConfiguration::read().sets_certificates || protocol::sets_certificates_in(build.spec.settings)) return;
    const std::string certificates = os::trusted_certificates(env);
    if (certificates.empty()) return;
    os::write_file(build.scratch / "certificates.pem", certificates);
    env["CONDA_SSL_VERIFY"] = env["MAMBA_SSL_VERIFY"] = build.scratch / "certificates.pem";
}

os::Command command_for(const CondaBuild& build, const HostSettings& settings) {
    os::Command command{{value_or_throw(find_conda_tool())}, conda_variables(), build.scratch};
    expr::Object aliases;
    append(command.argv, arguments_for(build, command.argv[0], aliases));
    for (const auto& [name, value] : build.spec.variables) command.env[name] = value;
    command.env.insert(settings.variables.begin(), settings.variables.end());
    command.env["TMPDIR"] = build.scratch;
    for (const char* name :
         {"CONDA_REGISTER_ENVS", "MAMBA_REGISTER_ENVS", "CONDA_NOTIFY_OUTDATED_CONDA", "CONDA_ALLOW_SOFTLINKS"})
        command.env[name] = "false";
    // Or it would lock the shared cache too, which it only reads.
    command.env["MAMBA_USE_LOCKFILES"] = "false";
    trust_machines_certificates(build, command.env);
    if (const std::string text = settings_for(build, std::move(aliases)); !text.empty()) {
        os::write_file(build.scratch / "condarc.yml", text);
        command.env.erase("MAMBARC");
        command.env["CONDARC"] = build.scratch / "condarc.yml";
    }
    return command;
}

/// Writes to `output` when the command succeeds, and else to `errors`.
void run_and_report(const os::Command& command, int output, int errors) {
    const os::Captured done = os::capture(command);
    if (done.status.ok()) {
        os::write_all(output, done.output, "the output of conda");
        return;
    }
    const std::string_view message = trim(trim(done.errors).empty() ? done.output : done.errors);
    constexpr std::size_t longest = 8000;
    os::write_all(
        errors,
        fmt::format("{} ended with {}:\n{}", Path(command.argv[0]).filename().string(), done.status.describe(),
                    message.substr(message.size() - std::min(message.size(), longest))),
        "a message");
}

/// Returns its standard output.
std::string run_tool(const os::Command& command, const CondaBuild& build, const HostSettings& settings) {
    const os::Fd output = os::create_file(build.scratch / "output");
    const os::Fd errors = os::create_file(build.scratch / "errors");
    const auto run = [&] { run_and_report(command, output.get(), errors.get()); };
    if (settings.uses_sandbox) {
        os::remove_tree(build.scratch.native() + ".sandbox");
        const os::Sandbox sandbox(plan_for(build, settings, command.argv[0]), {output.get(), errors.get()}, run);
        if (const os::ExitStatus status = os::wait_for(sandbox.pid()); !status.ok())
            throw Error("{} ended with {}", command.argv[0], status.describe());
    } else {
        run();
    }
    if (os::size_of(errors.get()) > 0) throw Error("{}", value_or_throw(os::read_file(build.scratch / "errors")));
    return value_or_throw(os::read_file(build.scratch / "output"));
}

/// The records of the packages that the command would download, by `URL#MD5`.
std::map<std::string, expr::Value> missing_packages(os::Command command, const CondaBuild& build,
                                                    const HostSettings& settings) {
    append(command.argv, {"--dry-run", "--json"});
    const expr::Value plan = value_or_throw(expr::parse_json(run_tool(command, build, settings)));
    std::map<std::string, expr::Value> records;
    for (const expr::Value& record : plan["actions"]["FETCH"].items()) {
        if (record["md5"].truthy()) records[record["url"].string() + "#" + record["md5"].string()] = record;
    }
    return records;
}

/// A package that is downloaded by its URL lacks the corrections that the channel's index makes to its dependencies.
void correct_record(const Path& package, const std::map<std::string, expr::Value>& records) {
    const Path file = package / "info/repodata_record.json";
    const expr::Value record = value_or_throw(expr::parse_json(value_or_throw(os::read_file(file))));
    const auto solved = records.find(record["url"].string() + "#" + record["md5"].string());
    if (solved == records.end()) return;
    expr::Object corrected = record.members();
    for (const char* key : {"depends", "constrains", "track_features", "size"}) {
        if (const expr::Value& value = solved->second[key]; !value.is_null()) corrected.set(key, value);
    }
    os::replace_file(file, expr::to_json(corrected));
}

bool is_written_in_python(const Path& tool) {
    return is_windows ? tool.stem() != "micromamba" : os::read_file(tool, 2).value_or("") == "#!";
}

/// Fills the shared cache for the command. Of the packages that several builds want at once, one build downloads each.
void download_ahead(os::Command command, const BuildCache& cache, const CondaBuild& build,
                    const HostSettings& settings) {
    os::Fd turn = cache.take_indexes();
    // The plan would hide the secrets in its URLs. The tools in Python, conda and mamba 1, install a list of URLs even
    // with --download-only.
    if (build.is_secret() || is_written_in_python(command.argv[0])) return;
    const auto records = missing_packages(command, build, settings);
    if (turn) cache.share_copy_of_indexes();
    turn = {};
    Strings urls;
    for (const auto& [url, record] : records) urls.push_back(url);
    if (const BuildCache::Claims claims = cache.claim(urls); !claims.urls.empty()) {
        const Path list = build.scratch / "downloads.txt";
        os::write_file(list, "@EXPLICIT\n" + join(claims.urls, "\n") + "\n");
        command.argv = {command.argv[0],          "create", "--yes", "--download-only", "--prefix",
                        build.scratch / "unused", "--file", list};
        run_tool(command, build, settings);
        for (const Path& package : cache.own_packages()) correct_record(package, records);
        cache.share_packages();
    }
    cache.await(urls);
}

}  // namespace

Result<Path> find_conda_tool() {
    const StringMap variables = os::environment_variables();
    for (const char* name : {"micromamba", "mamba", "conda"}) {
        if (auto program = os::find_program(name, value_of(variables, "PATH"))) return os::absolute(*program);
    }
    for (const char* name : {"MAMBA_EXE", "CONDA_EXE"}) {
        if (auto program = os::find_program(value_of(variables, name), "")) return std::move(*program);
    }
    return failed(
        "there is no micromamba, mamba or conda on the PATH; get micromamba, which is one file, from "
        "https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html");
}

bool is_explicit(const protocol::CondaSpec& spec) {
    return !spec.packages.empty() && std::ranges::all_of(spec.packages, [](const std::string& package) {
        return package.contains("://") && protocol::is_package_file(package);
    });
}

Strings build_environment(const CondaBuild& build, const HostSettings& settings) {
    if (build.spec.packages.empty()) {
        os::make_folders(build.prefix / "conda-meta");
        os::create_file(build.prefix / "conda-meta/history");
        return {};
    }
    os::Command command = command_for(build, settings);
    os::make_folders(build.build_root / "envs");
    const BuildCache cache(build.build_root, build.prefix.filename());
    command.env["CONDA_PKGS_DIRS"] =
        cache.folders_at(settings.uses_sandbox ? build.prefix.parent_path().parent_path() : build.build_root);
    try {
        if (!is_explicit(build.spec)) download_ahead(command, cache, build, settings);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the next run downloads the rest, or says why it cannot
    }
    run_tool(command, build, settings);
    // The names and records in a package cache hold the URLs.
    if (!build.is_secret()) {
        cache.share_packages();
        if (!is_explicit(build.spec)) cache.share_indexes();
    }
    if (settings.uses_sandbox) os::rename_to_new(build.build_root / "envs" / build.prefix.filename(), build.prefix);
    remove_credentials(build);
    Strings packages = installed_packages(build.prefix);
    if (packages.empty()) throw Error("{} has installed nothing", command.argv[0]);
    if (!is_explicit(build.spec)) check_exact_packages(build.spec, packages);
    return packages;
}

}  // namespace ciorch::environment
