#include "ciorch/store/logs.hpp"

#include <algorithm>
#include <map>
#include <thread>

#include "ciorch/base/glob.hpp"

#include "commands.hpp"
#include "history.hpp"
#include "log_printer.hpp"
#include "terminal.hpp"

namespace ciorch::cli {
namespace {

constexpr Duration follow_interval{200};

std::vector<store::CellRecord> choose_cells(std::vector<store::CellRecord> cells, const std::string& job) {
    const bool is_key = std::ranges::count(cells, job, &store::CellRecord::cell) > 0;
    std::erase_if(cells, [&](const store::CellRecord& cell) {
        if (job.empty() || cell.cell == job) return false;
        return is_key || !(matches_wildcard(job, cell.id) || matches_wildcard(job, cell.cell) ||
                           cell.id.starts_with(job + "/") || cell.name == job);
    });
    return cells;
}

[[noreturn]] void refuse_job(const std::vector<store::CellRecord>& cells, const std::string& job) {
    Strings keys;
    for (const store::CellRecord& cell : cells) keys.push_back(cell.cell);
    throw Error("the run has no job or cell '{}'{}", job, suggest(job, keys));
}

}  // namespace

int logs(const HistoryOptions& options) {
    store::Store store(store::Home::locate());
    store::RunRecord run = find_run(store, options.run);
    LogPrinter printer;
    std::map<std::size_t, store::LogReader> readers;
    while (true) {
        const bool is_last_look = !options.follow || run.status == Status::completed;
        const auto cells = choose_cells(store.cells(run.id), options.job);
        if (cells.empty() && is_last_look && !options.job.empty()) refuse_job(store.cells(run.id), options.job);
        for (const store::CellRecord& cell : cells) {
            store::LogReader& reader =
                readers.try_emplace(cell.serial, store.home().run(run.id), cell.serial).first->second;
            const std::string prefix =
                cell.cell == options.job ? "" : paint(Colour::dim, "[" + printable(cell.name) + "]") + " ";
            reader.read([&](std::string_view text) { printer.write(&reader, prefix, text); });
        }
        if (is_last_look || !printer.has_reader()) break;
        std::this_thread::sleep_for(follow_interval);
        run = find_run(store, std::to_string(run.id));
    }
    printer.finish();
    return exit_code::success;
}

}  // namespace ciorch::cli
