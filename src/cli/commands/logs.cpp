#include <map>
#include <thread>

#include "ciorch/net/client.hpp"

#include "../history/cell_choice.hpp"
#include "../history/history_source.hpp"
#include "../terminal/log_printer.hpp"
#include "../terminal/terminal.hpp"

namespace ciorch::cli {
namespace {

constexpr Duration follow_interval{200};

std::string prefix_of(const store::CellRecord& cell, const std::string& job) {
    return cell.cell == job ? "" : paint(Colour::dim, "[" + printable(cell.name) + "]") + " ";
}

}  // namespace

void logs(const HistoryOptions& options) {
    const auto history = open_history(options.server);
    RunState state = history->read(options.run);
    LogPrinter printer;
    std::map<std::size_t, std::uint64_t> offsets;
    for (bool is_first = true, has_warned = false; printer.has_reader(); is_first = false) {
        try {
            if (!is_first) state = history->read(std::to_string(state.run.id));
            const bool is_last_look = !options.follow || state.run.status == Status::completed;
            const auto cells = choose_cells(state.cells, options.job);
            if (cells.empty() && is_last_look && !options.job.empty()) refuse_job(state.cells, options.job);
            for (const store::CellRecord& cell : cells) {
                const auto [offset, is_new] = offsets.try_emplace(cell.serial);
                // A local run records the size only now and then.
                if (!is_new && state.run.provenance.is_served() && offset->second >= cell.log_size) continue;
                const std::string prefix = prefix_of(cell, options.job);
                const void* writer = &offset->second;
                history->read_log(state.run.id, cell.serial, offset->second,
                                  [&](std::string_view text) { printer.write(writer, prefix, text); });
            }
            if (is_last_look) break;
        } catch (const net::Unreachable& error) {
            if (!options.follow) throw;
            if (!std::exchange(has_warned, true)) print_warning(fmt::format("{}; trying again", error.what()));
        }
        std::this_thread::sleep_for(follow_interval);
    }
    printer.finish();
}

}  // namespace ciorch::cli
