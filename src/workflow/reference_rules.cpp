#include <algorithm>

#include "rules.hpp"

namespace ciorch::workflow {
namespace {

/// Whether someone without write access to the repository chooses this text.
bool is_untrusted(const Strings& path) {
    if (!equals_ignoring_case(path[0], "github")) return false;
    const std::string dotted = fold_case(join(path, "."));
    if (dotted == "GITHUB.HEAD_REF") return true;
    if (!dotted.starts_with("GITHUB.EVENT.")) return false;
    return std::ranges::any_of(
        std::initializer_list<std::string_view>{".TITLE", ".BODY", ".MESSAGE", ".PAGE_NAME", ".HEAD.REF", ".HEAD.LABEL",
                                                ".HEAD_BRANCH", ".HEAD.REPO.DEFAULT_BRANCH", ".AUTHOR.NAME",
                                                ".AUTHOR.EMAIL", ".COMMITTER.NAME", ".COMMITTER.EMAIL"},
        [&](std::string_view ending) {
            return dotted.ends_with(ending) && !dotted.starts_with("GITHUB.EVENT.INPUTS.");
        });
}

void add_step_ids(const std::vector<Step>& steps, Strings& ids) {
    for (const Step& step : steps) {
        if (!step.id.empty()) ids.push_back(step.id);
        add_step_ids(step.parallel, ids);
    }
}

/// The members that `context` has in this job, when the file fixes them.
std::optional<Strings> known_members(const Job& job, std::string_view context) {
    if (context == "MATRIX") return matrix_keys(job);
    Strings names;
    if (context == "STEPS") {
        add_step_ids(job.body.steps, names);
    } else {
        for (const Need& need : job.needs) names.push_back(need.job.text);
    }
    return names;
}

void check_member(const Workflow& workflow, const Strings& path, const ExpressionSite& site, Diagnostics& diagnostics) {
    const std::string context = fold_case(path[0]);
    if (path.size() < 2 || path[1] == "*" || (context != "MATRIX" && context != "STEPS" && context != "NEEDS")) return;
    const auto index = site.keys.size() > 1 && site.keys[0] == "jobs" ? workflow.job_index(site.keys[1]) : std::nullopt;
    if (!index) return;
    const auto members = known_members(workflow.jobs[*index], context);
    if (!members || contains_ignoring_case(*members, path[1])) return;
    diagnostics.warning(site.position, fmt::format("'{}.{}' does not exist in job '{}', so it is empty{}", path[0],
                                                   path[1], site.keys[1], suggest(path[1], *members)));
}

}  // namespace

void check_references(const Workflow& workflow, const ExpressionSite& site, Diagnostics& diagnostics) {
    for (const auto& [path, reaches_result] : site.mentions.references) {
        check_member(workflow, path, site, diagnostics);
        if (site.is_script && reaches_result && is_untrusted(path)) {
            diagnostics.warning(
                site.position,
                fmt::format("'{}' is untrusted text and would run as part of this script; pass it through 'env'",
                            join(path, ".")));
        }
    }
}

}  // namespace ciorch::workflow
