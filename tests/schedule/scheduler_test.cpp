#include "ciorch/schedule/scheduler.hpp"

#include <algorithm>
#include <map>

#include "ciorch/base/overloaded.hpp"

#include "support/property.hpp"

using namespace ciorch;
using namespace ciorch::schedule;
using namespace std::chrono_literals;

namespace {

using Needs = std::vector<std::vector<std::size_t>>;

CellRequest cell(std::uint64_t gpus = 0) {
    return {.demand = plan::Demand{{"linux"}, {gpus}}, .timeout = 60s, .cancel_timeout = 5s};
}

/// Plays the coordinator's part for one run.
struct Bench {
    Bench(std::uint64_t slots, const Needs& needs, std::vector<Expansion> expansions) : jobs(std::move(expansions)) {
        scheduler->add_machine({"debian-12", "X64", slots, 8, 1U << 30U, {{"0"}, {"1"}}});
        run = scheduler->add_run(needs, {});
    }

    /// Returns the decisions in words.
    std::string drain() {
        Strings said;
        const auto say = [&](std::string_view what, CellRef ref) {
            said.push_back(fmt::format("{} {}.{}", what, ref.job.job, ref.cell));
        };
        while (const auto decision = scheduler->next_decision()) {
            std::visit(Overloaded{[&](const JobReady& ready) { scheduler->expand(ready.job, jobs.at(ready.job.job)); },
                                  [&](const StartCell& start) {
                                      running[start.cell] = start.gpu_ids;
                                      say("start", start.cell);
                                  },
                                  [&](const StopCell& stop) { say(stop.at_once ? "kill" : "stop", stop.cell); },
                                  [&](const CellDropped& dropped) { say(name_of(dropped.conclusion), dropped.cell); },
                                  [&](const JobFinished& job) { finished.insert(job.job.job); },
                                  [&](const StopRun&) { said.emplace_back("stop run"); },
                                  [&](const RunFinished& whole) { conclusion = whole.conclusion; }},
                       *decision);
        }
        return join(said, ", ");
    }

    std::string finish(std::size_t job, std::size_t index, Conclusion result = Conclusion::success) {
        running.erase({{run, job}, index});
        scheduler->finish_cell({{run, job}, index}, result);
        return drain();
    }

    std::unique_ptr<Scheduler> scheduler = make_scheduler();
    std::vector<Expansion> jobs;
    RunId run;
    std::map<CellRef, Strings> running;
    std::set<std::size_t> finished;
    std::optional<Conclusion> conclusion;
};

void check_invariants(const Bench& bench, const Needs& needs, std::uint64_t slots) {
    RC_ASSERT(bench.running.size() <= slots);
    std::set<std::string> gpus;
    std::map<std::size_t, std::size_t> per_job;
    for (const auto& [ref, ids] : bench.running) {
        const Expansion& job = bench.jobs[ref.job.job];
        RC_ASSERT(++per_job[ref.job.job] <= job.max_parallel);
        RC_ASSERT(ids.size() == job.cells[ref.cell].demand.value_or(plan::Demand()).resources.gpus);
        for (const auto& id : ids) RC_ASSERT(gpus.insert(id).second);
        for (const std::size_t need : needs[ref.job.job]) RC_ASSERT(bench.finished.contains(need));
    }
}

}  // namespace

TEST_CASE("a job starts the moment that its own needs are met") {
    const Expansion one{true, 1, {cell()}};
    Bench bench(4, {{}, {}, {0}}, {one, one, one});
    CHECK(bench.drain() == "start 0.0, start 1.0");
    CHECK(bench.finish(0, 0) == "start 2.0");
}

TEST_CASE("fail-fast stops the running cells and drops the held ones") {
    Bench bench(4, {{}}, {{true, 2, {cell(), cell(), cell()}}});
    CHECK(bench.drain() == "start 0.0, start 0.1");
    CHECK(bench.finish(0, 0, Conclusion::failure) == "cancelled 0.2, stop 0.1");
    bench.finish(0, 1, Conclusion::cancelled);
    CHECK(bench.conclusion == Conclusion::failure);
}

TEST_CASE("a cell past its time is stopped and then killed") {
    Bench bench(1, {{}}, {{true, 1, {cell()}}});
    bench.drain();
    CHECK(bench.scheduler->next_deadline() == 60s);
    bench.scheduler->advance(60s);
    CHECK(bench.drain() == "stop 0.0");
    bench.scheduler->advance(65s);
    CHECK(bench.drain() == "kill 0.0");
}

TEST_CASE("a concurrency group keeps one waiter") {
    CellRequest grouped = cell();
    grouped.concurrency = {"deploy"};
    Bench bench(4, {{}}, {{false, 3, {grouped, grouped, grouped}}});
    CHECK(bench.drain() == "cancelled 0.1, start 0.0");
    CHECK(bench.finish(0, 0) == "start 0.2");
}

TEST_CASE("a cell that fits no machine keeps its run from success") {
    Bench bench(4, {{}}, {{true, 2, {cell(3), cell()}}});
    CHECK(bench.drain() == "not_run 0.0, start 0.1");
    bench.finish(0, 1);
    CHECK(bench.conclusion == Conclusion::not_run);
}

TEST_CASE("a cell that wants all GPUs or the whole machine is not starved by small ones") {
    CellRequest large = cell(2);
    if (GENERATE(false, true)) large.demand->resources = {.exclusive = true};
    Bench bench(4, {{}}, {{false, 9, {cell(1), large, cell(1), cell(1)}}});
    CHECK(bench.drain() == "start 0.0");
    CHECK(bench.finish(0, 0) == "start 0.1");
    CHECK(bench.finish(0, 1) == "start 0.2, start 0.3");
}

TEST_CASE("a cell's time does not run while it waits for its machine") {
    Bench bench(1, {{}}, {{true, 1, {cell()}}});
    bench.drain();
    bench.scheduler->set_waiting({{bench.run, 0}, 0}, true);
    bench.scheduler->advance(100s);
    CHECK(bench.drain().empty());
    bench.scheduler->set_waiting({{bench.run, 0}, 0}, false);
    CHECK(bench.scheduler->next_deadline() == 160s);
}

TEST_CASE("any graph ends within its limits and is green only if all its cells are") {
    CHECK(rc::check([] {
        Needs needs(1 + any_below(6));
        std::vector<Expansion> jobs;
        for (std::size_t job = 0; job < needs.size(); ++job) {
            for (std::size_t earlier = 0; earlier < job; ++earlier) {
                if (any_below(3) == 0) needs[job].push_back(earlier);
            }
            jobs.push_back({any_below(2) == 0, 1 + any_below(3)});
            for (std::size_t count = 1 + any_below(4); count > 0; --count)
                jobs.back().cells.push_back(cell(any_below(3)));
        }
        const std::uint64_t slots = 1 + any_below(4);
        Bench bench(slots, needs, jobs);
        bool has_failed = false;
        for (bench.drain(); !bench.running.empty();) {
            check_invariants(bench, needs, slots);
            const CellRef ref =
                std::next(bench.running.begin(), static_cast<std::ptrdiff_t>(any_below(bench.running.size())))->first;
            const bool fails = any_below(10) == 0;
            has_failed = has_failed || fails;
            bench.finish(ref.job.job, ref.cell, fails ? Conclusion::failure : Conclusion::success);
        }
        RC_ASSERT(bench.conclusion == (has_failed ? Conclusion::failure : Conclusion::success));
    }));
}
