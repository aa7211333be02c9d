#include <algorithm>
#include <thread>

#include "stand_ins.hpp"

using namespace ciorch;
using namespace ciorch::test;
using expr::Value;

namespace {

/// Writes the numbers to 300,000: a third before the fault, a third during it, and a third after it.
constexpr const char* counting_job = R"(
    count:
      runs-on: ubuntu-latest
      outputs: {word: '${{ steps.count.outputs.word }}'}
      steps:
      - id: count
        run: |
          echo $GITHUB_RUN_ID >> "$OUT/started"
          seq -f n%g 1 100000; echo 1 > "$OUT/before"; await fault
          seq -f n%g 100001 200000; echo 1 > "$OUT/during"; await mended
          seq -f n%g 200001 300000; echo word=counted >> "$GITHUB_OUTPUT"; echo kept > file
      - uses: actions/upload-artifact@v4
        with: {name: file, path: file}
    after:
      needs: count
      runs-on: ubuntu-latest
      steps:
      - uses: actions/download-artifact@v4
        with: {name: file}
      - run: echo ${{ needs.count.outputs.word }} and $(cat file)
)";

void check_numbers(const std::string& log) {
    std::uint64_t last = 0;
    for (const auto& line : split(log, '\n')) {
        const auto number = parse_count(line.starts_with('n') ? line.substr(1) : "");
        if (number && *number != ++last) FAIL(line << " stands in the place of n" << last);
    }
    CHECK(last == 300'000);
}

void check_whole(const Team& team, const Done& done) {
    INFO(done.errors);
    CHECK(done.conclusions() == "after:success count:success");
    CHECK(done.cell("count")["attempt"].to_number() == 1);
    CHECK(done.steps("count") == "success success");
    CHECK(team.read("started") == "1");
    CHECK(done.output.contains("counted and kept"));
    check_numbers(done.output);
}

/// A job that holds a lock, with a process in the background, until `go`.
std::string holding_job(const std::string& more = {}) {
    return with_jobs("job:\n  runs-on: ubuntu-latest\n" + more + R"(  steps:
  - run: |
      echo "at work on $RUNNER_NAME"
      exec 9> "$OUT/lock-$RUNNER_NAME"; flock 9; setsid sleep 600 &
      echo 1 > "$OUT/on-$RUNNER_NAME"; await go; echo "done on $RUNNER_NAME")");
}

constexpr const char* long_log_then_deploy = R"(
    print:
      runs-on: ubuntu-latest
      steps: [run: 'await fault; seq -f n%g 1 300000']
    deploy:
      needs: print
      runs-on: ubuntu-latest
      steps: [run: 'echo ${{ github.run_id }} >> "$OUT/deployed"']
)";

}  // namespace

TEST_CASE("jobs carry on through a kill of the server and keep whole logs") {
    const bool is_built_in = GENERATE(true, false);
    const Strings arguments = is_built_in ? Strings() : Strings{"--no-agent"};
    Team team(Setting::automatic);
    team.start_server(arguments);
    if (!is_built_in) team.start_agent("worker");
    team.add_repository();
    team.workflow(with_jobs(counting_job));
    const Value run = run_of(team.push());
    team.await("before");
    team.release("fault");
    team.stop_server(os::Signal::kill);
    team.await("during");
    // It ends while the server is away, or goes on under the next.
    const bool ends_meanwhile = GENERATE(true, false);
    if (ends_meanwhile) team.release("mended");
    team.start_server(arguments);
    team.release("mended");
    check_whole(team, team.await_run(run));
}

TEST_CASE("a connection that is cut behind a reverse proxy loses no line") {
    if (!has_program("nginx")) return;
    Team team;
    team.start_server({"--no-agent"});
    ReverseProxy proxy(team);
    team.start_agent("worker", {"--ca-file", proxy.certificate()}, proxy.url());
    team.add_repository();
    team.workflow(with_jobs(counting_job));
    const Value run = run_of(team.push());
    team.await("before");
    team.release("fault");
    proxy.cut();
    team.await("during");
    CHECK(team.await_reason(run, "count") == "waits for the agent worker to connect again");
    proxy.mend();
    team.release("mended");
    check_whole(team, team.await_run(run));
}

TEST_CASE("a killed agent leaves no process and its job runs again elsewhere") {
    const Setting setting = GENERATE(Setting::host, Setting::sandbox);
    if (!allows(setting)) return;
    Team team(setting);
    team.start_server({"--no-agent"}, "timeouts: {agent: 1s}");
    const Running& first = team.start_agent("first");
    team.add_repository();
    team.workflow(holding_job());
    const Value run = run_of(team.push());
    team.await("on-first");
    eventually([&] { return team.must({"logs", "1", "job"}).contains("at work on first"); });
    team.start_agent("second");
    first.signal(os::Signal::kill);
    eventually([&] { return team.is_unlocked("lock-first"); });
    team.await("on-second");
    team.release("go");

    const Done done = team.await_run(run);
    CHECK_EXIT(done, 0);
    CHECK(done.cell("job")["attempt"].to_number() == 2);
    CHECK_THAT(done.output, has("\nat work on first") && has("attempt 2 starts here") && has("\ndone on second"));
}

TEST_CASE("a job is run again at most twice and never with an environment") {
    const bool deploys = GENERATE(false, true);
    Team team;
    team.start_server({"--no-agent"}, "timeouts: {agent: 1s}");
    team.add_repository();
    team.workflow(holding_job(deploys ? "  environment: production\n" : ""));
    const Value run = run_of(team.push());
    for (const auto& name : deploys ? Strings{"a"} : Strings{"a", "b", "c"}) {
        const Running& agent = team.start_agent(name);
        team.await("on-" + name);
        agent.signal(os::Signal::kill);
    }
    const Done done = team.await_run(run);
    CHECK(done.conclusions() == "job:failure");
    CHECK_THAT(done.cell("job")["reason"].string(), has(deploys ? "environment" : "2 agents were lost"));
}

TEST_CASE("an agent that comes back too late is fenced off") {
    if (!has_program("nginx")) return;
    Team team;
    team.start_server({"--no-agent"}, "timeouts: {agent: 1s}");
    ReverseProxy proxy(team);
    team.start_agent("late", {"--ca-file", proxy.certificate()}, proxy.url());
    team.add_repository();
    team.workflow(holding_job());
    const Value run = run_of(team.push());
    team.await("on-late");
    team.start_agent("second");
    proxy.cut();
    team.await("on-second");
    proxy.mend();
    eventually([&] { return team.is_unlocked("lock-late"); });
    team.release("go");
    const Done done = team.await_run(run);
    CHECK_EXIT(done, 0);
    CHECK(done.cell("job")["agent"].string() == "second");
    CHECK_THAT(done.output, !has("\ndone on late"));
}

TEST_CASE("a restarted server keeps failures, cancellations and called workflows as they were") {
    Team team;
    team.start_server();
    team.add_repository();
    team.workflow(R"(
        on: {workflow_call: {outputs: {word: {value: '${{ jobs.first.outputs.word }}'}}}}
        jobs:
          first:
            runs-on: ubuntu-latest
            outputs: {word: called}
            steps: [run: 'echo >> "$OUT/first-$GITHUB_RUN_ID"']
          second:
            needs: first
            runs-on: ubuntu-latest
            steps: [run: 'echo 1 > "$OUT/second-$GITHUB_RUN_ID"; await go']
    )",
                  "called.yml");
    team.workflow(with_jobs(R"(
        early:
          runs-on: ubuntu-latest
          steps: [run: exit 1]
        call:
          needs: early
          if: '!cancelled()'
          uses: ./.github/workflows/called.yml
        plain:
          needs: call
          if: '!cancelled()'
          runs-on: ubuntu-latest
          steps: [run: 'echo "word ${{ needs.call.outputs.word }}"']
        always:
          needs: call
          if: always()
          runs-on: ubuntu-latest
          steps: [run: 'echo 1 > "$OUT/always-$GITHUB_RUN_ID"; await go']
    )"));
    team.push();
    team.push();
    team.await("second-1");
    team.await("second-2");
    team.must({"cancel", "2"});
    team.await("always-2");
    if (GENERATE(false, true)) {
        team.stop_server(os::Signal::kill);
        team.start_server();
    }
    team.release("go");

    const Done failed = team.await_run(1);
    CHECK(failed.conclusions() == "always:success call/first:success call/second:success early:failure plain:success");
    CHECK(failed.report["conclusion"].string() == "failure");
    CHECK_THAT(failed.output, has("\nword called"));
    CHECK(os::size_of(team.out() / "first-1") == 1);
    CHECK(team.await_run(2).conclusions() ==
          "always:success call/first:success call/second:cancelled early:failure plain:cancelled");
}

TEST_CASE("many short jobs each run once whenever the server is killed") {
    Team team;
    team.start_server({"--no-agent"});
    team.start_agent("one", {"--parallel", "3"});
    team.start_agent("two", {"--parallel", "3"});
    team.add_repository();
    team.workflow(with_jobs(R"(
        job:
          runs-on: ubuntu-latest
          strategy: {matrix: {a: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9], b: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]}}
          steps:
          - run: echo ${{ matrix.a }}${{ matrix.b }} >> "$OUT/ran"; sleep 0.0${{ matrix.b }}; echo "end $?"
    )"));
    const Value run = run_of(team.push());
    for (const std::size_t count : {1, 20, 45, 70, 95}) {
        eventually([&] { return nonblank_lines(team.read("ran")).size() >= count; });
        team.stop_server(os::Signal::kill);
        team.start_server({"--no-agent"});
    }
    const Done done = team.await_run(run);
    CHECK_EXIT(done, 0);
    CHECK(nonblank_lines(team.read("ran")).size() == 100);
    CHECK(std::ranges::count(split(done.output, '\n'), "end 0") == 100);
}

TEST_CASE("while the store cannot be written no line is lost and no job is handed out") {
    Team team;
    const char* config = "limits: {log: 4M}";
    team.start_server({}, config);
    team.add_repository();
    team.workflow(with_jobs(long_log_then_deploy));
    const Value run = run_of(team.push());
    // The log goes on in a folder of that name after 1 MiB.
    const Path obstacle = team.state() / "runs/1/0.more";
    os::write_file(obstacle, "");
    team.release("fault");
    eventually([&] { return team.call("", "GET", "/healthz").status == 503; });
    eventually(
        [&] { return team.get("/agents")["agents"].items().at(0)["jobs"].items().at(0)["cell"].string() == "deploy"; });
    std::this_thread::sleep_for(Duration(500));
    CHECK(team.read("deployed").empty());

    const bool restarts = GENERATE(false, true);
    if (restarts) team.stop_server(os::Signal::kill);
    os::remove_tree(obstacle);
    if (restarts) team.start_server({}, config);
    const Done done = team.await_run(run);
    CHECK(done.conclusions() == "deploy:success print:success");
    CHECK(team.read("deployed") == "1");
    check_numbers(done.output);
}

TEST_CASE("a run whose folder cannot be written at a restart waits until it can") {
    Team team;
    team.start_server({"--no-agent"});
    team.add_repository();
    team.workflow(with_jobs("job: {runs-on: ubuntu-latest, steps: [uses: actions/checkout@v4]}"));
    const Value run = run_of(team.push());
    team.stop_server(os::Signal::kill);
    const Path obstacle = team.state() / "runs/1/grant.json";
    os::remove_tree(obstacle);
    os::make_folders(obstacle);
    team.start_server({"--no-agent"});
    eventually([&] { return team.server_output().contains("the record of run 1 is behind"); });
    os::remove_tree(obstacle);
    team.start_agent("worker");
    CHECK_EXIT(team.await_run(run), 0);
}

TEST_CASE("a run whose folder stays unwritable is cancelled, and the other runs go on") {
    Team team;
    team.start_server({}, "limits: {log: 4M}");
    team.add_repository();
    team.workflow(with_jobs(long_log_then_deploy));
    const Value run = run_of(team.push());
    os::write_file(team.state() / "runs/1/0.more", "");
    team.release("fault");
    eventually([&] { return team.call("", "GET", "/healthz").status == 503; });
    CHECK_EXIT(team.await_run(run_of(team.push("refs/heads/other"))), 0);
    const Done done = team.await_run(run);
    CHECK(done.report["conclusion"].string() == "cancelled");
    CHECK_THAT(done.report["warnings"].items().at(0).string(), has("files cannot be stored") && has("0.more"));
    CHECK(team.read("deployed") == "2");
    CHECK(team.call("", "GET", "/healthz").ok());
}

TEST_CASE("a new attempt finds the artifacts as the lost one did") {
    Team team;
    team.start_server({"--no-agent"}, "timeouts: {agent: 1s}");
    const Running& first = team.start_agent("first");
    team.add_repository();
    team.workflow(with_jobs(R"(
        make:
          runs-on: ubuntu-latest
          steps:
          - run: echo made > state
          - {uses: actions/upload-artifact@v4, with: {name: state, path: state}}
        change:
          needs: make
          runs-on: ubuntu-latest
          steps:
          - {uses: actions/download-artifact@v4, with: {name: state}}
          - run: echo by $RUNNER_NAME >> state
          - {uses: actions/upload-artifact@v4, with: {name: state, path: state, overwrite: true}}
          - {uses: actions/upload-artifact@v4, with: {name: own, path: state}}
          - run: cp state "$OUT/$RUNNER_NAME"; await go
    )"));
    const Value run = run_of(team.push());
    team.await("first");
    first.signal(os::Signal::kill);
    team.release("go");
    team.start_agent("second");
    CHECK_EXIT(team.await_run(run), 0);
    CHECK(team.read("second") == "made\nby second");
    CHECK(team.get("/runs/1/artifacts")["artifacts"].items().size() == 2);
}

TEST_CASE("a job's timeout holds while the server is away") {
    Team team;
    team.start_server();
    team.add_repository();
    team.workflow(holding_job("  timeout-minutes: 0.04\n"));
    const Value run = run_of(team.push());
    team.await("on-built-in");
    team.stop_server(os::Signal::kill);
    eventually([&] { return team.is_unlocked("lock-built-in"); });
    team.start_server();
    const Done done = team.await_run(run);
    CHECK(done.conclusions() == "job:cancelled");
    CHECK_THAT(done.cell("job")["reason"].string(), has("timed out"));
}
