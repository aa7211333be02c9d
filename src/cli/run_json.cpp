#include "run_json.hpp"

#include "ciorch/expr/codec.hpp"
#include "ciorch/expr/json.hpp"

namespace ciorch::cli {
namespace {

using expr::encode;
using expr::Object;
using expr::Value;

Value text_or_null(const std::string& text) {
    return text.empty() ? Value() : text;
}

Object cell_to_json(const store::CellRecord& cell) {
    expr::Array steps;
    for (const protocol::StepReport& step : cell.steps) {
        steps.emplace_back(Object{{"id", text_or_null(step.id)},
                                  {"name", step.name},
                                  {"outcome", encode(step.outcome)},
                                  {"conclusion", encode(step.conclusion)},
                                  {"started_at", time_to_json(step.started_at)},
                                  {"finished_at", time_to_json(step.finished_at)},
                                  {"summary", text_or_null(step.summary)}});
    }
    expr::Array environments;
    for (const auto& [key, packages] : cell.environments)
        environments.emplace_back(Object{{"packages", encode(nonblank_lines(packages))}});
    return {{"id", cell.id},
            {"cell", cell.cell},
            {"name", cell.name},
            {"matrix", cell.matrix.members()},
            {"platform", text_or_null(cell.platform)},
            {"status", encode(cell.status)},
            {"conclusion", encode(cell.conclusion)},
            {"reason", text_or_null(cell.reason)},
            {"attempt", cell.attempt},
            {"continue_on_error", cell.continue_on_error},
            {"started_at", time_to_json(cell.started_at)},
            {"finished_at", time_to_json(cell.finished_at)},
            {"steps", std::move(steps)},
            {"outputs", Object(cell.outputs)},
            {"environments", std::move(environments)},
            {"annotations", encode(cell.annotations)}};
}

}  // namespace

Value time_to_json(Timestamp time) {
    return time == 0 ? Value() : format_timestamp(time);
}

std::string json_text(const Value& value) {
    return expr::to_json(value, expr::JsonStyle::indented) + "\n";
}

Object run_to_json(const store::RunRecord& run) {
    Object actions = Object::case_sensitive();
    for (const auto& [name, commit] : run.actions) actions.set(name, commit);
    return {{"id", run.id},
            {"status", encode(run.status)},
            {"conclusion", encode(run.conclusion)},
            {"reason", text_or_null(run.reason)},
            {"workflow", run.workflow},
            {"title", text_or_null(run.title)},
            {"path", run.path},
            {"directory", run.directory},
            {"event", run.event},
            {"ref", run.ref},
            {"sha", run.sha},
            {"number", run.number},
            {"attempt", run.attempt},
            {"started_at", time_to_json(run.started_at)},
            {"finished_at", time_to_json(run.finished_at)},
            {"actions", std::move(actions)}};
}

Object run_to_json(const store::RunRecord& run, const coordinator::Cells& cells) {
    expr::Array jobs;
    jobs.reserve(cells.size());
    for (const store::CellRecord& cell : cells) jobs.emplace_back(cell_to_json(cell));
    Object whole = run_to_json(run);
    whole.set("jobs", std::move(jobs));
    return whole;
}

}  // namespace ciorch::cli
