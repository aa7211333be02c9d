#include "execution.hpp"

#include <algorithm>
#include <ranges>

#include "ciorch/os/platform.hpp"

#include "../settings/settings.hpp"

namespace ciorch::cli {
namespace {

void add_names(Strings& names, const StringMap& values) {
    for (const auto& [name, value] : values) {
        if (!contains(names, name)) names.push_back(name);
    }
}

}  // namespace

void check(const Execution& execution) {
    if (execution.report_file.empty()) return;
    const Path report = os::absolute(execution.report_file);
    if (os::is_folder(report) || !os::is_folder(report.parent_path()))
        throw Error("--report: cannot write {}: it is a folder, or its folder does not exist", report.string());
    if (!std::filesystem::is_regular_file(os::symlink_status(report))) return;
    const std::string start = os::read_file(report, 64).value_or("");
    if (!trim(start).empty() && !trim(start).starts_with('{'))
        throw Error("--report would replace {}, which is not JSON", report.string());
    std::filesystem::remove(report);
}

void apply(const Execution& execution, coordinator::Launch& launch) {
    coordinator::RunRequest& request = launch.request;
    Assignments secrets = parse_or_inherit(execution.secrets, "--secret");
    launch.secrets = std::move(secrets.given);
    launch.secrets.merge(secrets.inherited);
    for (const auto& file : std::views::reverse(execution.secret_files)) launch.secrets.merge(read_secret_file(file));
    add_names(request.secret_names, launch.secrets);

    Assignments env = parse_or_inherit(execution.env, "--env");
    launch.passed_env = std::move(env.inherited);
    for (auto& [name, value] : env.given) {
        // What holds a secret is not to be stored.
        const auto is_in_it = [&value](const auto& secret) {
            return !secret.second.empty() && value.contains(secret.second);
        };
        (std::ranges::any_of(launch.secrets, is_in_it) ? launch.passed_env : request.env)[name] = value;
    }
    std::erase_if(request.passed_env_names, [&](const auto& name) { return env.given.contains(name); });
    for (const auto& [name, value] : launch.passed_env) request.env.erase(name);
    add_names(request.passed_env_names, launch.passed_env);

    request.debug = request.debug || execution.debug;
}

protocol::ResumeRequest local_resume_request(const ResumeOptions& options, const settings::Values& values) {
    if (!options.is_set()) return {};
    os::require_linux("resuming a job");
    if (!values.machine.pool.empty())
        throw Error("--resume and --from do not apply to a pool, which keeps no workspaces");
    return {protocol::ResumeRequest::Mode::after_edit, options.first_step};
}

void ask_to_resume(const ResumeOptions& options, Json& body) {
    if (options.resumes) body["resume"] = true;
    if (!options.first_step.empty()) body["from"] = options.first_step;
}

}  // namespace ciorch::cli
