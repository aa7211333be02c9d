#include "assessment.hpp"

#include "ciorch/base/json_codec.hpp"

#include "../terminal/terminal.hpp"

namespace ciorch::cli {
namespace {

using Outlooks = std::map<Outlook, std::size_t>;

std::string outlooks_text(const Outlooks& counts) {
    Strings parts;
    for (const auto& [outlook, count] : counts)
        parts.push_back(fmt::format("{} {}", count, replace_all(name_of(outlook), "_", " ")));
    return join(parts, ", ");
}

Colour colour_for(const Outlooks& counts) {
    if (counts.contains(Outlook::will_not_run)) return Colour::red;
    if (counts.contains(Outlook::may_fail)) return Colour::yellow;
    return counts.contains(Outlook::will_run) ? Colour::green : Colour::dim;
}

std::string job_text(const CheckedJob& job, Outlooks& totals) {
    Outlooks counts;
    std::map<Obstacle, std::size_t> obstacles;
    for (const CheckedCell& each : job.cells) {
        ++counts[each.outlook];
        ++totals[each.outlook];
        for (const Obstacle& obstacle : each.obstacles) ++obstacles[obstacle];
    }
    std::string text = fmt::format("  {}: {}", printable(job.id), paint(colour_for(counts), outlooks_text(counts)));
    if (const CheckedCell& first = job.cells.front(); first.outlook == Outlook::skipped && first.cell.verdict)
        text += fmt::format(" ({})", printable(first.cell.verdict->reason));
    std::vector<TableRow> rows;
    for (const bool is_certain : {true, false}) {
        for (const auto& [obstacle, count] : obstacles) {
            if (obstacle.is_certain != is_certain) continue;
            const std::string share = count == job.cells.size() ? "" : fmt::format(" ({})", count_of(count, "cell"));
            rows.push_back({{obstacle.kind, obstacle.message + share}, is_certain ? Colour::red : Colour::yellow});
        }
    }
    return text + "\n" + format_table(rows, "    ");
}

}  // namespace

std::string assessment_text(const std::vector<CheckedWorkflow>& workflows) {
    std::string text;
    Outlooks totals;
    std::size_t broken = 0;
    for (const CheckedWorkflow& each : workflows) {
        text += paint(Colour::bold, printable(each.path)) + (each.event.empty() ? "" : " on " + each.event) + "\n";
        if (!each.problem.empty()) ++broken;
        for (const std::string& line : nonblank_lines(each.problem))
            text += fmt::format("  {}\n", paint(Colour::red, printable(line)));
        for (const CheckedJob& job : each.jobs) text += job_text(job, totals);
        text += "\n";
    }
    return text + fmt::format("Cells: {}.{}\n", totals.empty() ? "none" : outlooks_text(totals),
                              broken == 0 ? "" : fmt::format(" {} cannot be planned.", count_of(broken, "workflow")));
}

Json assessment_json(const std::vector<CheckedWorkflow>& workflows) {
    Json files = Json::array();
    Json cells = Json::array();
    bool is_ready = true;
    for (const CheckedWorkflow& each : workflows) {
        is_ready = is_ready && each.problem.empty();
        files.push_back({{"path", each.path},
                         {"event", each.event.empty() ? Json() : Json(each.event)},
                         {"problem", each.problem.empty() ? Json() : Json(each.problem)}});
        for (const CheckedJob& job : each.jobs) {
            for (const CheckedCell& cell : job.cells) {
                is_ready = is_ready && cell.outlook != Outlook::will_not_run;
                cells.push_back({{"workflow", each.path},
                                 {"id", job.id},
                                 {"cell", cell.cell.key},
                                 {"runs_on", json::encode(cell.cell.runs_on)},
                                 {"outlook", json::encode(cell.outlook)},
                                 {"obstacles", json::encode(cell.obstacles)}});
            }
        }
    }
    return {{"ready", is_ready}, {"workflows", std::move(files)}, {"jobs", std::move(cells)}};
}

}  // namespace ciorch::cli
