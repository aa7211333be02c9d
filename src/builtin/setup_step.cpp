#include "setup_step.hpp"

#include <ranges>

#include "conda_layout.hpp"
#include "console.hpp"

namespace ciorch::builtin {

void export_variable(Invocation& call, const std::string& name, const std::string& value) {
    set_variable(name, call.env[name] = value);
}

void export_location(Invocation& call, const std::string& name, const Path& path) {
    export_variable(call, name, system_spelling(path));
}

void export_path(Invocation& call, const Path& folder) {
    add_to_path(system_spelling(folder));
    call.env["PATH"] = system_spelling(folder).append(path_separator) + call.env["PATH"];
}

void export_program_folders(Invocation& call, const Path& prefix) {
    const Strings folders = program_folders(prefix);
    for (const std::string& folder : std::views::reverse(folders)) export_path(call, folder);
}

void add_matchers(const Invocation& call, std::string_view name, std::string_view json) {
    const Path file = call.layout.folder / fmt::format("_{}-matchers.json", name);
    os::replace_file(file, json);
    info("::add-matcher::" + file.native());
}

void run_or_throw(const os::Command& command, std::string_view name) {
    if (const os::ExitStatus status = os::run_attached(command); !status.ok())
        throw Error("{} ended with {}", name, status.describe());
}

bool warn_if_removed(const Invocation& call, std::string_view input, Release since) {
    if (!call.has(input) || call.is_before(since) || !call.ref.starts_with('v')) return false;
    warn(fmt::format("the input '{}' has no effect, since {} of the action no longer has it", input, call.ref));
    return true;
}

void check_architecture(const Invocation& call, std::string_view wanted) {
    if (!wanted.empty() && !equals_ignoring_case(wanted, call.layout.architecture))
        throw Error("the architecture is {}, and this machine is {}", wanted, call.layout.architecture);
}

Path input_path(const Invocation& call, const std::string& path) {
    const Path whole = Path(path).native().starts_with("~/") ? call.home() / path.substr(2) : call.workspace / path;
    return (whole / "").lexically_normal().parent_path();
}

}  // namespace ciorch::builtin
