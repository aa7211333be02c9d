#include "ciorch/expr/json.hpp"

#include "support/team.hpp"

using namespace ciorch;
using namespace ciorch::test;

namespace {

/// Its file `state` has the words `unbuildable`, `broken` and `slow` while the commit is so.
constexpr std::string_view bisected_jobs = R"(
    on: push
    jobs:
      other: {runs-on: linux, steps: [run: echo other >> "$OUT/ran"]}
      test:
        runs-on: linux
        strategy: {fail-fast: false, matrix: {n: [1, 2]}}
        reports:
          junit: tests.xml
          tables: [{name: bench, path: speed.csv, keys: [Model], metrics: {Speed: {better: higher, tolerance: 30%}}}]
        steps:
        - uses: actions/checkout@v4
        - {name: Work, run: 'echo ${{ matrix.n }} >> "$OUT/ran"; ! grep unbuildable state'}
        - name: Work
          run: |
            speed=$(( $(grep -q slow state && echo 50 || echo 100) + $(wc -l < "$OUT/ran") % 3 * 4 ))
            printf 'Model,Speed\nsteady,100\nbert,%s\n' $speed > speed.csv
            failure=$(grep -q broken state && [ ${{ matrix.n }} = 2 ] && echo '<failure/>' || true)
            echo "<testsuite><testcase name='loads'>$failure</testcase></testsuite>" > tests.xml
            [ -z "$failure" ]
)";

/// Returns the commits' ids.
Strings commit_states(const Project& project, const Strings& states) {
    return map_items(states, [&](const std::string& state) {
        project.write("state", state);
        project.shell("git add -A && git commit -q --allow-empty -m 'This is the first try'");
        return project.shell("git rev-parse HEAD");
    });
}

std::string last_line_of(const Done& done) {
    INFO(done.all());
    REQUIRE(done.code == 0);
    return nonblank_lines(done.output).back();
}

}  // namespace

TEST_CASE("bisect finds the commit that broke a cell, a test or a metric, past commits that cannot be built") {
    Team project;
    project.workflow(bisected_jobs);
    const std::string first = commit_states(project, {"fine"}).front();
    CHECK_EXIT(project.ciorch({"run"}), 0);
    const Strings commits = commit_states(
        project, {"fine", "slow", "slow", "unbuildable", "unbuildable", "slow", "slow broken", "slow broken"});
    CHECK_EXIT(project.ciorch({"run"}), 1);
    project.write("state", "uncommitted");
    project.shell(R"(rm "$OUT/ran")");

    const Done by_cell = project.ciorch({"bisect", "2", "test/n=2"});
    CHECK(last_line_of(by_cell) == commits[6]);
    CHECK_THAT(by_cell.output, has("\nskip"));
    CHECK(last_line_of(project.ciorch({"bisect", "2", "test/n=2", "--test", "loads"})) == commits[6]);
    CHECK_THAT(project.read("ran"), !has("1") && !has("other"));
    CHECK(last_line_of(project.ciorch({"bisect", "2", "test/n=1", "--metric", "speed"})) == commits[1]);
    CHECK(project.shell("cat state; git status --short --untracked-files=no | wc -l") == "uncommitted1");

    CHECK_THAT(project.ciorch({"bisect", "2", "test"}).errors, has("name one cell"));
    CHECK_THAT(project.ciorch({"bisect", "2", "test/n=2", "--test", "nothing"}).errors,
               has("no test 'nothing' has failed"));
    CHECK_THAT(project.ciorch({"bisect", "2", "test/n=2", "--good", commits[6]}).errors,
               has("does not pass when it is run today"));
    CHECK_THAT(project.ciorch({"bisect", "2", "test/n=2", "--bad", commits[1]}).errors, has("does not come back"));
    CHECK_THAT(
        project.ciorch({"bisect", "2", "test/n=1", "--metric", "Speed", "--bad", commits[0], "--good", commits[1]})
            .errors,
        has("comes after the bad one"));
    CHECK_THAT(
        project.ciorch({"bisect", "2", "test/n=1", "--metric", "Speed", "--bad", commits[0], "--good", first}).errors,
        has("not clearly worse"));
}

TEST_CASE("bisect runs on a server's agents, and names all suspects when it cannot tell") {
    Team team;
    team.start_server();
    team.add_repository();
    team.workflow(bisected_jobs);
    team.write("state", "fine");
    team.await_run(run_of(team.push()));
    const Strings commits = commit_states(team, {"fine", "unbuildable", "broken", "broken slow"});
    team.await_run(run_of(team.push()));
    team.env()["CIORCH_TOKEN"] = team.token("developer");
    const Done done = team.ciorch({"bisect", "2", "test/n=2", "--server", team.url()});
    CHECK_EXIT(done, 1);
    CHECK(done.output.ends_with(fmt::format("one of these:\n{}\n{}\n", commits[2], commits[1])));
    CHECK(team.look("last").report["trust"].string() == "tree");
    CHECK(last_line_of(team.ciorch({"bisect", "2", "test/n=1", "--server", team.url(), "--metric", "Speed"})) ==
          commits[3]);
}

TEST_CASE("a server's bisection goes on after a restart, can be stopped, and has only a working tree's rights") {
    Team team;
    team.start_server({"--no-agent"});
    team.start_agent("worker");
    team.add_repository();
    team.must({"secret", "set", Team::repository, "KEY", "--file", team.file_with("seven-7")});
    team.workflow(with_steps(R"(
        - uses: actions/checkout@v4
        - env: {KEY: '${{ secrets.KEY }}', OWN: '${{ secrets.OWN }}'}
          run: |
            if [ -e "$OUT/hold" ]; then echo "${#KEY} ${#OWN}" > "$OUT/lengths"; await go; fi
            ! grep broken state
    )"));
    team.write("state", "fine");
    team.await_run(run_of(team.push()));
    const Strings commits = commit_states(team, {"fine", "fine", "broken", "broken"});
    team.await_run(run_of(team.push()));
    team.release("hold");

    const std::string target = "/runs/2/jobs/0/bisection";
    const std::string developer = team.token("developer");
    const auto status_of = [&](const std::string& token, const char* method, const std::string& body = {}) {
        return team.call(token, method, "/api/v1" + target, body).status;
    };
    CHECK(team.get(target)["bisection"].is_null());
    CHECK(status_of(team.token("viewer"), "POST", "{}") == 403);
    CHECK(status_of(developer, "POST", R"({"good": "--all"})") == 422);
    CHECK(status_of(developer, "POST", R"({"test": "a", "metric": "b"})") == 400);
    CHECK(status_of(developer, "DELETE") == 409);

    REQUIRE(status_of(developer, "POST", "{}") == 201);
    CHECK(status_of(developer, "POST", "{}") == 409);
    CHECK(team.await("lengths") == "0 0");
    CHECK(status_of(developer, "DELETE") == 200);
    CHECK(team.await_run("3").report["conclusion"].string() == "cancelled");
    CHECK(team.get(target)["bisection"]["status"].string() == "cancelled");

    os::remove_tree(team.out() / "lengths");
    REQUIRE(status_of(developer, "POST", R"({"secrets": [["OWN", "mine-alone"]]})") == 201);
    CHECK(team.await("lengths") == "0 10");
    team.stop_server(os::Signal::kill);
    team.release("go");
    team.start_server({"--no-agent"});
    eventually([&] { return team.get(target)["bisection"]["status"].string() != "running"; });
    const expr::Value found = team.get(target)["bisection"];
    INFO(expr::to_json(found));
    REQUIRE(found["suspects"].items().size() == 1);
    CHECK(found["suspects"].items()[0]["sha"].string() == commits[2]);
    CHECK(team.read("lengths") == "0 10");
}

TEST_CASE("a bisection goes on after a migration, and is forgotten with its run") {
    if (!has_storage_servers()) return;
    Team team(Setting::host, Backend::files);
    team.start_server();
    team.add_repository();
    team.workflow(with_steps("[uses: actions/checkout@v4, run: '! grep broken state']"));
    team.write("state", "fine");
    team.await_run(run_of(team.push()));
    const Strings commits = commit_states(team, {"fine", "broken", "broken"});
    team.await_run(run_of(team.push()));
    team.stop_server(os::Signal::terminate);

    const std::string target = "/runs/2/jobs/0/bisection";
    team.start_server({"--no-agent"});
    REQUIRE(team.call(team.admin_token(), "POST", "/api/v1" + target, "{}").status == 201);
    team.stop_server(os::Signal::terminate);
    team.storage() = new_storage_settings(Backend::both);
    team.must({"migrate", "--config", team.file_with(config_of(team.storage()))});
    team.start_server();
    eventually([&] { return team.get(target)["bisection"]["status"].string() != "running"; });
    const expr::Value found = team.get(target)["bisection"];
    INFO(expr::to_json(found));
    CHECK(found["suspects"].items().at(0)["sha"].string() == commits[1]);

    const auto stored = [&] { return psql(team.storage(), "SELECT count(*) FROM entries WHERE kind = 'bisection'"); };
    CHECK(stored() == "1");
    team.stop_server(os::Signal::terminate);
    team.start_server({}, "retention: {runs: 1s}");
    eventually([&] { return stored() == "0"; });
}

TEST_CASE("a fork's pull request is bisected along its own commits, in a sandbox and with no secrets") {
    if (!has_sandbox()) return;
    Team team(Setting::sandbox);
    team.start_server();
    team.add_repository({"--tree-secrets"});
    team.must({"secret", "set", Team::repository, "KEY", "--file", team.file_with("seven-7")});
    team.workflow(R"(
        on: [push, pull_request]
        jobs:
          job:
            runs-on: linux
            steps:
            - uses: actions/checkout@v4
            - {env: {KEY: '${{ secrets.KEY }}'}, run: 'echo "length ${#KEY};"; ! grep broken state'}
    )");
    team.write("state", "fine");
    team.await_run(run_of(team.push()));
    const Strings commits = commit_states(team, {"fine", "broken", "broken"});
    team.propose(1, true);
    team.env()["CIORCH_TOKEN"] = team.admin_token();
    team.must({"approve", "2", "--commit", team.shell("git rev-parse HEAD")});
    CHECK(team.await_run(2).report["conclusion"].string() == "failure");
    CHECK(last_line_of(team.ciorch({"bisect", "2", "job", "--server", team.url()})) == commits[1]);
    CHECK_THAT(team.await_run("last").output, has("length 0;"));
}

TEST_CASE("bisect runs only the failed job of a called workflow, with each commit's own defaults for inputs") {
    const bool is_served = GENERATE(false, true);
    Team team;
    team.start_server();
    team.add_repository();
    team.workflow(R"(
        on: {workflow_call: {inputs: {code: {type: string}}, outputs: {done: {value: '${{ jobs.deploy.outputs.done }}'}}}}
        jobs:
          build: {runs-on: linux, steps: [run: echo build >> "$OUT/ran"]}
          test: {runs-on: linux, needs: build, steps: [run: 'exit ${{ inputs.code }}']}
          deploy: {runs-on: linux, needs: test, outputs: {done: yes}, steps: [run: echo deploy >> "$OUT/ran"]}
    )",
                  "inner.yml");
    const auto commit_with_default = [&](int code) {
        team.write(".github/workflows/ci.yml", replace_all(R"(
            on: {workflow_dispatch: {inputs: {code: {default: CODE}, own: {required: true}}}}
            jobs:
              call: {uses: ./.github/workflows/inner.yml, with: {code: '${{ inputs.own }}${{ inputs.code }}'}}
        )",
                                                           "CODE", std::to_string(code)));
        return expr::Value(team.push_quietly())["after"].string();
    };
    Strings where;
    if (is_served) where = {"--server", team.url(), "--token-file", team.file_with(team.admin_token())};
    const auto run = [&](int id, int code) {
        const Done done = team.ciorch(is_served ? Strings{"dispatch", Team::repository, "ci.yml", "--input", "own=0"}
                                                : Strings{"run", ".github/workflows/ci.yml", "--input", "own=0"});
        if (is_served) team.await_run(id);
        if (!is_served) CHECK_EXIT(done, code);
    };
    commit_with_default(0);
    run(1, 0);
    commit_with_default(0);
    const std::string culprit = commit_with_default(1);
    commit_with_default(1);
    run(2, 1);
    os::remove_tree(team.out() / "ran");
    Strings command{"bisect", "2", "call/test"};
    append(command, where);
    CHECK(last_line_of(team.ciorch(command)) == culprit);
    CHECK_THAT(team.read("ran"), has("build") && !has("deploy"));
}

TEST_CASE("a server's bisection gives Dependabot's commits no secrets, and runs no other fork's") {
    Team team;
    team.start_server();
    team.add_repository({"--tree-secrets"});
    team.must({"secret", "set", Team::repository, "KEY", "--file", team.file_with("seven-7")});
    team.workflow(with_steps(R"(
        - uses: actions/checkout@v4
        - {env: {KEY: '${{ secrets.KEY }}'}, run: 'echo "length ${#KEY};"; ! grep broken state'}
    )"));
    team.write("state", "fine");
    team.await_run(run_of(team.push()));
    team.write("state", "broken");
    expr::Object push = team.push_quietly();
    push.set("sender", expr::Object{{"login", "dependabot[bot]"}});
    team.await_run(run_of(team.deliver("push", push)));
    team.env()["CIORCH_TOKEN"] = team.token("developer");
    CHECK_EXIT(team.ciorch({"bisect", "2", "job", "--server", team.url()}), 0);
    CHECK_THAT(team.await_run(3).output, has("length 0;"));

    team.propose(1, true);
    const std::string forks = team.shell("git rev-parse HEAD");
    CHECK_THAT(team.ciorch({"bisect", "2", "job", "--server", team.url(), "--bad", forks}).errors,
               has("on no branch or tag"));
}
