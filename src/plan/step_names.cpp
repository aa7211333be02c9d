#include "ciorch/plan/step_names.hpp"

#include <algorithm>

#include "ciorch/base/glob.hpp"

namespace ciorch::plan {
namespace {

void add_step_names(const std::vector<workflow::Step>& steps, Strings& names) {
    for (const workflow::Step& step : steps) {
        const std::string name(trim(step.name.source.to_string()));
        if (!name.empty()) names.push_back(name);
        // An expression may give no name.
        if (name.empty() || name.starts_with("${{")) names.push_back(workflow::default_name(step));
        if (!step.uses.empty()) names.push_back(step.uses);
        add_step_names(step.parallel, names);
    }
}

/// Of a name with an expression, only the text before that is known.
bool may_match_name(std::string_view glob, std::string_view name) {
    const std::size_t expression = name.find("${{");
    if (expression == std::string_view::npos) return matches_wildcard(glob, name);
    const std::string_view known = name.substr(0, expression);
    const std::string_view literal = glob.substr(0, glob.find_first_of("*?"));
    return known.starts_with(literal) || literal.starts_with(known);
}

std::vector<const workflow::JobBody*> bodies_in(const Workflows& workflows) {
    std::vector<const workflow::JobBody*> bodies;
    for (const auto& graph : workflows) {
        for (const auto& [origin, each] : graph->workflows()) {
            for (const workflow::Job& job : each->jobs) bodies.push_back(&job.body);
        }
    }
    return bodies;
}

}  // namespace

Strings step_names(const Workflows& workflows) {
    Strings names;
    for (const workflow::JobBody* body : bodies_in(workflows)) {
        add_step_names(body->steps, names);
        if (body->reports.is_set()) names.emplace_back("Collect reports");
    }
    return names;
}

bool may_match_step(std::string_view glob, const Strings& names) {
    return std::ranges::any_of(names, [&](const std::string& name) { return may_match_name(glob, name); });
}

void check_first_step(const std::string& step, const Workflows& workflows) {
    if (step.empty()) return;
    Strings names;
    for (const workflow::JobBody* body : bodies_in(workflows)) {
        if (const auto number = parse_count(step); number && *number > 0 && *number <= body->steps.size()) return;
        if (std::ranges::count(body->steps, step, &workflow::Step::id) > 0) return;
        add_step_names(body->steps, names);
    }
    if (!may_match_step(step, names))
        throw Error("--from: no job has a step '{}'{}", printable(step), suggest(step, names));
}

}  // namespace ciorch::plan
