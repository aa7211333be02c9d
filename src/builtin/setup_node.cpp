#include <boost/algorithm/string/case_conv.hpp>

#include "ciorch/os/certificates.hpp"
#include "ciorch/os/process.hpp"

#include "conda_activation.hpp"
#include "conda_copy.hpp"
#include "conda_layout.hpp"
#include "conda_use.hpp"
#include "console.hpp"
#include "entries.hpp"
#include "node_version.hpp"
#include "setup_cache.hpp"
#include "setup_tool_folder.hpp"

namespace ciorch::builtin {
namespace {

/// For the messages of tsc and ESLint. A workflow that removes one knows it by its owner.
constexpr std::string_view node_matchers = R"json({"problemMatcher": [
  {"owner": "tsc", "pattern": [
    {"regexp": "^(\\S.*)[(:](\\d+)[,:](\\d+)(?:\\):|\\s+-)\\s+(error|warning|info)\\s+TS(\\d+)\\s*:\\s*(.*)",
     "file": 1, "line": 2, "column": 3, "severity": 4, "code": 5, "message": 6}]},
  {"owner": "eslint-stylish", "pattern": [
    {"regexp": "^\\s*(\\S.*)", "file": 1},
    {"regexp": "^\\s+(\\d+):(\\d+)\\s+(error|warning|info)\\s+(.*\\S)\\s{2,}(\\S*)$",
     "line": 1, "column": 2, "severity": 3, "message": 4, "code": 5, "loop": true}]},
  {"owner": "eslint-compact", "pattern": [
    {"regexp": "^(.+): line (\\d+), col (\\d+), ((?i)error|warning|info) - (.+) \\((.+)\\)$",
     "file": 1, "line": 2, "column": 3, "severity": 4, "message": 5, "code": 6}]}
]})json";

/// Empty for the Node on the PATH.
std::string wanted_node(const Invocation& call) {
    if (call.has("node-version")) return call.input("node-version");
    if (call.is_before({3}) && call.has("version")) return call.input("version");
    const std::string file = call.input("node-version-file");
    if (file.empty()) return call.is_before({2}) ? "10.x" : "";
    // The real action takes an absolute path as one in the workspace.
    const Path joined = call.workspace / Path(file).relative_path();
    return node_version_in(os::exists(joined) ? joined : call.workspace / file, !call.is_before({6, 3}));
}

protocol::CondaEnvironment obtain_node(const Invocation& call, const std::string& version, bool wants_latest) {
    return provide_environment(call, {.packages = {node_package(version, timestamp_now())}, .owner = "setup-node"},
                               wants_latest);
}

Path install_node(const Invocation& call, const protocol::CondaEnvironment& environment) {
    if (!is_linux) return environment.prefix;
    const ToolFolder folder = ToolFolder::claim(call, environment.prefix, "node", version_in(environment, "nodejs"));
    if (!folder.is_new) return folder.path;
    Strings files = files_of_packages(environment.prefix, [](const std::string& name) { return name == "nodejs"; });
    std::erase_if(files, [](const std::string& file) { return file.starts_with("lib/libnode."); });
    copy_environment_files(environment.prefix, folder.path, files);
    folder.link_libraries();
    return folder.path;
}

/// As `node --version` says it; empty when there is none that runs.
std::string version_of_node(const Invocation& call, const std::string& search_path) {
    const auto node = os::find_program("node", search_path);
    if (!node) return {};
    const os::Captured done = os::capture({{*node, "--version"}, call.env, call.workspace});
    return done.status.ok() ? std::string(trim(done.output)) : "";
}

/// Node has a list of public authorities compiled in, and npm takes minutes to give up on a registry behind another.
void trust_machine_in_node(const Invocation& call) {
    const std::string certificates = os::trusted_certificates(call.env);
    if (call.env.contains("NODE_EXTRA_CA_CERTS") || certificates.empty()) return;
    const Path file = call.layout.folder / "_node-certificates.pem";
    os::write_file(file, certificates);
    set_variable("NODE_EXTRA_CA_CERTS", file.native());
}

void configure_registry(Invocation& call, std::string url) {
    if (!url.ends_with('/')) url += '/';
    std::string scope = call.input("scope");
    if (scope.empty() && url.contains("npm.pkg.github.com")) scope = call.github["repository_owner"].string();
    if (!scope.empty()) scope = (scope.starts_with('@') ? "" : "@") + boost::algorithm::to_lower_copy(scope) + ":";

    const Path file = call.temp / ".npmrc";
    Strings lines = nonblank_lines(os::read_file(file).value_or(""));
    std::erase_if(lines, [&](const auto& line) { return fold_case(line).starts_with(fold_case(scope + "registry")); });
    lines.push_back(url.substr(url.contains("://") ? url.find("://") + 1 : 0) + ":_authToken=${NODE_AUTH_TOKEN}");
    lines.push_back(scope + "registry=" + url);
    if (call.is_before({6, 1}) && call.flag("always-auth")) lines.emplace_back("always-auth=true");
    os::write_file(file, join(lines, "\n") + "\n");
    export_location(call, "NPM_CONFIG_USERCONFIG", file);
    if (value_of(call.env, "NODE_AUTH_TOKEN").empty() && call.is_before({7})) {
        export_variable(call, "NODE_AUTH_TOKEN",
                        "XXXXX-XXXXX-XXXXX-XXXXX");  // yarn refuses a file that names an unset variable
    } else if (call.env.contains("NODE_AUTH_TOKEN")) {
        set_variable("NODE_AUTH_TOKEN", value_of(call.env, "NODE_AUTH_TOKEN"));
    }
}

}  // namespace

void setup_node_precondition(const Invocation& call) {
    std::string version;
    try {
        version = wanted_node(call);
    } catch (const Error&) {
        return;  // the step reports it
    }
    if (version.empty()) return;
    if (call.has("mirror")) throw Error("the step names a 'mirror'");
    check_architecture(call, call.input("architecture"));
    const bool wants_latest = means_latest_node(version) || equals_ignoring_case(call.input("check-latest"), "true");
    if (version_of_node(call, join(program_folders(obtain_node(call, version, wants_latest).prefix), path_separator))
            .empty())
        throw Error("conda's Node {} does not run here", version);
}

void setup_node(const Invocation& given) {
    Invocation call = given;
    warn_if_removed(call, "version", {3});
    warn_if_removed(call, "always-auth", {6, 1});
    const std::string version = wanted_node(call);
    if (const std::string file = call.input("node-version-file"); !file.empty()) {
        if (call.has("node-version")) warn("'node-version' is used, and not 'node-version-file'");
        if (version.empty()) warn(file + " names no version of Node, so the one on the PATH is used");
    }
    if (!version.empty()) {
        // The precondition has settled which.
        export_program_folders(call, install_node(call, obtain_node(call, version, false)));
        run_in_login_shells(call);
        trust_machine_in_node(call);
    } else if (call.has("architecture")) {
        warn("'architecture' has no effect without a version");
    }
    const std::string found = version_of_node(call, call.env["PATH"]);
    if (found.empty() && !version.empty()) throw Error("Node {} does not run with this step's variables", version);
    info(found.empty() ? "There is no Node on the PATH" : "Using Node " + found);
    set_output("node-version", found);

    if (call.has("registry-url")) configure_registry(call, call.input("registry-url"));
    restore_node_downloads(call);
    add_matchers(call, "node", node_matchers);
}

void setup_node_post(const Invocation& call) {
    save_cached_folders(call, true);
}

}  // namespace ciorch::builtin
