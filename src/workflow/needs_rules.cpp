#include <algorithm>
#include <cstdint>
#include <unordered_set>

#include "rules.hpp"

namespace ciorch::workflow {
namespace {

struct Visit {
    std::size_t job;
    std::size_t next_need = 0;
};

/// `path` ends in a job that needs `first`, which is earlier on it.
void report_cycle(const Workflow& workflow, const std::vector<Visit>& path, std::size_t first,
                  Diagnostics& diagnostics) {
    Strings ids;
    for (auto visit = std::ranges::find(path, first, &Visit::job); visit != path.end(); ++visit) {
        ids.push_back(workflow.jobs[visit->job].id.text);
    }
    ids.push_back(workflow.jobs[first].id.text);
    const auto& needs = workflow.jobs[first].needs;
    const auto need =
        std::ranges::find_if(needs, [&](const Need& each) { return equals_ignoring_case(each.job.text, ids[1]); });
    diagnostics.error(need->job.position, "'needs' forms a cycle: " + abbreviate(join(ids, " -> "), 1000));
}

/// Depth first, on a stack of its own, since a chain of jobs can be very long.
void check_cycles(const Workflow& workflow, Diagnostics& diagnostics) {
    enum class State : std::uint8_t { unseen, on_path, done };
    constexpr int most_reported = 20;
    const auto graph = needs_graph(workflow);
    std::vector<State> states(graph.size(), State::unseen);
    int reported = 0;
    for (std::size_t start = 0; start < graph.size(); ++start) {
        std::vector<Visit> path;
        if (states[start] == State::unseen) path.push_back({start});
        while (!path.empty()) {
            Visit& visit = path.back();
            states[visit.job] = State::on_path;
            if (visit.next_need == graph[visit.job].size()) {
                states[visit.job] = State::done;
                path.pop_back();
                continue;
            }
            const std::size_t need = graph[visit.job][visit.next_need++];
            if (states[need] == State::on_path && reported++ < most_reported)
                report_cycle(workflow, path, need, diagnostics);
            if (states[need] == State::unseen) path.push_back({need});
        }
    }
}

void check_match(const Job& job, const Need& need, const Job& needed, Diagnostics& diagnostics) {
    const auto is_twin = [&](const Need& other) { return equals_ignoring_case(other.job.text, need.job.text); };
    if (std::ranges::count_if(job.needs, is_twin) > 1)
        diagnostics.error(need.job.position, fmt::format("job '{}' needs '{}' twice", job.id.text, need.job.text));
    for (const Job* each : {&job, &needed}) {
        const auto keys = matrix_keys(*each);
        for (const LocatedText& axis : need.match) {
            const auto holds_it = [&](const std::string& key) {
                return (fold_case(axis.text) + ".").starts_with(fold_case(key) + ".");
            };
            if (!keys || std::ranges::any_of(*keys, holds_it)) continue;
            diagnostics.error(axis.position, fmt::format("'match' names '{}', which is not in the matrix of job '{}'{}",
                                                         axis.text, each->id.text, suggest(axis.text, *keys)));
        }
    }
}

}  // namespace

void check_needs(const Workflow& workflow, Diagnostics& diagnostics) {
    Strings ids;
    std::unordered_set<std::string> folded_ids;
    for (const Job& job : workflow.jobs) {
        ids.push_back(job.id.text);
        folded_ids.insert(fold_case(job.id.text));
    }
    for (const Job& job : workflow.jobs) {
        for (const Need& need : job.needs) {
            const LocatedText& id = need.job;
            if (!folded_ids.contains(fold_case(id.text))) {
                diagnostics.error(id.position, fmt::format("job '{}' needs '{}', which does not exist{}", job.id.text,
                                                           id.text, suggest(id.text, ids)));
            } else if (!need.match.empty()) {
                check_match(job, need, workflow.jobs[*workflow.job_index(id.text)], diagnostics);
            }
        }
    }
    check_cycles(workflow, diagnostics);
}

}  // namespace ciorch::workflow
