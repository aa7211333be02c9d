#include <algorithm>

#include "ciorch/base/json_codec.hpp"
#include "ciorch/os/platform.hpp"
#include "ciorch/report/export.hpp"

#include "../history/api_client.hpp"
#include "../history/cell_choice.hpp"
#include "../history/history_source.hpp"
#include "../terminal/results_text.hpp"
#include "../terminal/terminal.hpp"

namespace ciorch::cli {
namespace {

std::string format_for(const ExportOptions& options) {
    const StringMap by_extension{{".CSV", "csv"},   {".HTM", "html"},    {".HTML", "html"},
                                 {".JSON", "json"}, {".MD", "markdown"}, {".TXT", "text"}};
    const Strings formats{"csv", "html", "json", "markdown", "text"};
    if (options.format.empty() && options.file.empty()) return "text";
    std::string format = options.format.empty()
                             ? value_of(by_extension, fold_case(Path(options.file).extension().native()))
                             : options.format;
    if (format.empty()) throw Error("the name {} has no known extension; choose a format with --format", options.file);
    if (!contains(formats, format)) throw Error("--format: unknown format '{}'{}", format, suggest(format, formats));
    return format;
}

void choose_table(report::Results& results, const std::string& name, bool needs_one) {
    const Strings names = map_items(results.tables, &report::MergedTable::name);
    if (name.empty() && !needs_one) return;
    if (names.empty()) throw Error("run {} has no table", results.run);
    if (name.empty() && names.size() > 1)
        throw Error("CSV holds one table; choose among {} with --table", list_choices(names));
    if (name.empty()) return;
    if (!contains(names, name)) throw Error("run {} has no table '{}'{}", results.run, name, suggest(name, names));
    std::erase_if(results.tables, [&](const report::MergedTable& table) { return table.name != name; });
    results.tests.clear();
}

void deliver(const ExportOptions& options, std::string_view bytes) {
    if (options.file.empty()) {
        print(bytes);
    } else {
        os::write_file(options.file, bytes);
    }
}

report::Results read_results(const ExportOptions& options) {
    const auto history = open_history(options.server);
    coordinator::ResultsOptions wish{options.all};
    const auto look_up = [&](const std::string& name) {
        const store::RunRecord run = history->look_up(name);
        if (run.status == Status::completed) return run.id;
        // What has not been reported yet would pass for no regression.
        if (!options.against.empty()) throw Error("run {} has not ended, and cannot be compared yet", run.id);
        print_warning(fmt::format("run {} has not ended, so these results are incomplete", run.id));
        return run.id;
    };
    if (!options.against.empty()) wish.against = look_up(options.against);
    return history->results(look_up(options.run), wish);
}

/// Leaves in `results` what it has written.
void write_results(const ExportOptions& options, const std::string& format, report::Results& results) {
    choose_table(results, options.table, format == "csv");
    if (format == "csv") deliver(options, report::to_csv(results.tables.front()));
    if (format == "html") deliver(options, report::to_html(results));
    if (format == "json") deliver(options, json_text(json::encode(results)));
    if (format == "markdown") deliver(options, report::to_markdown(results));
    if (format == "text")
        deliver(options,
                printable(results.title) + "\n" + results_text(results, options.all ? Detail::full : Detail::usual));
}

void write_page(const ExportOptions& options) {
    const auto history = open_history(options.server);
    RunState state = history->read(options.run);
    std::erase_if(state.cells, [](const store::CellRecord& cell) { return !cell.reports || !cell.reports->has_page; });
    if (state.cells.empty()) throw Error("run {} has no HTML report", state.run.id);
    const auto found = choose_cells(state.cells, options.page);
    if (found.size() != 1)
        throw Error("--page: '{}' is not one cell with an HTML report; choose among {}", options.page,
                    list_choices(map_items(found.empty() ? state.cells : found, &store::CellRecord::cell)));
    deliver(options, history->page(state.run.id, found.front()));
}

bool has_regression(const report::Results& results) {
    const auto has_worse_row = [](const report::MergedTable& table) {
        return std::ranges::count(table.rows, report::Change::worse, &report::MergedRow::change) > 0;
    };
    const auto has_new_failure = [](const report::TestGrid& grid) {
        return std::ranges::any_of(grid.tests, [](const report::TestRow& test) {
            return test.outcomes.contains('N') || test.outcomes.contains('F');
        });
    };
    return results.newly_failed_cells > 0 || std::ranges::any_of(results.tables, has_worse_row) ||
           std::ranges::any_of(results.tests, has_new_failure);
}

}  // namespace

void export_results(const ExportOptions& options) {
    if (options.page.empty()) {
        const std::string format = format_for(options);
        report::Results results = read_results(options);
        write_results(options, format, results);
    } else {
        write_page(options);
    }
}

int compare(const ExportOptions& options) {
    if (options.against.empty()) throw Error("OLD is empty; give the id of a run");
    const std::string format = format_for(options);
    report::Results results = read_results(options);
    const bool is_worse = has_regression(results);
    write_results(options, format, results);
    if (is_worse && !has_regression(results))
        print_warning("the regression is not in this table; compare without --table to see it");
    if (!is_worse && results.is_incomplete)
        throw Error("a report could not be read, so the comparison is incomplete; see the notes");
    return is_worse ? exit_code::failure : exit_code::success;
}

void accept_baseline(const ControlOptions& options) {
    store::RunRecord run = open_history(options.server)->look_up(options.run);
    if (is_history_here(options.server)) {
        coordinator::accept_baseline(*store::open_run_store(store::Home::locate()), run, os::user_name());
    } else {
        ApiClient(options.server).call("POST", fmt::format("/runs/{}/accept", run.id));
    }
    print(fmt::format("Run {} is now the baseline for what is compared with {} on {}.\n", run.id, printable(run.path),
                      printable(run.ref)));
}

}  // namespace ciorch::cli
