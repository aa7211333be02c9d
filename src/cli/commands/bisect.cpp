#include "ciorch/base/json_codec.hpp"

#include "../bisect/local_trials.hpp"
#include "../history/api_client.hpp"
#include "../history/cell_choice.hpp"
#include "../running/execution.hpp"
#include "../running/waiting.hpp"
#include "../terminal/terminal.hpp"

namespace ciorch::cli {
namespace {

using coordinator::BisectCommit;
using coordinator::Bisection;

void print_range(const Bisection& bisection) {
    print(fmt::format("Checking that {} is good, and {} is bad\n", bisection.good.text(), bisection.bad.text()));
}

void print_step(const coordinator::BisectStep& step) {
    print(fmt::format("{:4}  {}: {}\n", name_of(step.rating), step.commit.text(), printable(step.evidence)));
}

int conclude(const std::vector<BisectCommit>& suspects) {
    print(suspects.size() == 1 ? fmt::format("The first bad commit is {}\n", suspects.front().text())
                               : "Some commits cannot be judged. The first bad commit is one of these:\n");
    for (const BisectCommit& commit : suspects) print(printable(commit.sha) + "\n");
    return suspects.size() == 1 ? exit_code::success : exit_code::failure;
}

BisectCommit commit_in_clone(const git::Git& git, const std::string& name, std::string_view hint) {
    auto commit = BisectCommit::find(git, name);
    if (!commit) throw Error("this clone has no commit {}; {}", printable(name), hint);
    return std::move(*commit);
}

BisectCommit good_commit(const BisectOptions& options, HistorySource& history, const git::Git& git,
                         const store::RunRecord& run, const store::CellRecord& cell) {
    if (!options.good.empty()) return commit_in_clone(git, options.good, "--good takes a commit, branch or tag");
    const Json pass = history.last_pass(run, cell);
    if (pass.is_null()) throw Error("{} has passed in no recent run; name a good commit with --good", cell.cell);
    return commit_in_clone(git, json::text(json::member(pass, "run"), "sha"),
                           "the cell last passed there; fetch it, or name a good commit with --good");
}

int bisect_here(const BisectOptions& options, HistorySource& history, const store::RunRecord& run,
                const store::CellRecord& cell) {
    LocalTrials trials(options, history, run, cell);
    const git::Git git = trials.source();
    const BisectCommit bad =
        commit_in_clone(git, options.bad.empty() ? run.sha : options.bad,
                        "fetch it, or for a pull request or uncommitted changes name a bad commit with --bad");
    Bisection bisection{options.test, options.metric};
    bisection.set_range(git, good_commit(options, history, git, run, cell), bad);
    print_range(bisection);
    bisection.search(git, trials, run, cell, print_step);
    return conclude(bisection.suspects);
}

Json request_for(const BisectOptions& options) {
    if (!options.run_arguments.empty())
        throw Error("options after -- do not apply to a server, which runs the cell as that run did");
    coordinator::Launch given;
    apply(options.execution, given);
    return {{"test", options.test},
            {"metric", options.metric},
            {"good", options.good},
            {"bad", options.bad},
            {"env", json::encode(given.request.env)},
            {"secret_env", json::encode(given.passed_env)},
            {"secrets", json::encode(given.secrets)}};
}

/// The server does the search, which this follows through its restarts.
int bisect_on_server(const BisectOptions& options, const store::RunRecord& run, const store::CellRecord& cell) {
    using namespace std::chrono_literals;
    ApiClient api(options.server);
    const std::string target = fmt::format("/runs/{}/jobs/{}/bisection", run.id, cell.serial);
    os::EventLoop loop;
    bool is_interrupted = false;
    const auto interrupts = loop.on_interrupt([&] { is_interrupted = true; });
    Json state = api.call("POST", target, request_for(options))["bisection"];
    const std::string id = json::text(state, "id");
    print_range(json::decode<Bisection>(state));
    for (std::size_t shown = 0;;) {
        if (state.is_null()) throw Error("the search has been removed, with its run or repository");
        if (json::text(state, "id") != id) throw Error("the search has ended, and somebody has started another");
        const auto bisection = json::decode<Bisection>(state);
        for (; shown < bisection.steps.size(); ++shown) print_step(bisection.steps[shown]);
        if (!bisection.suspects.empty()) return conclude(bisection.suspects);
        if (json::text(state, "status") != "running") throw Error("{}", printable(json::text(state, "reason")));
        run_for(loop, 200ms, [&] { return is_interrupted; });
        if (is_interrupted) {
            api.call("DELETE", target);
            return exit_code::interrupted;
        }
        try {
            state = api.get(target)["bisection"];
        } catch (const net::Unreachable& error) {
            print_warning(fmt::format("{}; trying again", error.what()));
            run_for(loop, 5s, [&] { return is_interrupted; });
        }
    }
}

}  // namespace

int bisect(const BisectOptions& options) {
    const auto history = open_history(options.server);
    const auto [run, cells] = history->read(options.run);
    const store::CellRecord cell = choose_cell(cells, options.job);
    return is_history_here(options.server) ? bisect_here(options, *history, run, cell)
                                           : bisect_on_server(options, run, cell);
}

}  // namespace ciorch::cli
