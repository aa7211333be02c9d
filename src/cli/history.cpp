#include "history.hpp"

#include <limits>

#include "commands.hpp"
#include "run_json.hpp"
#include "summary.hpp"

namespace ciorch::cli {

store::RunRecord find_run(store::Store& store, const std::string& name) {
    const auto id = parse_count(name);
    if (!id && name != "last") throw Error("'{}' is neither the id of a run nor 'last'", name);
    auto run = id ? store.find_run(static_cast<store::RunId>(*id)) : store.last_run(std::filesystem::current_path());
    if (!run)
        throw id ? Error("there is no run {}; 'ciorch runs' lists them", name) : Error("there has been no run yet");
    return std::move(*run);
}

int runs(const HistoryOptions& options) {
    constexpr std::size_t one_screen = 20;
    store::Store store(store::Home::locate());
    expr::Array list;
    std::vector<TableRow> rows{{{"RESULT", "RUN", "WORKFLOW", "EVENT", "STARTED", "TIME", "DIRECTORY"}}};
    for (const store::RunRecord& run :
         store.runs(options.limit.value_or(options.json ? std::numeric_limits<std::size_t>::max() : one_screen))) {
        list.emplace_back(run_to_json(run));
        const std::string started = format_timestamp(run.started_at);
        rows.push_back({{state_of(run), std::to_string(run.id), run.workflow, run.event,
                         started.substr(0, started.find('.')) + "Z", time_taken(run), run.directory},
                        colour_of(run.conclusion)});
    }
    print(options.json ? json_text(list) : format_table(rows));
    return exit_code::success;
}

int show(const HistoryOptions& options) {
    store::Store store(store::Home::locate());
    const store::RunRecord run = find_run(store, options.run);
    std::vector<store::CellRecord> stored = store.cells(run.id);
    const coordinator::Cells cells(std::make_move_iterator(stored.begin()), std::make_move_iterator(stored.end()));
    if (options.json) {
        print(json_text(run_to_json(run, cells)));
        return exit_code::success;
    }
    std::vector<TableRow> facts{
        {{"file", (Path(run.directory) / run.path).string()}},
        {{"event", fmt::format("{} on {} at {}", run.event, run.ref, run.sha)}},
        {{"started", fmt::format("{}, attempt {}", format_timestamp(run.started_at), run.attempt)}}};
    for (const auto& [name, commit] : run.actions) facts.push_back({{"uses", fmt::format("{} at {}", name, commit)}});
    print(format_table(facts) + "\n" + summarise(run, cells));
    return exit_code::success;
}

}  // namespace ciorch::cli
