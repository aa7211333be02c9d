#include "ciorch/plan/preview.hpp"

#include <algorithm>
#include <set>

#include "ciorch/plan/call.hpp"
#include "ciorch/workflow/matrix_rules.hpp"

#include "cells.hpp"

namespace ciorch::plan {
namespace {

template <class Source>
bool awaits_outputs(const Source& source) {
    expr::Mentions mentions;
    source.collect(mentions);
    return std::ranges::any_of(mentions.references, [](const expr::Reference& reference) {
        const Strings& path = reference.path;
        return equals_ignoring_case(path[0], "needs") && (path.size() < 3 || !equals_ignoring_case(path[2], "result"));
    });
}

/// The job with all that awaits outputs taken out.
workflow::Job known_part(workflow::Job job) {
    if (awaits_outputs(job.strategy)) {
        job.name = {fixed_name(job)};
        job.runs_on = {"unknown"};
        job.strategy = job.concurrency = job.environment = job.resources = job.priority = {};
        job.timeout_minutes = job.cancel_timeout_minutes = job.continue_on_error = {};
    }
    if (awaits_outputs(job.condition)) job.condition = {};
    if (awaits_outputs(job.runs_on)) job.runs_on = {"unknown"};
    for (workflow::Template* value : {&job.name, &job.concurrency, &job.environment, &job.resources, &job.priority,
                                      &job.timeout_minutes, &job.cancel_timeout_minutes, &job.continue_on_error}) {
        if (awaits_outputs(*value)) *value = {};
    }
    return job;
}

/// As close to the file's order as the needs allow.
std::vector<std::size_t> in_order_of_needs(const std::vector<std::vector<std::size_t>>& needs) {
    std::vector<std::vector<std::size_t>> dependents(needs.size());
    std::vector<std::size_t> missing(needs.size());
    std::set<std::size_t> ready;
    for (std::size_t job = 0; job < needs.size(); ++job) {
        for (const std::size_t need : needs[job]) dependents[need].push_back(job);
        missing[job] = needs[job].size();
        if (needs[job].empty()) ready.insert(job);
    }
    std::vector<std::size_t> order;
    while (!ready.empty()) {
        order.push_back(ready.extract(ready.begin()).value());
        for (const std::size_t dependent : dependents[order.back()]) {
            if (--missing[dependent] == 0) ready.insert(dependent);
        }
    }
    return order;
}

PreviewJob preview_job(Planner& planner, std::size_t index, const JobPlan& plan) {
    const workflow::Job& job = planner.workflow().jobs[index];
    PreviewJob entry{.id = job.id.text, .cells = plan.cells};
    const auto& verdict = entry.cells.front().verdict;
    const bool skipped = verdict && verdict->conclusion == Conclusion::skipped;
    planner.record(index, skipped ? Conclusion::skipped : Conclusion::success, {});
    if (skipped) return entry;

    const workflow::Template matrix = job.strategy.member("matrix");
    if (verdict && matrix.is_set() && matrix.is_constant()) expand_matrix(matrix.source);  // throws when past a limit
    entry.deferred = awaits_outputs(job.strategy);
    if (awaits_outputs(job.condition)) entry.open_condition = trim(job.condition.source);
    if (entry.deferred || awaits_outputs(job.runs_on)) {
        for (Cell& cell : entry.cells) cell.runs_on = labels_of(job.runs_on.source);
    }
    return entry;
}

class Previewer {
public:
    using Places = std::vector<std::size_t>;

    Previewer(const workflow::CallGraph& workflows, const Strings& matrix_terms)
        : workflows_(workflows), filter_(matrix_terms) {}

    /// Returns the places of the jobs that it added. Those that need none of the others need `entry`.
    Places add_workflow(const workflow::Origin& origin, const PreviewOptions& options, const Nesting& nesting,
                        const Places& entry) {
        Planner planner(workflows_.find(origin), options.contexts, options.job_globs, filter_);
        std::vector<Places> places(planner.needs().size());
        Places all;
        for (const std::size_t index : in_order_of_needs(planner.needs())) {
            if (!planner.is_selected(index)) continue;
            Places needs = planner.needs()[index].empty() ? entry : Places();
            for (const std::size_t need : planner.needs()[index])
                needs.insert(needs.end(), places[need].begin(), places[need].end());
            places[index] = add_job(planner, index, origin, nesting, needs);
            all.insert(all.end(), places[index].begin(), places[index].end());
        }
        return all;
    }

    Result<std::vector<PreviewJob>> finish() {
        if (std::ranges::none_of(jobs_, &PreviewJob::deferred) && !filter_.complaint().empty())
            return std::unexpected(filter_.complaint());
        return std::move(jobs_);
    }

private:
    Places add_job(Planner& planner, std::size_t index, const workflow::Origin& origin, const Nesting& nesting,
                   const Places& needs) {
        const workflow::Job& job = planner.workflow().jobs[index];
        const JobPlan plan = planner.plan_as(index, known_part(job));
        PreviewJob entry = preview_job(planner, index, plan);
        entry.needs = needs;
        if (!job.call || plan.cells.front().verdict) return {keep(std::move(entry), nesting)};

        const workflow::Origin target = origin.callee(job.call->uses.text);
        const auto callee = workflows_.find(target);
        entry.deferred = entry.deferred || !callee || awaits_outputs(job.call->with);
        if (entry.deferred) return {keep(std::move(entry), nesting)};
        Places all;
        for (const Cell& cell : plan.cells) {
            const PreviewOptions options{callee_contexts(*job.call, *callee, planner.cell_scope(index, plan, cell))};
            const Places inner = add_workflow(target, options, nesting.inside(job.id.text, cell), needs);
            for (const std::size_t place : inner) {
                if (jobs_[place].open_condition.empty()) jobs_[place].open_condition = entry.open_condition;
            }
            all.insert(all.end(), inner.begin(), inner.end());
        }
        return all;
    }

    std::size_t keep(PreviewJob entry, const Nesting& nesting) {
        cells_ += entry.cells.size();
        if (cells_ > workflow::most_cells)
            throw Error("the run has more cells than the limit of {}", workflow::most_cells);
        entry.id.insert(0, nesting.id_prefix);
        for (Cell& cell : entry.cells) {
            cell.key.insert(0, nesting.key_prefix);
            cell.name.insert(0, nesting.name_prefix);
        }
        jobs_.push_back(std::move(entry));
        return jobs_.size() - 1;
    }

    const workflow::CallGraph& workflows_;
    MatrixFilter filter_;
    std::vector<PreviewJob> jobs_;
    std::size_t cells_ = 0;
};

}  // namespace

Result<std::vector<PreviewJob>> preview(const workflow::CallGraph& workflows, const PreviewOptions& options) {
    Previewer previewer(workflows, options.matrix_terms);
    previewer.add_workflow(workflows.root(), options, {}, {});
    return previewer.finish();
}

}  // namespace ciorch::plan
