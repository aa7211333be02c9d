#include <algorithm>

#include "ciorch/store/artifacts.hpp"
#include "ciorch/store/logs.hpp"

#include "records.hpp"
#include "referee.hpp"

namespace ciorch::simulation {
namespace {

using Executions = std::vector<const Execution*>;

void check_result(const store::CellRecord& cell, const JobBlueprint& job, const Executions& executions) {
    const bool is_green = cell.conclusion == Conclusion::success;
    require(!is_green || (!executions.empty() && executions.back()->conclusion == Conclusion::success),
            "{} is green, and its last attempt was not", cell.cell);
    require(cell.conclusion != Conclusion::skipped || executions.empty(), "{} has run, and is skipped", cell.cell);
    require(!cell.reason.starts_with("waited") || job.label == impossible_label, "{} hung: {}", cell.cell, cell.reason);
    std::size_t failures = 0;
    std::size_t acknowledged_failures = 0;
    for (const Execution* each : executions) {
        const bool has_failed = each->conclusion == Conclusion::failure;
        failures += has_failed ? 1 : 0;
        acknowledged_failures += has_failed && each->is_acknowledged ? 1 : 0;
        if (each->is_acknowledged && each->conclusion == Conclusion::success)
            require(is_green && each == executions.back(), "the success of {} is lost", cell.cell);
    }
    const std::size_t retries = cell.failed_attempts();
    require(retries <= std::min(failures, job.retry), "{} has {} retries", cell.cell, retries);
    require(acknowledged_failures <= retries + (cell.conclusion == Conclusion::failure ? 1 : 0),
            "a failure of {} is lost", cell.cell);
}

void check_log(const store::Log& stored, const store::CellRecord& cell, const Executions& executions) {
    std::string log;
    stored.read(0, [&](std::string_view piece) { log += piece; });
    Strings lines = nonblank_lines(log);
    std::erase_if(lines, [](const std::string& line) { return line.starts_with("##[") && line.ends_with("here"); });
    auto line = lines.begin();
    for (const Execution* each : executions) {
        std::size_t count = 0;
        for (; line != lines.end() && *line == fmt::format("{} {}", each->job, count); ++line) ++count;
        const bool is_whole = each == executions.back() && cell.conclusion == Conclusion::success;
        require(count >= (is_whole ? each->lines : each->acknowledged_lines), "the log of {} lacks line {} of {}:\n{}",
                cell.cell, count, each->job, log);
    }
    require(line == lines.end(), "the log of {} has a line too many:\n{}", cell.cell, log);
}

void check_artifacts(const std::vector<protocol::Artifact>& artifacts, const store::CellRecord& cell,
                     const Executions& executions) {
    if (cell.conclusion != Conclusion::success) return;
    const auto count = std::ranges::count_if(
        artifacts, [&](const auto& each) { return each.cell == cell.cell && !each.is_superseded; });
    require(count == (executions.back()->has_uploaded ? 1 : 0), "{} has {} artifacts", cell.cell, count);
}

bool waits_for_failure(const Blueprint& blueprint) {
    return std::ranges::any_of(blueprint.jobs, [](const JobBlueprint& job) {
        return job.condition == "failure()" || (job.callee && waits_for_failure(*job.callee));
    });
}

void check_verdict(const RunHistory& history, const store::RunRecord& run) {
    const bool is_green = run.conclusion == Conclusion::success || run.conclusion == Conclusion::skipped;
    std::size_t count = 0;
    for (const JobBlueprint& job : history.blueprint->jobs) {
        for (const Level& cell : ended_cells(history, {history.blueprint, &job})) {
            ++count;
            const Conclusion conclusion = *history.cells.at(cell.key()).conclusion;
            const bool is_fine = counts_as_success(*cell.job, conclusion) ||
                                 (conclusion == Conclusion::skipped && waits_for_failure(*history.blueprint));
            require(is_fine || !is_green, "the run is green, and {} ended as {}", cell.key(), name_of(conclusion));
        }
    }
    require(count == history.cells.size(), "it has {} cells in place of {}", history.cells.size(), count);
    require(history.cancellations.empty() || !is_green, "it is green, and was cancelled");
    require(!run.reason.contains("restart"), "{}", run.reason);
    for (const store::JobOutline& job : run.jobs) require(job.conclusion.has_value(), "{} has no result", job.id);
}

void check_run(const Ledger& ledger, store::RunStore& store, store::RunId id) {
    const RunHistory& history = ledger.runs.at(id);
    const store::RunRecord run = store.find_run(id).value();
    require(run.status == Status::completed, "it hangs");
    const auto cells = store.cells(id);
    const auto artifacts = store.artifacts(id).list();
    require(cells.size() == history.cells.size(), "the store has a cell twice, or not at all");
    for (const store::CellRecord& cell : cells) {
        require(cell.conclusion && cell.conclusion == history.cells.at(cell.cell).conclusion,
                "the store has not the result of {} that was told", cell.cell);
        const Executions executions = ledger.executions_of(id, cell.cell);
        check_result(cell, *levels_of(*history.blueprint, cell.cell).back().job, executions);
        check_log(store.log(id, cell.serial), cell, executions);
        check_artifacts(artifacts, cell, executions);
    }
    check_verdict(history, run);
}

}  // namespace

void judge_end(const Ledger& ledger, store::RunStore& store) {
    for (const auto& [id, history] : ledger.runs) {
        try {
            check_run(ledger, store, id);
        } catch (const Violation& violation) {
            throw Violation(fmt::format("run {}: {}", id, violation.what()));
        }
    }
    for (const auto& [job, execution] : ledger.executions)
        require(!execution.has_begun || execution.conclusion, "job {} is left running", job);
}

}  // namespace ciorch::simulation
