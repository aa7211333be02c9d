#include "ciorch/plan/preview.hpp"

#include <algorithm>
#include <set>

#include "ciorch/plan/call.hpp"
#include "ciorch/workflow/matrix_rules.hpp"

#include "chooser.hpp"

namespace ciorch::plan {
namespace {

template <class Source>
bool awaits_outputs(const Source& source) {
    return std::ranges::any_of(mentions_of(source).references, [](const expr::Reference& reference) {
        const Strings& path = reference.path;
        return equals_ignoring_case(path[0], "needs") && (path.size() < 3 || !equals_ignoring_case(path[2], "result"));
    });
}

bool has_open_cells(const workflow::Job& job) {
    return awaits_outputs(job.strategy) || awaits_outputs(job.where);
}

/// The job with all that awaits outputs taken out.
workflow::Job known_part(workflow::Job job) {
    const bool is_open = has_open_cells(job);
    if (is_open) job.where = {};
    if (awaits_outputs(job.condition)) job.condition = {};
    if (is_open || awaits_outputs(job.runs_on)) job.runs_on = {"unknown"};
    if (is_open ? !job.name.is_constant() : awaits_outputs(job.name)) job.name = {};
    for (workflow::Template* value :
         {&job.strategy, &job.concurrency, &job.environment, &job.resources, &job.priority, &job.retry,
          &job.timeout_minutes, &job.cancel_timeout_minutes, &job.continue_on_error}) {
        if (is_open || awaits_outputs(*value)) *value = {};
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

/// Plans the job, and records that each of its cells succeeds unless it is skipped.
JobPlan plan_success(Planner& planner, std::size_t index) {
    const workflow::Job known = known_part(planner.workflow().jobs[index]);
    JobPlan plan = planner.plan_as(index, known);
    planner.enter(index, plan);
    while (const auto ready = planner.outcomes().take_ready()) planner.open(*ready, known, plan);
    Conclusion whole = Conclusion::skipped;
    for (std::size_t cell = 0; cell < plan.cells.size(); ++cell) {
        const auto& verdict = plan.cells[cell].verdict;
        const bool is_skipped = verdict && verdict->conclusion == Conclusion::skipped && !verdict->is_left_out;
        planner.outcomes().record_cell({index, cell}, {is_skipped ? Conclusion::skipped : Conclusion::success});
        if (!is_skipped) whole = Conclusion::success;
    }
    planner.outcomes().record_job(index, whole);
    return plan;
}

PreviewJob preview_job(const workflow::Job& job, JobPlan plan) {
    PreviewJob entry{.id = job.id.text, .cells = std::move(plan.cells), .sample = plan.sample, .source = &job};
    const auto& verdict = entry.cells.front().verdict;
    if (verdict && verdict->conclusion == Conclusion::skipped && !verdict->is_left_out) return entry;
    const workflow::Template matrix = job.strategy.member("matrix");
    const bool is_plain =
        matrix.is_set() && matrix.is_constant() && !job.where.is_set() && !job.strategy.member("sample").is_set();
    if (verdict && !verdict->is_left_out && is_plain) expand_matrix(matrix.source);  // throws when past a limit
    entry.deferred = has_open_cells(job);
    if (awaits_outputs(job.condition)) entry.open_condition = trim(job.condition.source);
    if (entry.deferred || awaits_outputs(job.runs_on)) {
        for (Cell& cell : entry.cells) cell.runs_on = labels_of(job.runs_on.source);
    }
    return entry;
}

using Places = std::vector<std::size_t>;

/// The keys of the cells that stand for one job's: its own, or those of the workflows that they call.
class Keys {
public:
    void add_cell(const Strings& keys) {
        starts_.push_back(all_->size());
        append(*all_, keys);
    }

    /// Of all cells, or of some. The same cells give the same list.
    KeyList of(const std::vector<std::size_t>* cells) {
        if (cells == nullptr) return all_;
        KeyList& list = lists_[cells];
        if (list) return list;
        Strings keys;
        for (const std::size_t cell : *cells) {
            const std::size_t end = cell + 1 < starts_.size() ? starts_[cell + 1] : all_->size();
            for (std::size_t i = starts_[cell]; i < end; ++i) keys.push_back((*all_)[i]);
        }
        return list = std::make_shared<const Strings>(std::move(keys));
    }

private:
    std::shared_ptr<Strings> all_ = std::make_shared<Strings>();
    std::vector<std::size_t> starts_;
    std::unordered_map<const void*, KeyList> lists_;
};

/// What the first jobs of a workflow need.
struct CallerNeeds {
    Places jobs;
    std::vector<KeyList> cells;
};

class Previewer {
public:
    Previewer(const workflow::CallGraph& workflows, const PreviewOptions& options)
        : workflows_(workflows), filter_(options.matrix_terms), skip_platforms_(options.skip_platforms) {}

    /// Returns the places of the jobs that it added.
    Places add_workflow(const workflow::Origin& origin, const PreviewOptions& options, const Nesting& nesting,
                        const CallerNeeds& caller_needs) {
        Planner planner(workflows_.find(origin), options.contexts, options.job_globs, filter_, skip_platforms_);
        std::vector<Places> places(planner.needs().size());
        std::vector<Keys> keys(places.size());
        Places all;
        for (const std::size_t index : in_order_of_needs(planner.needs())) {
            if (!planner.is_selected(index)) continue;
            const auto& needs = planner.needs()[index];
            JobPlan plan = plan_success(planner, index);
            const bool is_call = planner.workflow().jobs[index].call.has_value();
            PreviewJob entry = preview_job(planner.workflow().jobs[index], is_call ? plan : std::exchange(plan, {}));
            if (needs.empty()) entry.needs = caller_needs.jobs;
            for (const std::size_t need : needs)
                entry.needs.insert(entry.needs.end(), places[need].begin(), places[need].end());
            entry.needed_cells.resize(entry.cells.size(), needs.empty() ? caller_needs.cells : std::vector<KeyList>());
            for (std::size_t cell = 0; cell < entry.cells.size(); ++cell) {
                for (const std::size_t need : needs)
                    entry.needed_cells[cell].push_back(
                        keys[need].of(planner.outcomes().counterparts({index, cell}, need)));
            }
            places[index] = is_call ? add_call(planner, index, plan, origin, nesting, std::move(entry), keys[index])
                                    : Places{keep(std::move(entry), nesting, keys[index])};
            all.insert(all.end(), places[index].begin(), places[index].end());
        }
        return all;
    }

    Result<std::vector<PreviewJob>> finish() {
        if (std::ranges::none_of(jobs_, &PreviewJob::deferred) && !filter_.unmatched_term().empty())
            return std::unexpected(filter_.unmatched_term());
        return std::move(jobs_);
    }

private:
    Places add_call(const Planner& planner, std::size_t index, const JobPlan& plan, const workflow::Origin& origin,
                    const Nesting& nesting, PreviewJob entry, Keys& keys) {
        const workflow::Job& job = planner.workflow().jobs[index];
        const auto is_decided = [](const Cell& cell) { return cell.verdict.has_value(); };
        if (std::ranges::all_of(plan.cells, is_decided)) return {keep(std::move(entry), nesting, keys)};
        const workflow::Origin target = origin.callee(job.call->uses.text);
        const auto callee = workflows_.find(target);
        entry.deferred = entry.deferred || !callee || awaits_outputs(job.call->with);
        if (entry.deferred) return {keep(std::move(entry), nesting, keys)};
        Places all;
        for (std::size_t i = 0; i < plan.cells.size(); ++i) {
            const Cell& cell = plan.cells[i];
            if (cell.verdict) {
                all.push_back(keep({entry.id, entry.needs, false, {}, {cell}, {entry.needed_cells[i]}}, nesting, keys));
                continue;
            }
            const PreviewOptions options{callee_contexts(*job.call, *callee, planner.cell_scope({index, i}, plan)),
                                         planner.globs_for_callee(index)};
            Strings inner_keys;
            for (const std::size_t place : add_workflow(target, options, nesting.inside(job.id.text, cell),
                                                        {entry.needs, entry.needed_cells[i]})) {
                PreviewJob& inner = jobs_[place];
                if (inner.open_condition.empty()) inner.open_condition = entry.open_condition;
                if (!inner.sample) inner.sample = entry.sample;
                for (const Cell& each : inner.cells) inner_keys.push_back(each.key);
                all.push_back(place);
            }
            keys.add_cell(inner_keys);
        }
        return all;
    }

    std::size_t keep(PreviewJob entry, const Nesting& nesting, Keys& keys) {
        cells_ += entry.cells.size();
        if (cells_ > workflow::most_cells)
            throw Error("the run has more cells than the limit of {}", workflow::most_cells);
        entry.id.insert(0, nesting.id_prefix);
        for (Cell& cell : entry.cells) {
            cell.key.insert(0, nesting.key_prefix);
            cell.name.insert(0, nesting.name_prefix);
            keys.add_cell({cell.key});
        }
        jobs_.push_back(std::move(entry));
        return jobs_.size() - 1;
    }

    const workflow::CallGraph& workflows_;
    MatrixFilter filter_;
    Strings skip_platforms_;
    std::vector<PreviewJob> jobs_;
    std::size_t cells_ = 0;
};

}  // namespace

Result<std::vector<PreviewJob>> preview(const workflow::CallGraph& workflows, const PreviewOptions& options) {
    Previewer previewer(workflows, options);
    previewer.add_workflow(workflows.root(), options, {}, {});
    return previewer.finish();
}

}  // namespace ciorch::plan
