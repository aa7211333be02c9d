#include <thread>

#include "ciorch/expr/json.hpp"

#include "stand_ins.hpp"

using namespace ciorch;
using namespace ciorch::test;
using expr::Value;

namespace {

constexpr const char* matrix_workflow = R"(
    name: CI
    on: [push, pull_request]
    jobs:
      test:
        runs-on: ubuntu-latest
        strategy: {fail-fast: false, matrix: {n: [1, 2, 3]}}
        steps:
        - uses: actions/checkout@v4
        - run: await go; [ ! -e broken-${{ matrix.n }} ]
      publish:
        needs: test
        runs-on: ubuntu-latest
        steps: [run: 'true']
      never:
        if: false
        runs-on: ubuntu-latest
        steps: [run: 'true']
)";

std::string head_of(const Team& team) {
    return team.shell("git rev-parse HEAD");
}

void serve_from_gitlab(Team& team, const ForgeStandIn& forge) {
    team.start_server();
    Strings options = forge.options(team);
    append(options, {"--forge", "gitlab"});
    team.add_repository(options);
}

}  // namespace

TEST_CASE("each job has one commit status which links to its run") {
    ForgeStandIn forge;
    Team team;
    team.start_server({}, "public-url: https://ci.example.com/");
    team.add_repository(forge.options(team));
    team.workflow(matrix_workflow);
    team.write("broken-2", "");
    team.push();
    const std::string commit = head_of(team);
    forge.await(commit, "ciorch/CI/test (push)", "pending");
    forge.await(commit, "ciorch/CI/publish (push)", "pending");
    team.release("go");

    const Value status = forge.await(commit, "ciorch/CI/test (push)", "failure");
    CHECK(status["description"].string() == "2 of 3 passed; fails in the only cell with n=2, passes in the other 2");
    CHECK(status["target_url"].string() == "https://ci.example.com/runs/1");
    CHECK(status["path"].string() == "/repos/lab/model/statuses/" + commit);
    CHECK_THAT(forge.await(commit, "ciorch/CI/publish (push)", "error")["description"].string(), has("test"));
    forge.await(commit, "ciorch/CI/never (push)", "success");
    CHECK(forge.status_count() == 3);
}

TEST_CASE("statuses outlive an outage of the forge and a restart") {
    ForgeStandIn forge;
    Team team;
    team.start_server();
    team.add_repository(forge.options(team));
    team.workflow(matrix_workflow);
    team.release("go");
    forge.fail_with(GENERATE(429U, 502U));
    CHECK_EXIT(team.await_run(run_of(team.push())), 0);
    eventually([&] { return !team.get("/repos/lab/model")["status_problem"].is_null(); });
    team.stop_server(os::Signal::kill);
    forge.fail_with(0);
    team.start_server();
    CHECK(forge.await(head_of(team), "ciorch/CI/test (push)", "success")["description"].string() == "3 of 3 passed");
}

TEST_CASE("no success of a commit reaches the forge before what has failed or is pending") {
    ForgeStandIn forge;
    Team team;
    team.start_server();
    team.add_repository(forge.options(team));
    team.workflow("name: A\n" + with_steps("- run: 'true'"), "a.yml");
    team.workflow("name: B\n" + with_jobs(R"(
        good: {runs-on: linux, steps: [run: 'true']}
        bad: {runs-on: linux, steps: [run: 'false']}
    )"),
                  "b.yml");
    team.workflow("name: C\n" + with_steps("- run: await go"), "c.yml");
    forge.fail_with(429, {}, "3600");
    team.push();
    team.await_run(1);
    team.await_run(2);
    forge.fail_with(0);
    team.must({"repo", "set", Team::repository});
    eventually([&] { return forge.status_count() == 4; });
    CHECK(forge.history("state") == Strings{"failure", "pending", "success", "success"});
    team.release("go");
}

TEST_CASE("no success reaches the forge while its push has workflows still to start") {
    ForgeStandIn forge;
    Team team;
    team.start_server();
    team.add_repository(forge.options(team));
    team.workflow("name: A\n" + with_jobs("job: {if: false, runs-on: linux, steps: [run: 'true']}"), "a.yml");
    team.workflow("name: B\n" + with_steps("- uses: actions/checkout@v4\n- run: await go"), "b.yml");
    // As while garbage is collected, B cannot get its source.
    os::make_folders(team.state() / "sources");
    os::Fd guard = os::lock(team.state() / "sources", os::LockMode::exclusive);
    team.send_webhook("push", expr::to_json(team.push_quietly()));
    eventually([&] { return !team.get("/runs")["runs"].items().empty(); });
    team.await_run(1);
    std::this_thread::sleep_for(std::chrono::milliseconds(500));
    guard.close();
    eventually([&] { return forge.status_count() == 2; });
    CHECK(forge.history("state").front() == "pending");
    forge.await(head_of(team), "ciorch/A/job (push)", "success");
    team.release("go");
}

TEST_CASE("a failure that the forge refuses holds back the successes of its commit") {
    ForgeStandIn forge;
    Team team;
    team.start_server();
    team.add_repository(forge.options(team));
    team.workflow("name: CI\n" + with_jobs(R"(
        bad: {runs-on: linux, steps: [run: 'false']}
        good: {needs: bad, if: always(), runs-on: linux, steps: [run: 'true']}
    )"));
    forge.fail_with(422, R"("failure")", {});
    team.await_run(run_of(team.push()));
    team.workflow("name: Later\n" + with_steps("- run: 'true'"));
    team.push();
    forge.await(head_of(team), "ciorch/Later/job (push)", "success");
    CHECK(std::ranges::count(forge.history("state"), "success") == 1);
}

TEST_CASE("a commit whose statuses the forge turns down holds up no other") {
    ForgeStandIn forge;
    Team team;
    team.start_server();
    team.add_repository(forge.options(team));
    team.workflow("name: CI\n" + with_steps("- run: 'true'"));
    const Value guarded = team.push_quietly();
    forge.fail_with(403, guarded["after"].string(), {});
    team.await_run(run_of(team.deliver("push", guarded)));
    team.push("refs/heads/topic");
    forge.await(head_of(team), "ciorch/CI/job (push)", "success");
    forge.fail_with(0);
    forge.await(guarded["after"].string(), "ciorch/CI/job (push)", "success");
}

TEST_CASE("on GitLab each ref of a commit has its own statuses to the end") {
    ForgeStandIn forge;
    Team team;
    serve_from_gitlab(team, forge);
    team.workflow("name: CI\n" + with_steps("- run: await ${{ github.ref_type }}"));
    expr::Object push = team.push_quietly();
    push.set("object_kind", "push");
    team.deliver("Push Hook", push);
    eventually([&] { return forge.history("ref").size() == 1; });
    team.shell("git push -q origin HEAD:refs/tags/v1");
    push.set("ref", "refs/tags/v1");
    team.deliver("Tag Push Hook", push);
    eventually([&] { return forge.history("ref").size() == 2; });
    team.release("branch");
    eventually([&] { return forge.history("ref").size() == 3; });
    team.release("tag");
    eventually([&] { return forge.history("ref").size() == 4; });
    CHECK(forge.history("ref") == Strings{"main", "v1", "main", "v1"});
    CHECK(forge.history("state") == Strings{"pending", "pending", "success", "success"});
}

TEST_CASE("a job that nothing can run times out and is never a green status") {
    ForgeStandIn forge;
    Team team;
    team.start_server({}, "timeouts: {queue: 1s}");
    team.add_repository(forge.options(team));
    team.workflow("name: CI\n" + with_jobs(R"(
        test:
          strategy: {fail-fast: false, matrix: {os: [ubuntu-latest, windows-2022]}}
          runs-on: ${{ matrix.os }}
          steps: [run: 'true']
    )"));
    const Done done = team.await_run(run_of(team.push()));
    CHECK(done.conclusions() == "test/os=ubuntu-latest:success test/os=windows-2022:not_run");
    CHECK_THAT(done.cell("test/os=windows-2022")["reason"].string(), has("windows-2022"));
    CHECK(forge.await(head_of(team), "ciorch/CI/test (push)", "error")["description"].string() ==
          "1 of 2 passed, 1 not run");
}

TEST_CASE("a rerun of the failed cells mends the status") {
    ForgeStandIn forge;
    Team team;
    team.start_server();
    team.add_repository(forge.options(team));
    team.workflow("name: CI\n" + with_jobs(R"(
        test:
          strategy: {fail-fast: false, matrix: {n: [1, 2]}}
          runs-on: ubuntu-latest
          steps:
          - run: echo >> "$OUT/ran-${{ matrix.n }}"; [ ${{ matrix.n }} = 1 ] || [ -e "$OUT/mended" ]
    )"));
    team.push();
    forge.await(head_of(team), "ciorch/CI/test (push)", "failure");
    team.await_run(1);
    team.release("mended");
    CHECK_EXIT(team.ciorch({"rerun", "last", "--failed"}), 0);
    CHECK(forge.await(head_of(team), "ciorch/CI/test (push)", "success")["description"].string() == "2 of 2 passed");
    CHECK(os::size_of(team.out() / "ran-1") == 1);
}

TEST_CASE("the real payloads of GitHub and GitLab go from webhook to agent to status") {
    const Path folder = Path(CIORCH_SOURCE_DIR) / "../shared/data/webhooks";
    if (!has_back_end(os::exists(folder), "../shared")) return;
    const bool is_gitlab = GENERATE(false, true);
    ForgeStandIn forge;
    Team team;
    team.start_server({"--no-agent"});
    team.start_agent("worker");
    Strings options = forge.options(team);
    append(options, {"--forge", is_gitlab ? "gitlab" : "github"});
    team.add_repository(options);
    team.workflow(matrix_workflow);
    team.release("go");
    team.push_quietly("refs/heads/master");
    const std::string base = Value(team.push_quietly())["after"].string();

    const auto read = [&](const char* name) {
        return value_or_throw(expr::parse_json(os::read_file(folder / name).value()));
    };
    const auto with_commit = [](const Value& payload, const Value& theirs, const std::string& ours) {
        return value_or_throw(expr::parse_json(replace_all(expr::to_json(payload), theirs.string(), ours)));
    };
    Value push = read(is_gitlab ? "gitlab/push.json" : "github/push.normal.json");
    push = with_commit(with_commit(push, push["before"], base), push["after"],
                       Value(team.push_quietly(push["ref"].string()))["after"].string());
    CHECK_EXIT(team.await_run(run_of(team.deliver(is_gitlab ? "Push Hook" : "push", push))), 0);
    const Value status = forge.await(head_of(team), "ciorch/CI/test (push)", "success");
    CHECK(status["path"].string() ==
          (is_gitlab ? "/projects/lab%2Fmodel/statuses/" : "/repos/lab/model/statuses/") + head_of(team));

    team.write("broken-1", "");
    team.push_quietly(is_gitlab ? "refs/merge-requests/3/head" : "refs/pull/2/head");
    Value request = read(is_gitlab ? "gitlab/merge_request.open.json" : "github/pull_request.opened.json");
    request = with_commit(
        request, is_gitlab ? request["object_attributes"]["last_commit"]["id"] : request["pull_request"]["head"]["sha"],
        head_of(team));
    team.deliver(is_gitlab ? "Merge Request Hook" : "pull_request", request);
    CHECK(forge.await(head_of(team), "ciorch/CI/test (pull_request)", is_gitlab ? "failed" : "failure")["description"]
              .string()
              .starts_with("2 of 3 passed; fails in"));
    if (is_gitlab) CHECK(forge.history("ref").back() == request["object_attributes"]["source_branch"].string());
}

TEST_CASE("a status is no greener than its job or a namesake") {
    ForgeStandIn forge;
    Team team;
    team.start_server();
    team.add_repository(forge.options(team));
    team.workflow("name: CI\n" + with_jobs(R"(
        tolerated: {runs-on: ubuntu-latest, continue-on-error: true, steps: [run: exit 1]}
        test: {runs-on: ubuntu-latest, steps: [run: exit 1]}
    )"));
    team.workflow("name: ci\n" + with_jobs("test: {runs-on: ubuntu-latest, steps: [run: await go]}"), "other.yml");
    team.push();
    forge.await(head_of(team), "ciorch/CI/tolerated (push)", "failure");
    forge.await(head_of(team), "ciorch/CI/test (push)", "failure");
    team.release("go");
    CHECK_EXIT(team.await_run(2), 0);
    forge.await(head_of(team), "ciorch/ci/test (push)", "failure");
}

TEST_CASE("a run whose called workflow could not be fetched can be rerun") {
    ForgeStandIn forge;
    Team team;
    team.start_server({}, "actions-url: file://" + team.env()["CIORCH_ACTIONS_URL"]);
    team.add_repository(forge.options(team));
    team.workflow("name: CI\n" + with_jobs("test: {uses: lab/shared/.github/workflows/test.yml@main}"));
    team.push();
    CHECK_THAT(forge.await(head_of(team), "ciorch/CI/test (push)", "failure")["description"].string(), has("0 of 1"));
    team.shell(R"(
        git init -q "$CIORCH_ACTIONS_URL/lab/shared" && cd "$CIORCH_ACTIONS_URL/lab/shared" && mkdir -p .github/workflows
        echo '{on: workflow_call, jobs: {a: {runs-on: linux, steps: [uses: actions/checkout@v4]}}}' > .github/workflows/test.yml
        git add . && git commit -qm workflow
    )");
    CHECK_EXIT(team.ciorch({"rerun", "1"}), 0);
    forge.await(head_of(team), "ciorch/CI/test (push)", "success");
}

TEST_CASE("statuses go to the project that the URL names") {
    ForgeStandIn forge;
    Team team;
    const std::string url = "http://127.0.0.1:1/upstream/project.git";
    team.shell(R"(git config --global "url.$REMOTE.insteadOf" )" + url);
    team.start_server();
    Strings options = forge.options(team);
    append(options, {"--url", url});
    team.add_repository(options);
    team.workflow("name: CI\n" + with_steps("- run: 'true'"));
    team.push();
    CHECK_THAT(forge.await(head_of(team), "ciorch/CI/job (push)", "success")["path"].string(),
               has("/repos/upstream/project/statuses/"));
}

TEST_CASE("a merge queue's run meets the check of the pull request, and a push has its own") {
    ForgeStandIn forge;
    Team team;
    team.start_server();
    team.add_repository(forge.options(team));
    team.workflow(R"(
        name: CI
        on: [push, pull_request, merge_group]
        jobs: {test: {runs-on: linux, steps: [run: test $GITHUB_EVENT_NAME != pull_request]}}
    )");
    team.workflow("name: T\non: [pull_request_target, merge_group]\njobs: {a: {runs-on: linux, steps: [run: 'true']}}",
                  "target.yml");
    team.workflow("name: P\non: [push, merge_group]\njobs: {a: {runs-on: linux, steps: [run: 'true']}}", "push.yml");
    team.push_quietly();
    const Value pushed = team.push_quietly("refs/heads/topic");
    const expr::Object own{{"full_name", Team::repository}};
    const expr::Object request{{"number", 1},
                               {"head", expr::Object{{"ref", "topic"}, {"sha", pushed["after"]}, {"repo", own}}},
                               {"base", expr::Object{{"ref", "main"}, {"repo", own}}}};
    team.deliver("pull_request", expr::Object{{"action", "opened"}, {"number", 1}, {"pull_request", request}});
    team.deliver("push", pushed);
    forge.await(head_of(team), "ciorch/CI/test (push)", "success");
    forge.await(head_of(team), "ciorch/CI/test (pull_request)", "failure");

    const Value queued = team.push_quietly("refs/heads/gh-readonly-queue/main/pr-1");
    const expr::Object group{{"head_ref", queued["ref"]}, {"head_sha", queued["after"]}};
    team.deliver("merge_group", expr::Object{{"action", "checks_requested"}, {"merge_group", group}});
    forge.await(head_of(team), "ciorch/CI/test (pull_request)", "success");
    forge.await(head_of(team), "ciorch/T/a (pull_request_target)", "success");
    forge.await(head_of(team), "ciorch/P/a (push)", "success");
}

TEST_CASE("no success reaches the forge while another event of its commit has not started its runs") {
    ForgeStandIn forge;
    Team team;
    team.start_server();
    team.add_repository(forge.options(team));
    team.workflow("name: A\non: {push: {branches: [main]}}\njobs: {job: {runs-on: linux, steps: [run: await a]}}",
                  "a.yml");
    team.workflow("name: B\non: {push: {branches: [topic]}}\njobs: {job: {runs-on: linux, steps: [run: await b]}}",
                  "b.yml");
    expr::Object push = team.push_quietly();
    team.deliver("push", push);
    forge.await(head_of(team), "ciorch/A/job (push)", "pending");
    team.shell(R"(git push -q origin HEAD:topic && mv "$REMOTE" "$REMOTE.away")");
    push.set("ref", "refs/heads/topic");
    team.send_webhook("push", expr::to_json(push));
    team.release("a");
    team.await_run(1);
    std::this_thread::sleep_for(std::chrono::milliseconds(300));
    team.shell(R"(mv "$REMOTE.away" "$REMOTE")");
    forge.await(head_of(team), "ciorch/A/job (push)", "success");
    CHECK(forge.history("state") == Strings{"pending", "pending", "success"});
    team.release("b");
}

TEST_CASE("a status stays pending until an earlier run of its name has ended too") {
    ForgeStandIn forge;
    Team team;
    team.start_server();
    team.add_repository(forge.options(team));
    team.workflow("name: CI\non: workflow_dispatch\njobs: {job: {runs-on: linux, steps: [run: await $GITHUB_RUN_ID]}}");
    team.push_quietly();
    for (int i = 0; i < 2; ++i) team.must({"dispatch", Team::repository, "ci.yml"});
    const std::string commit = head_of(team);
    team.release("2");
    team.await_run(2);
    // The statuses of a later commit come after all that was due for this one.
    team.push_quietly();
    team.release("3");
    team.must({"dispatch", Team::repository, "ci.yml"});
    const std::string name = "ciorch/CI/job (workflow_dispatch)";
    forge.await(head_of(team), name, "success");
    CHECK(forge.status(commit, name)["state"].string() == "pending");
    team.release("1");
    CHECK(forge.await(commit, name, "success")["target_url"].string().ends_with("/runs/2"));
}

TEST_CASE("a status that the forge refuses holds back the successes of later runs too") {
    ForgeStandIn forge;
    Team team;
    team.start_server();
    team.add_repository(forge.options(team));
    team.workflow("name: Bad\n" + with_steps("- run: await go; false"));
    team.workflow("name: Good\non: workflow_dispatch\njobs: {job: {runs-on: linux, steps: [run: 'true']}}", "good.yml");
    forge.fail_with(422, "ciorch/Bad", {});
    team.push();
    const std::string commit = head_of(team);
    if (GENERATE(false, true)) {
        team.release("go");
        team.await_run(1);
    }
    team.must({"dispatch", Team::repository, "good.yml", "--follow"});
    team.push_quietly();
    team.must({"dispatch", Team::repository, "good.yml", "--follow"});
    const std::string name = "ciorch/Good/job (workflow_dispatch)";
    forge.await(head_of(team), name, "success");
    CHECK(forge.status(commit, name)["state"].string() != "success");
    team.release("go");
}

TEST_CASE("the status of a fork's merge request on GitLab goes to the fork") {
    ForgeStandIn forge;
    Team team;
    serve_from_gitlab(team, forge);
    team.workflow(matrix_workflow);
    team.push_quietly();
    team.push_quietly("refs/merge-requests/3/head");
    const std::string body = replace_all(R"({"object_kind": "merge_request", "object_attributes": {
        "iid": 3, "action": "open", "state": "opened", "last_commit": {"id": "HEAD"},
        "source_branch": "topic", "source_project_id": 22, "source": {"path_with_namespace": "stranger/model"},
        "target_branch": "main", "target_project_id": 1, "target": {"path_with_namespace": "lab/model"}}})",
                                         "HEAD", head_of(team));
    team.send_webhook("Merge Request Hook", body);
    const Value status = forge.await(head_of(team), "ciorch/CI/test (pull_request)", "pending");
    CHECK(status["path"].string() == "/projects/22/statuses/" + head_of(team));
    CHECK(status["ref"].string() == "topic");
}

TEST_CASE("a status and a run that pass tell of the cells that did not") {
    ForgeStandIn forge;
    Team team;
    team.start_server();
    team.add_repository(forge.options(team));
    team.workflow("name: CI\n" + with_jobs("test: {uses: ./.github/workflows/called.yml}"));
    team.workflow(R"(
        on: workflow_call
        jobs:
          good: {runs-on: linux, steps: [run: 'true']}
          bad: {runs-on: linux, continue-on-error: true, steps: [run: 'false']}
          never: {runs-on: linux, if: false, steps: [run: 'true']}
    )",
                  "called.yml");
    const Value run = team.await_run(run_of(team.push())).report;
    CHECK(forge.await(head_of(team), "ciorch/CI/test (push)", "success")["description"].string() ==
          "1 of 2 passed, 1 failed under continue-on-error, 1 skipped");
    CHECK((run["tolerated"].to_number() == 1 && run["skipped"].to_number() == 1));
}

TEST_CASE("a status that passes tells of the rows that its tables have lost") {
    ForgeStandIn forge;
    Team team;
    team.start_server();
    team.add_repository(forge.options(team));
    team.workflow("name: CI\n" + with_jobs(R"(
        bench:
          runs-on: linux
          reports: {tables: [{name: t, path: t.csv, keys: [k], metrics: {v: {better: higher, tolerance: 5%}}}]}
          steps: [uses: actions/checkout@v4]
    )"));
    for (const auto& [rows, description] : {std::pair{"a,1\nb,1\n", "1 of 1 passed"},
                                            {"a,1\n", "1 of 1 passed; its tables lack 1 row of the baseline"}}) {
        team.write("t.csv", std::string("k,v\n") + rows);
        team.await_run(run_of(team.push()));
        CHECK(forge.await(head_of(team), "ciorch/CI/bench (push)", "success")["description"].string() == description);
    }
}
