#include <algorithm>

#include "rules.hpp"

namespace ciorch::workflow {
namespace {

bool starts_workflow(std::string_view line) {
    return std::ranges::any_of(
        std::initializer_list<std::string_view>{"name:", "on:", "'on':", "\"on\":", "jobs:", "env:"},
        [&](std::string_view key) { return line.starts_with(key); });
}

bool is_text_line(std::string_view line) {
    line = trim(line);
    return !line.empty() && line[0] != '#' && line[0] != '%' && !line.starts_with("---");
}

bool is_jenkins_line(std::string_view line) {
    line = trim(line);
    return line == "pipeline {" || line == "node {" || line.starts_with("stage(") || line.starts_with("node(");
}

bool is_table_row(std::string_view line) {
    return line.starts_with("| ") && trim(line).ends_with('|') && starts_workflow(line.substr(2));
}

}  // namespace

std::optional<Diagnostic> recognise_other_file(std::string_view path, std::string_view text) {
    constexpr std::size_t inspected = std::size_t{64} << 10U;
    const Strings lines = split(text.substr(0, inspected), '\n');
    const auto first_line = [&](auto test) { return std::ranges::find_if(lines, test); };
    const auto has_line = [&](auto test) { return first_line(test) != lines.end(); };
    const auto diagnosis = [&](Strings::const_iterator line, std::string message) {
        return Diagnostic{{static_cast<int>(line - lines.begin()) + 1, 1}, Severity::error, std::move(message)};
    };
    const auto has_key = [&](std::string_view key) {
        return has_line([&](std::string_view line) { return line.starts_with(key); });
    };

    const auto start = first_line(is_text_line);
    if (start == lines.end())
        return text.size() > inspected ? std::nullopt : std::optional(diagnosis(lines.begin(), "the file is empty"));
    if (has_line(is_table_row)) {
        return diagnosis(first_line(is_table_row),
                         "this is a table pasted from a web page: its lines are wrapped in '|' and have lost their "
                         "indentation; download the raw file instead");
    }
    if (!has_key("jobs:")) {
        if (path.substr(path.rfind('/') + 1).starts_with("Jenkinsfile") || has_line(is_jenkins_line)) {
            return diagnosis(start,
                             "this is a Jenkinsfile (Groovy); ciorch runs GitHub Actions workflows, which are YAML");
        }
        if (fold_case(*start).starts_with("<!DOCTYPE") || start->starts_with("<html")) {
            return diagnosis(start, "this is a web page, not a workflow; download the raw file instead");
        }
        if (has_key("runs:")) return diagnosis(start, "this is an action, not a workflow; name it in a step's 'uses'");
        if (has_key("stages:"))
            return diagnosis(start, "this is another CI system's pipeline, not a GitHub Actions workflow");
    }
    const auto has_hard_space = [](std::string_view line) { return trim(line).starts_with("\xC2\xA0"); };
    if (has_line(has_hard_space)) {
        return diagnosis(
            first_line(has_hard_space),
            "this line is indented with no-break spaces, as from a web page; replace them with plain spaces");
    }
    const std::string_view top = *start;
    if (!top.contains(": ") && !trim(top).ends_with(':') && !top.starts_with('{') && has_line(starts_workflow) &&
        first_line(starts_workflow) > start) {
        return diagnosis(
            start, fmt::format("the title line '{}' above the workflow is not YAML; delete it or start it with '#'",
                               abbreviate(trim(top), 60)));
    }
    return std::nullopt;
}

}  // namespace ciorch::workflow
