#include "ciorch/plan/planner.hpp"

#include <algorithm>

#include "cells.hpp"

namespace ciorch::plan {
namespace {

bool is_failure(Conclusion conclusion) {
    return conclusion == Conclusion::failure || conclusion == Conclusion::not_run;
}

std::string_view past_tense(Conclusion conclusion) {
    switch (conclusion) {
        case Conclusion::failure: return "failed";
        case Conclusion::cancelled: return "was cancelled";
        case Conclusion::not_run: return "had nowhere to run";
        default: return "was skipped";
    }
}

expr::Value evaluate_strategy(const workflow::Template& source, const expr::Scope& scope) {
    expr::Value strategy = source.evaluate(scope);
    if (source.is_set() && !strategy.is_object()) {
        throw Error("line {}: 'strategy' must be a mapping, not {}", source.position.line, describe(strategy.kind()));
    }
    const Strings known{"matrix", "fail-fast", "max-parallel"};
    for (const auto& key : strategy.members().keys()) {
        if (!contains(known, key)) throw Error("unknown key '{}' in 'strategy'{}", key, suggest(key, known));
    }
    return strategy;
}

}  // namespace

Planner::Planner(std::shared_ptr<const workflow::Workflow> workflow, expr::Object contexts, const Strings& job_globs,
                 MatrixFilter& filter)
    : workflow_(std::move(workflow)),
      contexts_(std::move(contexts)),
      filter_(filter),
      needs_(workflow::needs_graph(*workflow_)),
      selected_(select_jobs(*workflow_, job_globs)),
      needed_(needs_.size()),
      outcomes_(needs_.size()) {
    for (std::size_t job = 0; job < needs_.size(); ++job) {
        for (const std::size_t need : needs_[job]) needed_[need] = needed_[need] || selected_[job];
    }
}

void Planner::record(std::size_t job, Conclusion conclusion, expr::Object outputs) {
    const std::string_view result = name_of(is_failure(conclusion) ? Conclusion::failure : conclusion);
    Outcome outcome{conclusion, expr::Object{{"result", result}, {"outputs", std::move(outputs)}}};
    outcome.failed = is_failure(conclusion);
    if (conclusion != Conclusion::success) outcome.unsuccessful = job;
    for (const std::size_t need : needs_[job]) {
        const Outcome& earlier = outcomes_[need];
        outcome.failed = outcome.failed || earlier.failed;
        if (earlier.unsuccessful && (!outcome.unsuccessful || conclusion == Conclusion::skipped)) {
            outcome.unsuccessful = earlier.unsuccessful;
        }
    }
    outcomes_[job] = std::move(outcome);
}

bool Planner::status(std::size_t job, std::string_view function, const expr::Array& arguments) const {
    if (function == "always") return true;
    if (function == "cancelled") return cancelled_;
    std::vector<std::size_t> jobs = arguments.empty() ? needs_[job] : std::vector<std::size_t>();
    for (const expr::Value& argument : arguments) {
        const auto index = workflow_->job_index(argument.to_string());
        if (!index || std::ranges::count(needs_[job], *index) == 0) {
            throw Error("{}() names '{}', which this job does not need", function, argument.to_string());
        }
        jobs.push_back(*index);
    }
    return function == "failure" ? std::ranges::any_of(jobs, [&](std::size_t need) { return outcomes_[need].failed; })
                                 : !cancelled_ && std::ranges::none_of(jobs, [&](std::size_t need) {
                                       return outcomes_[need].unsuccessful.has_value();
                                   });
}

expr::Scope Planner::job_scope(std::size_t job) const {
    expr::Object needs;
    for (const std::size_t need : needs_[job]) needs.set(workflow_->jobs[need].id.text, outcomes_[need].context);
    expr::Scope scope{contexts_, [this, job](std::string_view function, const expr::Array& arguments) {
                          return expr::Value(status(job, function, arguments));
                      }};
    scope.contexts.set("needs", std::move(needs));
    return scope;
}

expr::Scope Planner::cell_scope(std::size_t job, const JobPlan& plan, const Cell& cell) const {
    expr::Scope scope = job_scope(job);
    enter_cell(scope, plan, cell);
    return scope;
}

expr::Scope Planner::final_scope() const {
    expr::Object jobs;
    for (std::size_t job = 0; job < outcomes_.size(); ++job)
        jobs.set(workflow_->jobs[job].id.text, outcomes_[job].context);
    expr::Scope scope{contexts_};
    scope.contexts.set("jobs", std::move(jobs));
    return scope;
}

bool Planner::is_wanted(std::size_t job) const {
    try {
        return workflow_->jobs[job].condition.holds(job_scope(job));
    } catch (const Error&) {
        return false;
    }
}

JobPlan Planner::conclude(std::size_t job, Verdict verdict) const {
    const workflow::Job& source = workflow_->jobs[job];
    return {.cells = {{.key = source.id.text, .name = fixed_name(source), .verdict = std::move(verdict)}}};
}

Verdict Planner::skip_verdict(std::size_t job, const workflow::Condition& condition) const {
    if (cancelled_) return {Conclusion::cancelled, "the run was cancelled"};
    expr::Mentions mentions;
    condition.collect(mentions);
    for (const std::size_t need : needs_[job]) {
        const auto culprit = outcomes_[need].unsuccessful;
        if (!culprit || mentions.has_status_function()) continue;
        return {Conclusion::skipped,
                fmt::format("'{}' {}", workflow_->jobs[*culprit].id.text, past_tense(outcomes_[*culprit].conclusion))};
    }
    return {Conclusion::skipped, fmt::format("its condition is false: {}", abbreviate(trim(condition.source), 200))};
}

JobPlan Planner::plan_as(std::size_t job, const workflow::Job& variant) {
    if (!selected_[job]) return conclude(job, {Conclusion::skipped, "not chosen by --job"});
    try {
        expr::Scope scope = job_scope(job);
        if (!variant.condition.holds(scope)) return conclude(job, skip_verdict(job, variant.condition));
        return expand(job, variant, std::move(scope));
    } catch (const Error& error) {
        return conclude(job, {Conclusion::failure, error.what()});
    }
}

JobPlan Planner::expand(std::size_t job, const workflow::Job& variant, expr::Scope scope) {
    const expr::Value strategy = evaluate_strategy(variant.strategy, scope);
    std::vector<Combination> combinations;
    if (strategy.members().find("matrix") != nullptr) combinations = expand_matrix(strategy["matrix"]);
    if (combinations.empty()) combinations.emplace_back();  // as on GitHub, also when `exclude` leaves nothing

    const Position position = variant.strategy.position;
    const auto total = static_cast<double>(combinations.size());
    const double limit = workflow::number_of(strategy["max-parallel"], position).value_or(0);
    JobPlan plan{workflow::boolean_of(strategy["fail-fast"], position).value_or(true),
                 static_cast<std::size_t>(limit >= 1 ? std::min(limit, 1e9) : total), combinations.size()};

    std::vector<bool> chosen = filter_.choose(combinations);
    if (std::ranges::count(chosen, true) == 0) {
        if (!needed_[job]) return conclude(job, {Conclusion::skipped, "--matrix chooses none of its cells"});
        chosen.flip();  // skipping it would skip the cells that were asked for
    }
    for (Cell& cell : name_cells(variant, combinations)) {
        if (!chosen[cell.index]) continue;
        enter_cell(scope, plan, cell);
        evaluate_cell(variant, scope, cell);
        plan.cells.push_back(std::move(cell));
    }
    return plan;
}

}  // namespace ciorch::plan
