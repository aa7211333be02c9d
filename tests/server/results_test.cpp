#include "ciorch/expr/json.hpp"

#include "stand_ins.hpp"

using namespace ciorch;
using namespace ciorch::test;
using expr::Value;

TEST_CASE("a server compares a pull request with its baseline and says what broke") {
    ForgeStandIn forge;
    Team team;
    team.start_server({"--no-agent"});
    team.start_agent("worker");
    team.add_repository(forge.options(team));
    team.workflow(R"(
        name: CI
        on: [push, pull_request]
        jobs:
          bench:
            runs-on: ubuntu-latest
            strategy: {fail-fast: false, matrix: {n: [1, 2, 3]}}
            reports:
              junit: t.xml
              html: t.xml
              tables: [{name: time, path: t.csv, keys: [k], metrics: {s: {better: lower, tolerance: 0.5}}}]
            steps:
            - uses: actions/checkout@v4
            - run: |
                printf 'k,s\nx,%s\n' $(cat time-${{ matrix.n }} || echo 1) > t.csv
                echo '<testsuite><testcase name="t"/></testsuite>' > t.xml
    )");
    CHECK_EXIT(team.await_run(run_of(team.push())), 0);
    team.write("time-2", "2");
    team.commit();
    const Done proposal = team.await_run(run_of(team.propose(7)));
    CHECK(proposal.conclusions() == "bench/n=1:success bench/n=2:failure bench/n=3:success");
    const std::string blame = proposal.report["attribution"].items().at(0)["text"].string();
    CHECK_THAT(blame, has("with n=2"));
    CHECK(forge.await(team.shell("git rev-parse HEAD"), "ciorch/CI/bench (pull_request)", "failure")["description"]
              .string() == "2 of 3 passed; " + blame);

    const std::string viewer = team.token("viewer");
    const Strings remotely{"--server", team.url(), "--token-file", team.file_with(team.token("developer"))};
    const auto ask = [&](Strings arguments) {
        append(arguments, remotely);
        return team.ciorch(arguments);
    };
    for (const Strings& command : {Strings{"show", "2"},
                                   {"show", "2", "--json"},
                                   {"compare", "1", "2", "--all"},
                                   {"export", "2", "--page", "bench/n=1"}})
        CHECK(ask(command).output == team.ciorch(command).output);
    CHECK_THAT(ask({"compare", "1", "2"}).output, has("worse"));
    CHECK_THAT(value_of(team.call(viewer, "GET", "/api/v1/runs/2/jobs/0/page").headers, "CONTENT-SECURITY-POLICY"),
               has("sandbox") && !has("allow-same-origin"));
    CHECK(team.call({}, "GET", "/api/v1/runs/2/results").status == 401);
    CHECK_THAT(ask({"baseline", "accept", "2"}).errors, has("it is of a pull request"));

    CHECK_EXIT(team.await_run(run_of(team.push())), 1);
    CHECK(team.call(viewer, "POST", "/api/v1/runs/3/accept").status == 403);
    CHECK_EXIT(ask({"baseline", "accept", "3"}), 0);
    CHECK_EXIT(ask({"rerun", "2", "--cell", "bench/n=2"}), 0);
}

TEST_CASE("matched cells and retries carry on through a kill of the server") {
    Team team;
    team.start_server();
    team.add_repository();
    team.workflow(with_jobs(R"(
        build:
          runs-on: ubuntu-latest
          strategy: {fail-fast: false, matrix: {n: [1, 2, 3]}}
          outputs: {it: 'built-${{ matrix.n }}'}
          steps: [run: 'case ${{ matrix.n }} in 2) await built;; 3) false;; esac']
        test:
          runs-on: ubuntu-latest
          needs: [{job: build, match: [n]}]
          retry: 1
          strategy: {matrix: {n: [1, 2, 3]}}
          steps:
          - run: |
              echo ${{ needs.build.outputs.it }} >> "$OUT/tries"
              if mkdir "$OUT/tried-${{ matrix.n }}"; then exit 1; fi
              echo 1 > "$OUT/testing"; await tested
        publish: {runs-on: ubuntu-latest, needs: test, steps: [run: 'true']}
    )"));
    const Value run = run_of(team.push());
    team.await("testing");
    CHECK(team.await_reason(run, "test/n=2") == "waits for build/n=2");
    team.stop_server(os::Signal::kill);
    team.start_server();
    team.release("built");
    team.release("tested");
    const Done done = team.await_run(run);
    CHECK(done.conclusions() ==
          "build/n=1:success build/n=2:success build/n=3:failure publish:skipped test/n=1:success test/n=2:success "
          "test/n=3:skipped");
    CHECK(done.cell("test/n=1")["flaky"].truthy());
    CHECK(team.read("tries") == "built-1\nbuilt-1\nbuilt-2\nbuilt-2");
}

TEST_CASE("a job of which a failure has skipped a part has no green status") {
    ForgeStandIn forge;
    Team team;
    team.start_server();
    team.add_repository(forge.options(team));
    team.workflow("name: CI\n" + with_jobs(R"(
        build: {runs-on: ubuntu-latest, strategy: {fail-fast: false, matrix: {n: [1, 2]}}, steps: [run: 'test ${{ matrix.n }} = 1']}
        test: {runs-on: ubuntu-latest, needs: [{job: build, match: [n]}], strategy: {matrix: {n: [1, 2]}}, steps: [run: 'true']}
    )"));
    team.push();
    CHECK(forge.await(team.shell("git rev-parse HEAD"), "ciorch/CI/test (push)", "error")["description"].string() ==
          "1 of 1 passed and the rest skipped, since build did not succeed");
}
