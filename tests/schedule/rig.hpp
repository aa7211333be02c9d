#pragma once

#include <map>

#include "ciorch/base/overloaded.hpp"
#include "ciorch/schedule/scheduler.hpp"

namespace ciorch::test {

using namespace ciorch::schedule;
using namespace std::chrono_literals;

inline Machine agent(std::uint64_t slots, std::size_t gpus = 0, Strings labels = {"linux"}) {
    Machine machine{.architecture = "X64", .slots = slots, .cpus = 8, .memory = 1U << 30U, .labels = std::move(labels)};
    for (std::size_t gpu = 0; gpu < gpus; ++gpu) machine.gpus.push_back({std::to_string(gpu)});
    return machine;
}

inline CellRequest asking(std::string name, Resources resources = {}, Strings labels = {"linux"}) {
    return {.demand = plan::Demand{std::move(labels), resources},
            .timeout = 60s,
            .cancel_timeout = 5s,
            .name = std::move(name)};
}

inline CellRequest resumed_on(MachineId machine, CellRequest request, Strings gpu_ids = {}) {
    request.resumed = {machine, std::move(gpu_ids)};
    return request;
}

/// Plays the coordinator's part for runs of one job each, whose cells it knows by name.
struct Rig {
    explicit Rig(WaitLimits wait_limits = {.for_machine = 1h}) : scheduler(make_scheduler(wait_limits)) {}

    RunId add(std::vector<CellRequest> cells, RunOptions options = {}, std::size_t max_parallel = 1'000'000) {
        const RunId run = scheduler->add_run({{}}, std::move(options));
        for (std::size_t i = 0; i < cells.size(); ++i) refs[cells[i].name] = {{run, 0}, i};
        jobs[run] = {true, max_parallel, std::move(cells)};
        return run;
    }

    /// Returns the decisions in words, a start as "CELL@MACHINE".
    std::string drain() {
        Strings said;
        const auto name = [&](CellRef ref) { return jobs.at(ref.job.run).cells.at(ref.cell).name; };
        while (const auto decision = scheduler->next_decision()) {
            std::visit(
                Overloaded{[&](const JobReady& ready) { scheduler->expand(ready.job, jobs.at(ready.job.run)); },
                           [&](const StartCell& start) {
                               said.push_back(fmt::format("{}@{}", name(start.cell), start.machine));
                               gpus[name(start.cell)] = start.gpu_ids;
                           },
                           [&](const StopCell& stop) { said.push_back("stop " + name(stop.cell)); },
                           [&](const CellDropped& drop) {
                               said.push_back(fmt::format("{} {}", name_of(drop.conclusion), name(drop.cell)));
                               reason = drop.reason;
                           },
                           [&](const JobFinished&) {},
                           [&](const StopRun& stop) {
                               said.push_back(fmt::format("{} run {}", stop.at_once ? "kill" : "stop", stop.run));
                               reason = stop.reason;
                               cancel(stop.run, stop.at_once);
                           },
                           [&](const RunFinished& run) { conclusions[run.run] = run.conclusion; }},
                *decision);
        }
        return join(said, ", ");
    }

    void cancel(RunId run, bool at_once = false) {
        for (CellRequest& cell : jobs.at(run).cells) cell.concluded = Conclusion::cancelled;
        scheduler->cancel_run(run, {}, at_once, "cancelled");
    }

    std::string finish(const std::string& name) {
        scheduler->finish_cell(refs.at(name), Conclusion::success);
        return drain();
    }

    std::string advance(Duration now) {
        scheduler->advance(now);
        return drain();
    }

    std::string awaited_by(const std::string& name) {
        drain();
        return scheduler->awaited_by(refs.at(name));
    }

    std::unique_ptr<Scheduler> scheduler;
    std::map<RunId, Expansion> jobs;
    std::map<std::string, CellRef> refs;
    std::map<std::string, Strings> gpus;
    std::map<RunId, Conclusion> conclusions;
    /// Of the last drop or StopRun.
    std::string reason;
};

}  // namespace ciorch::test
