#include "local_run.hpp"

#include <algorithm>
#include <cstdlib>

#include "ciorch/agent/local_agent.hpp"
#include "ciorch/coordinator/run_notes.hpp"
#include "ciorch/environment/failed_cells.hpp"
#include "ciorch/os/platform.hpp"

#include "../machine/machine.hpp"
#include "../terminal/terminal.hpp"
#include "../terminal/watcher.hpp"
#include "pool_run.hpp"
#include "waiting.hpp"

namespace ciorch::cli {
namespace {

bool may_ask_for_numa(const coordinator::Launch& launch) {
    return std::ranges::any_of(launch.workflows->workflows(), [](const auto& named) {
        return std::ranges::any_of(named.second->jobs, [](const workflow::Job& job) { return job.resources.is_set(); });
    });
}

bool has_found_no_sandbox(const store::CellRecord& cell) {
    return cell.started_at == 0 && cell.reason.starts_with("the pool") && cell.reason.contains(no_sandbox);
}

constexpr Duration look_interval{250};

/// For the first cell that is kept, if any is.
Strings shell_hint(const store::Home& home, const store::RunRecord& run, const coordinator::Cells& cells) {
    const environment::Folders folders = folders_of(home);
    for (const store::CellRecord& cell : cells) {
        if (cell.conclusion == Conclusion::failure &&
            environment::FailedCell::has_files(folders, std::to_string(run.id), cell.cell))
            return {fmt::format("For a shell in a failed cell: ciorch shell {} {}", run.id, shell_quoted(cell.cell))};
    }
    return {};
}

report::Results results_to_show(store::RunStore& store, const store::RunRecord& run, const coordinator::Cells& cells) {
    try {
        auto results = coordinator::results_of(store, run, std::vector(cells.begin(), cells.end()));
        append(results.notes, shell_hint(store.home(), run, cells));
        return results;
    } catch (const Error& error) {
        return {.notes = {fmt::format("The results cannot be read: {}", error.what())}};
    }
}

}  // namespace

std::optional<environment::HostSettings> settle_machine(const store::Home& home, const Strings& secret_files,
                                                        settings::MachineOptions& machine) {
    if (!machine.pool.empty()) {
        os::require_linux("--pool");
        return std::nullopt;
    }
    check_machine_options(machine);
    hide_files(secret_files, machine.environments);
    environment::HostSettings host = prepare_host(home, machine.environments);
    machine.environments.isolation = host.options.isolation;
    return host;
}

LocalRun::LocalRun(const store::Home& home, const Execution& execution, const settings::Values& values,
                   const std::optional<environment::HostSettings>& host)
    : execution_(execution),
      values_(values),
      launcher_(host ? std::make_unique<agent::Launcher>(*host, agent::StorageAddress{home.state, home.cache},
                                                         values.failed_space)
                     : nullptr),
      store_(store::open_run_store(home)) {}

bool LocalRun::wind_down(const coordinator::RunControl& runs) const {
    if (launcher_ && !runs.has_work()) launcher_->close();
    return runs.run_count() == 0;
}

int LocalRun::run(std::vector<coordinator::Launch> launches, const std::function<void()>& on_recorded) {
    std::optional<UnblockedOutput> output(std::in_place, store_->home().cache);
    os::EventLoop loop;
    bool pool_lacks_sandbox = false;
    Watcher watcher(loop, execution_, launches.size(),
                    [&](const store::RunRecord& run, const coordinator::Cells& cells) {
                        pool_lacks_sandbox = pool_lacks_sandbox || std::ranges::any_of(cells, has_found_no_sandbox);
                        return results_to_show(*store_, run, cells);
                    });
    std::optional<agent::LocalAgent> agent;
    const auto coordinator = coordinator::make_coordinator({*store_, loop, loop, watcher});
    std::optional<PoolRun> pool;
    if (launcher_) {
        coordinator->agents().attach({},
                                     describe_machine(values_.machine, std::ranges::any_of(launches, may_ask_for_numa)),
                                     agent.emplace(*launcher_, loop), {});
        coordinator->agents().set_closed({}, {});
    } else {
        if (!launches.at(0).request.grant.substitutes.empty())
            throw Error("--action does not apply to a pool, whose agents do not have the folder");
        pool.emplace(values_, execution_.secret_files, *store_, loop, *coordinator, watcher);
    }

    std::optional<Duration> stopped_at;
    const auto interrupts = loop.on_interrupt([&] {
        const bool at_once = watcher.interrupt();
        if (at_once && !stopped_at) stopped_at = os::monotonic_now();
        coordinator->runs().cancel_all(at_once, "interrupted");
    });
    std::vector<store::RunId> runs;
    for (coordinator::Launch& launch : launches) {
        coordinator::OpenedRun run = coordinator::open_run(*store_, std::move(launch));
        runs.push_back(run.record.id);
        coordinator->runs().submit(std::move(run));
    }
    on_recorded();
    const auto have_ended = [&] { return wind_down(coordinator->runs()); };
    while (!have_ended()) {
        run_for(loop, look_interval, have_ended);
        for (const store::RunId id : runs) {
            if (const auto request = coordinator::RunNotes(store_->blobs(), id).take_cancel_request())
                coordinator->runs().cancel(id, request->at_once, request->reason);
            if (pool) pool->warn_of_waits(id);
        }
    }
    if (!pool) return watcher.conclude();

    const Duration ended_at = os::monotonic_now();
    const auto is_over = [&] {
        const Duration now = os::monotonic_now();
        if (now - ended_at > std::chrono::seconds(5))
            watcher.warn(fmt::format("waiting for the pool '{}' to remove the run's jobs", values_.machine.pool));
        return pool->remains().empty() || now - stopped_at.value_or(now) > std::chrono::seconds(3);
    };
    poll_for(loop, std::chrono::minutes(1), look_interval, is_over);
    const Strings remains = pool->remains();
    if (!remains.empty())
        watcher.warn(fmt::format("the pool '{}' may still have {}", values_.machine.pool, list_choices(remains)));
    int code = watcher.conclude();
    if (pool_lacks_sandbox) {
        print_error(fmt::format("ciorch: error: {} in the pool '{}', so its jobs run only with --isolation host\n",
                                no_sandbox, values_.machine.pool));
        code = exit_code::misuse;
    }
    if (remains.empty()) return code;
    output.reset();
    std::_Exit(code);  // the pool's thread may be waiting for its backend
}

}  // namespace ciorch::cli
