#include "engine.hpp"

#include <algorithm>
#include <cstdlib>

#include "ciorch/agent/local_agent.hpp"
#include "ciorch/coordinator/cancel_request.hpp"
#include "ciorch/coordinator/local_supplies.hpp"
#include "ciorch/environment/failed_cells.hpp"
#include "ciorch/os/system.hpp"

#include "../machine/machine.hpp"
#include "../terminal/terminal.hpp"
#include "../terminal/watcher.hpp"
#include "pool_run.hpp"
#include "waiting.hpp"

namespace ciorch::cli {
namespace {

/// Null when the jobs go to a pool, whose paths are those of its nodes. `machine` learns what the user has answered.
std::unique_ptr<agent::Launcher> start_launcher(const store::Home& home, const Execution& execution,
                                                coordinator::MachineOptions& machine, std::uint64_t failed_space) {
    if (!machine.pool.empty()) return nullptr;
    check_machine_options(machine);
    hide_files(execution.secret_files, machine.environments);
    const environment::HostSettings host = prepare_host(home, machine.environments);
    machine.environments.isolation = host.options.isolation;
    return std::make_unique<agent::Launcher>(host, coordinator::local_supplies(home), failed_space);
}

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

}  // namespace

Engine::Engine(const store::Home& home, const Execution& execution, const settings::Values& values)
    : execution_(execution),
      machine_(values.machine),
      launcher_(start_launcher(home, execution, machine_, values.failed_space)),
      store_(home) {}

int Engine::run(std::vector<coordinator::Launch> launches, const std::function<void()>& on_recorded) {
    std::optional<UnblockedOutput> output(std::in_place, store_.home().cache);
    os::EventLoop loop;
    bool pool_lacks_sandbox = false;
    Watcher watcher(
        loop, execution_, launches.size(), [&](const store::RunRecord& run, const coordinator::Cells& cells) {
            pool_lacks_sandbox = pool_lacks_sandbox || std::ranges::any_of(cells, has_found_no_sandbox);
            try {
                auto results = coordinator::results_of(store_, run, std::vector(cells.begin(), cells.end()));
                append(results.notes, shell_hint(store_.home(), run, cells));
                return results;
            } catch (const Error& error) {
                return report::Results{.notes = {fmt::format("The results cannot be read: {}", error.what())}};
            }
        });
    std::optional<agent::LocalAgent> agent;
    const auto coordinator = coordinator::make_coordinator(store_, loop, watcher);
    std::optional<PoolRun> pool;
    if (launcher_) {
        coordinator->attach({}, describe_machine(machine_, std::ranges::any_of(launches, may_ask_for_numa)),
                            agent.emplace(*launcher_, loop), {});
        coordinator->close({}, {});
    } else {
        pool.emplace(machine_, execution_.secret_files, launches, store_, loop, *coordinator, watcher);
    }

    std::optional<Duration> stopped_at;
    const auto interrupts = loop.on_interrupt([&] {
        const bool at_once = watcher.interrupt();
        if (at_once && !stopped_at) stopped_at = os::monotonic_now();
        coordinator->cancel_all(at_once, "interrupted");
    });
    std::vector<store::RunId> runs;
    for (coordinator::Launch& launch : launches) {
        launch.request.machine = machine_;
        launch.request.has_resolved_settings = true;
        runs.push_back(coordinator->submit(std::move(launch)));
    }
    on_recorded();
    const auto have_ended = [&] { return coordinator->run_count() == 0; };
    while (!have_ended()) {
        run_for(loop, look_interval, have_ended);
        for (const store::RunId id : runs) {
            if (const auto request = coordinator::take_cancel_request(store_.home(), id))
                coordinator->cancel(id, request->at_once, request->reason);
            if (pool) pool->tell_waits(id);
        }
    }
    if (!pool) return watcher.conclude();

    const Duration ended_at = os::monotonic_now();
    const auto is_over = [&] {
        const Duration now = os::monotonic_now();
        if (now - ended_at > std::chrono::seconds(5))
            watcher.warn(fmt::format("waiting for the pool '{}' to remove the run's jobs", machine_.pool));
        return pool->remains().empty() || now - stopped_at.value_or(now) > std::chrono::seconds(3);
    };
    poll_for(loop, std::chrono::minutes(1), look_interval, is_over);
    const Strings remains = pool->remains();
    if (!remains.empty())
        watcher.warn(fmt::format("the pool '{}' may still have {}", machine_.pool, list_choices(remains)));
    int code = watcher.conclude();
    if (pool_lacks_sandbox) {
        print_error(fmt::format("ciorch: error: {} in the pool '{}', so its jobs run only with --isolation host\n",
                                no_sandbox, machine_.pool));
        code = exit_code::misuse;
    }
    if (remains.empty()) return code;
    output.reset();
    std::_Exit(code);  // the pool's thread may be waiting for its engine
}

}  // namespace ciorch::cli
