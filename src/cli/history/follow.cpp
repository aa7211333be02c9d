#include "follow.hpp"

#include <algorithm>

#include "../running/waiting.hpp"
#include "../terminal/terminal.hpp"
#include "../terminal/watcher.hpp"
#include "api_client.hpp"
#include "history_source.hpp"

namespace ciorch::cli {
namespace {

using namespace std::chrono_literals;

class FollowedRun {
public:
    explicit FollowedRun(std::string id) : id_(std::move(id)) {}

    const std::string& id() const { return id_; }
    bool has_ended() const { return has_ended_; }

    /// May be called again after it has failed.
    void catch_up(HistorySource& history, Watcher& watcher) {
        // What a cell waits for changes without its record, so all are read now and then.
        const bool reads_all = os::monotonic_now() >= next_full_read_;
        RunState state = history.read(id_, reads_all ? -1 : revision_);
        for (store::CellRecord& cell : state.cells) {
            if (reads_all && cell.reason.starts_with("waits for") && !cell.reason.contains("free") &&
                cell.queued_at != 0)
                watcher.warn(printable(cell.name + " " + cell.reason));
            show_cell(history, watcher, state.run, std::move(cell));
        }
        if (reads_all && state.run.reason.starts_with("waits for"))
            watcher.warn(fmt::format("run {} {}", id_, printable(state.run.reason)));
        if (reads_all) next_full_read_ = os::monotonic_now() + 5s;
        revision_ = state.run.revision;
        if (state.run.status != Status::completed) return;
        watcher.run_finished(state.run, cells_, state.run.reason.starts_with("--matrix") ? state.run.reason : "");
        has_ended_ = true;
    }

private:
    void show_cell(HistorySource& history, Watcher& watcher, const store::RunRecord& run, store::CellRecord fresh) {
        const std::size_t serial = fresh.serial;
        if (serial > cells_.size()) throw Error("the server has left out a job of run {}", id_);
        if (serial == cells_.size()) {
            cells_.push_back({.name = fresh.name});
            offsets_.push_back(0);
        }
        store::CellRecord& cell = cells_[serial];
        if (cell.status == Status::completed) return;
        if (!fresh.is_kept && fresh.log_size > offsets_[serial])
            history.read_log(run.id, serial, offsets_[serial],
                             [&](std::string_view text) { watcher.cell_wrote(run, cell, text); });
        cell = std::move(fresh);
        watcher.cell_changed(run, cell);
    }

    std::string id_;
    std::int64_t revision_ = -1;
    Duration next_full_read_ = os::monotonic_now() + 1s;
    coordinator::Cells cells_;
    std::vector<std::uint64_t> offsets_;
    bool has_ended_ = false;
};

}  // namespace

void refuse_local_options(const Execution& execution) {
    if (execution.has_local_options)
        throw Error(
            "options for this machine, such as --parallel and --max-log, do not apply to a server's run; it and its "
            "agents have their own");
}

void announce_run(const ServerOptions& server, const std::string& id, const std::string& url) {
    // With no public-url, a server knows only the address that it listens on, and the user has reached it by this one.
    const bool is_own_address =
        url.contains("//0.0.0.0:") || url.contains("//[::]:") || url.contains("//127.0.0.1:") || url.empty();
    const std::string link = is_own_address && server.url.starts_with("http")
                                 ? fmt::format("{}/runs/{}", without_trailing_slashes(server.url), id)
                                 : printable(url);
    print_error(fmt::format("Started run {}{}{}\n", id, link.empty() ? "" : ": ", link));
}

int follow_runs(const ServerOptions& server, const Strings& ids, const Execution& execution) {
    os::EventLoop loop;
    const auto history = served_history(server);
    Watcher watcher(loop, execution, ids.size(), [&](const store::RunRecord& run, const coordinator::Cells& /*cells*/) {
        return history->results(run.id, {});
    });
    std::deque<FollowedRun> runs(ids.begin(), ids.end());
    const auto interrupts = loop.on_interrupt([&] {
        const Json request{{"force", watcher.interrupt()}};
        for (const FollowedRun& run : runs) {
            try {
                if (!run.has_ended()) ApiClient(server).call("POST", fmt::format("/runs/{}/cancel", run.id()), request);
            } catch (const net::Unreachable& error) {
                throw Error("run {} is not cancelled: {}", run.id(), error.what());
            } catch (const Error& error) {
                watcher.warn(error.what());
            }
        }
    });
    while (true) {
        Duration pause = 100ms;
        try {
            for (FollowedRun& run : runs) {
                if (!run.has_ended()) run.catch_up(*history, watcher);
            }
        } catch (const net::Unreachable& error) {
            watcher.warn(fmt::format("{}; trying again", error.what()));
            pause = 1s;
        }
        if (std::ranges::all_of(runs, &FollowedRun::has_ended)) return watcher.conclude();
        run_for(loop, pause);
    }
}

}  // namespace ciorch::cli
