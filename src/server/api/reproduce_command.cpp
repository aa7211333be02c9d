

#include "routes.hpp"

namespace ciorch::server {
namespace {

std::string shell_word(const std::string& text) {
    return !text.empty() && is_alphanumeric(text, "-_./=+:,@") ? text : shell_quoted(text);
}

std::string way_to_the_code(const coordinator::RunRequest& request) {
    const expr::Value& github = request.contexts["github"];
    if (!request.provenance.is_served()) return fmt::format("cd {} &&\n", shell_word(request.directory));
    if (request.provenance.trust == store::Trust::tree) return {};
    // Only the server has its merge commit, which a local run makes again.
    if (github["event_name"].string() == "pull_request") {
        return fmt::format("git fetch origin {0} && git checkout {0} &&\n",
                           shell_word(github["event"]["pull_request"]["head"]["sha"].string()));
    }
    return fmt::format("git checkout {} &&\n", shell_word(github["sha"].string()));
}

}  // namespace

std::string reproduction_of(const coordinator::RunRequest& request, const store::CellRecord& cell) {
    std::string command = way_to_the_code(request) + "ciorch run " + shell_word(request.path);
    const auto add = [&](std::string_view option, const std::string& value) {
        command += fmt::format(" --{} {}", option, shell_word(value));
    };
    add("event", request.contexts["github"]["event_name"].string());
    for (const auto& [name, value] : request.contexts["inputs"].members()) {
        if (!value.to_string().empty()) add("input", name + "=" + value.to_string());
    }
    add("job", cell.id);
    for (const auto& [axis, value] : cell.axes) add("matrix", fmt::format("{}={}", axis, value));
    for (const auto& glob : request.skip_steps) add("skip-step", glob);
    for (const auto& name : request.secret_names) add("secret", name);
    return command;
}

}  // namespace ciorch::server
