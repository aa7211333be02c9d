#include <future>

#include "ciorch/expr/json.hpp"

#include "support/team.hpp"

using namespace ciorch;
using namespace ciorch::test;
using expr::Object;
using expr::Value;

namespace {

std::string triggered_by(const std::string& triggers, const std::string& script = "echo ran") {
    return fmt::format(
        "on: {}\njobs:\n  job:\n    runs-on: ubuntu-latest\n    steps:\n    - uses: actions/checkout@v4\n"
        "    - run: |\n        {}\n",
        triggers, script);
}

std::size_t run_count(const Team& team) {
    return team.get("/runs")["runs"].items().size();
}

}  // namespace

TEST_CASE("a signed push runs the workflow and the files of its own commit") {
    Team team(Setting::automatic);
    team.start_server();
    team.add_repository();
    team.workflow(triggered_by("push", "echo \"first $(cat file) $GITHUB_SHA $GITHUB_REF $GITHUB_ACTOR\""));
    team.write("file", "one");
    Object early = team.push_quietly();
    team.workflow(triggered_by("push", "echo second"));
    team.write("file", "two");
    team.push_quietly();

    early.set("repository", Object{{"full_name", Team::repository}, {"clone_url", (team.out() / "none").native()}});
    const Done done = team.await_run(run_of(team.deliver("push", early)));
    CHECK_EXIT(done, 0);
    CHECK_THAT(done.output, has(fmt::format("first one {} refs/heads/main developer", early.find("after")->string())));
    CHECK(done.cell("job")["agent"].string() == "built-in");
}

TEST_CASE("a webhook is checked before it is read and a redelivery starts nothing") {
    Team team;
    team.start_server();
    team.add_repository();
    team.workflow(triggered_by("push"));
    const std::string body = expr::to_json(team.push_quietly());

    CHECK(team.call("", "POST", "/hooks/lab/model", body).status == 401);
    CHECK(team.call("", "POST", "/hooks/lab/model", "{ no json").status == 401);
    CHECK(team.call("", "POST", "/hooks/lab/unknown", body).status == 401);
    CHECK(team.send_webhook("push", "{ no json").status == 400);
    CHECK(team.send_webhook("push", R"({"ref": "refs/heads/main", "after": "--upload-pack=x"})").status == 400);
    CHECK(team.send_webhook("push", std::string(26 << 20, ' ')).status == 413);
    CHECK(team.send_webhook("push", body, "one").status == 202);
    CHECK(team.send_webhook("push", body, "one").status == 200);
    CHECK(team.send_webhook("push", body, "another").status == 200);
    CHECK_EXIT(team.await_run(run_of(team.await_delivery(1))), 0);
    CHECK(run_count(team) == 1);
}

TEST_CASE("of webhooks that come at once each is stored, and each repeat is known") {
    Team team;
    team.start_server({"--no-agent"});
    team.add_repository();
    std::vector<std::future<net::Answer>> answers;
    answers.reserve(60);
    for (int i = 0; i < 60; ++i) {
        answers.push_back(std::async(std::launch::async, [&team, id = std::to_string(i / 2)] {
            return team.send_webhook("issues", fmt::format(R"({{"action": "opened", "number": {}}})", id), id);
        }));
    }
    std::map<std::string, std::multiset<unsigned>> statuses;
    for (auto& each : answers) {
        const net::Answer answer = each.get();
        statuses[expr::parse_json(answer.body).value()["delivery"].to_string()].insert(answer.status);
    }
    CHECK(statuses.size() == 30);
    for (const auto& [delivery, its] : statuses) CHECK(its == std::multiset{200U, 202U});
    CHECK(team.get("/repos/lab/model/deliveries?limit=100")["deliveries"].items().size() == 30);
}

TEST_CASE("on GitLab the same body with a new id is a new event") {
    Team team;
    team.start_server();
    team.add_repository({"--forge", "gitlab"});
    team.workflow(triggered_by("push"));
    Object payload = team.push_quietly("refs/tags/v1");
    payload.set("object_kind", "tag_push");
    payload.set("project", Object{{"path_with_namespace", Team::repository}, {"default_branch", "main"}});
    for (const auto& [id, status] : {std::pair{"one", 202U}, {"one", 200U}, {"two", 202U}})
        CHECK(team.send_webhook("Tag Push Hook", expr::to_json(payload), id).status == status);
    run_of(team.await_delivery(2));
    CHECK(run_count(team) == 2);
}

TEST_CASE("a delivery says why it started no run") {
    Team team;
    team.start_server();
    team.add_repository();
    CHECK_THAT(reasons_of(team.push()), has("has no workflow"));
    team.workflow(triggered_by("{push: {branches: [main, 'topic*'], paths: ['src/**']}}"));
    CHECK_THAT(reasons_of(team.push()), has("no run") && has("path filter"));
    team.write("src/a", "1");
    CHECK_THAT(reasons_of(team.push("refs/heads/main", "wait [skip ci]")), has("skip CI"));
    CHECK_THAT(reasons_of(team.push("refs/heads/other")), has("no run") && has("branch 'other'"));
    CHECK_THAT(reasons_of(team.push("refs/tags/v1")), has("no run") && has("tag"));
    // A new branch is compared with where it left the default branch.
    CHECK_THAT(reasons_of(team.push("refs/heads/topic1")), has("no run") && has("path filter"));
    Object deletion = team.push_quietly("refs/heads/topic1");
    deletion.set("after", std::string(40, '0'));
    deletion.set("deleted", true);
    CHECK_THAT(reasons_of(team.deliver("push", deletion)), has("was deleted"));
    CHECK(run_count(team) == 0);
    CHECK_THAT(team.must({"repo", "deliveries", Team::repository}), has("skip CI") && has("push by webhook"));

    team.write("src/a", "2");
    CHECK_EXIT(team.await_run(run_of(team.push("refs/heads/topic2"))), 0);
    team.shell("git reset -q --hard HEAD~");
    CHECK_EXIT(team.await_run(run_of(team.push("refs/heads/topic2", "forced"))), 0);
}

TEST_CASE("a broken workflow is a failed run with its diagnostics") {
    Team team;
    team.start_server();
    team.add_repository();
    team.workflow("on: push\njobs:\n  job:\n    runs-on: ubuntu-latest\n    stepz: []", "broken.yml");
    team.workflow(triggered_by("push"), "good.yml");
    const Value delivery = team.push();
    const Done broken = team.await_run(run_of(delivery, "broken.yml"));
    CHECK(broken.report["conclusion"].string() == "failure");
    CHECK_THAT(broken.output, has(".github/workflows/broken.yml:5:5: error") && has("stepz"));
    CHECK_EXIT(team.await_run(run_of(delivery, "good.yml")), 0);
}

TEST_CASE("a pull request builds its merge with the base") {
    Team team;
    team.start_server();
    team.add_repository();
    team.workflow(triggered_by("pull_request", "echo \"$GITHUB_REF has\" * $(git cat-file -p HEAD | grep -c ^parent)"));
    team.push_quietly();
    team.write("of-base", "base");
    team.push_quietly();
    team.shell("git reset -q --hard HEAD~");
    team.write("of-topic", "");
    CHECK_THAT(team.await_run(run_of(team.propose(7))).output, has("refs/pull/7/merge has of-base of-topic 2"));

    CHECK_THAT(reasons_of(team.propose(7, false, "labeled")), has("no run"));
    team.write("of-base", "topic");
    CHECK_THAT(reasons_of(team.propose(7, false, "synchronize")), has("cannot be merged into main"));
}

TEST_CASE("other events reach the workflows that name them") {
    Team team;
    team.start_server();
    team.add_repository();
    team.workflow(triggered_by("{issue_comment: {types: [created]}}", "echo said ${{ github.event.comment.body }}"));
    team.push_quietly();
    const Object comment{{"body", "retest"}};
    const Value delivery = team.deliver("issue_comment", Object{{"action", "created"}, {"comment", comment}});
    CHECK_THAT(team.await_run(run_of(delivery)).output, has("said retest"));
    CHECK_THAT(reasons_of(team.deliver("issue_comment", Object{{"action", "edited"}})), has("no run"));
}

TEST_CASE("a delivery waits while its repository cannot be reached and outlives the server") {
    Team team;
    team.start_server();
    team.add_repository();
    team.workflow(triggered_by("push"));
    const Object payload = team.push_quietly();
    team.shell(R"(mv "$REMOTE" "$REMOTE.away")");
    CHECK(team.send_webhook("push", expr::to_json(payload)).status == 202);
    eventually([&] { return team.must({"repo", "deliveries", Team::repository}).contains("pending: "); });
    team.stop_server(os::Signal::kill);
    team.shell(R"(mv "$REMOTE.away" "$REMOTE")");
    team.start_server();
    CHECK_EXIT(team.await_run(run_of(team.await_delivery(1))), 0);
}

TEST_CASE("a dispatch takes checked inputs and a completed run starts its followers") {
    Team team;
    team.start_server();
    team.add_repository();
    team.workflow(
        "name: Train\n" +
            triggered_by("{workflow_dispatch: {inputs: {size: {type: choice, options: [s, l], required: true}}}}",
                         "echo size ${{ inputs.size }} on $GITHUB_REF"),
        "train.yml");
    team.workflow(triggered_by("{workflow_run: {workflows: [Train], types: [completed]}}",
                               "echo after ${{ github.event.workflow_run.conclusion }} > \"$OUT/followed\""),
                  "follow.yml");
    team.push_quietly();
    team.push_quietly("refs/tags/v1");

    const auto dispatch = [&](Strings more) {
        more.insert(more.begin(), {"dispatch", Team::repository});
        return team.ciorch(more);
    };
    CHECK_THAT(dispatch({"train.yml"}).errors, has("size"));
    CHECK_THAT(dispatch({"train.yml", "--input", "size=xl"}).errors, has("xl"));
    CHECK_THAT(dispatch({"trian.yml"}).errors, has("no workflow"));
    CHECK_THAT(dispatch({"train.yml", "--ref", "none"}).errors, has("no branch or tag"));
    const Done done = dispatch({"train.yml", "--input", "size=l", "--ref", "v1", "--follow"});
    CHECK_EXIT(done, 0);
    CHECK_THAT(done.output, has("size l on refs/tags/v1"));
    CHECK(team.await("followed") == "after success");
}

TEST_CASE("a schedule that was due while the server was away runs once", "[sqlite]") {
    if (!has_program("sqlite3")) return;
    Team team;
    team.workflow(triggered_by("{schedule: [{cron: '30 4 1 1 *', timezone: Asia/Tokyo}]}",
                               "echo \"due ${{ github.event.schedule }}\""));
    team.start_server();
    team.add_repository();
    team.push();
    team.deliver("issue_comment", Object{{"action", "created"}});
    team.stop_server(os::Signal::terminate);
    team.shell(R"(sqlite3 "$CIORCH_HOME/server/registry.db" "UPDATE entries SET record = '{\"time\": 1}'
                  WHERE kind = 'moment'")");
    team.start_server();
    eventually([&] { return run_count(team) > 0; });
    CHECK_THAT(team.await_run("last").output, has("due 30 4 1 1 *"));
    team.stop_server(os::Signal::terminate);
    team.start_server();
    team.deliver("issue_comment", Object{{"action", "edited"}});
    CHECK(run_count(team) == 1);
}

TEST_CASE("concurrency groups reach across runs") {
    Team team;
    team.start_server();
    team.add_repository();
    const std::string body = triggered_by("push", "echo 1 > \"$OUT/$GITHUB_RUN_ID\"; await go");
    const auto conclusions = [&](const std::string& concurrency, const std::string& second_awaits) {
        team.workflow("concurrency: " + concurrency + "\n" + body);
        team.await(run_of(team.push()).to_string());
        team.await_delivery(team.push()["id"]);
        CHECK_THAT(team.look(2).report["reason"].string(), has(second_awaits));
        team.push();
        if (second_awaits.empty()) team.await("3");
        team.release("go");
        Strings all;
        for (int run = 1; run <= 3; ++run) all.push_back(team.await_run(run).report["conclusion"].string());
        return join(all, " ");
    };
    SECTION("one waits, and a newer one replaces it") {
        CHECK(conclusions("deploy", "deploy") == "success cancelled success");
    }
    SECTION("all wait in a queue") {
        CHECK(conclusions("{group: deploy, queue: max}", "deploy") == "success success success");
    }
    SECTION("a newer one cancels") {
        CHECK(conclusions("{group: deploy, cancel-in-progress: true}", "") == "cancelled cancelled success");
    }
}

TEST_CASE("a deployment runs on its branch or tag, and never on a fork's commit") {
    Team team;
    team.start_server();
    team.add_repository();
    team.workflow(
        triggered_by("[deployment, deployment_status]", "echo \"on [$GITHUB_REF] $(git log -1 --format=%s)\""));
    const Value first = Value(team.push_quietly("refs/heads/main", "first"))["after"];
    team.push_quietly();
    const Value tagged = Value(team.push_quietly("refs/tags/v1", "tagged"))["after"];
    const Value forked = Value(team.push_quietly("refs/pull/1/head"))["after"];
    const auto deploy = [&](const Value& ref, const Value& commit, const std::string& event = "deployment") {
        return team.deliver(event,
                            Object{{"action", "created"}, {"deployment", Object{{"ref", ref}, {"sha", commit}}}});
    };
    CHECK_THAT(team.await_run(run_of(deploy("main", first))).output, has("on [refs/heads/main] first"));
    CHECK_THAT(team.await_run(run_of(deploy("v1", tagged, "deployment_status"))).output,
               has("on [refs/tags/v1] tagged"));
    CHECK_THAT(team.await_run(run_of(deploy(first, first))).output, has("on [] first"));
    CHECK_THAT(team.await_run(run_of(deploy("main", tagged))).output, has("on [] tagged"));
    CHECK_THAT(reasons_of(deploy(forked, forked)), has("on no branch or tag"));
}
