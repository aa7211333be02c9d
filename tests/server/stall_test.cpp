// One slow or broken thing must hold up nothing else.
#include <sqlite3.h>

#include "ciorch/base/json.hpp"
#include "ciorch/expr/json.hpp"

#include "stand_ins.hpp"

using namespace ciorch;
using namespace ciorch::test;
using expr::Value;

namespace {

/// Holds the write lock of a database, as another process may.
class WriteLock {
public:
    explicit WriteLock(const Path& file) {
        sqlite3* opened = nullptr;
        REQUIRE(sqlite3_open(file.c_str(), &opened) == SQLITE_OK);
        database_.reset(opened);
        sqlite3_busy_timeout(opened, 20'000);
        REQUIRE(sqlite3_exec(opened, "BEGIN IMMEDIATE", nullptr, nullptr, nullptr) == SQLITE_OK);
    }

private:
    std::unique_ptr<sqlite3, int (*)(sqlite3*)> database_{nullptr, sqlite3_close};
};

std::size_t thread_count(const Team& team) {
    return os::list_folder(fmt::format("/proc/{}/task", team.server_pid())).size();
}

}  // namespace

TEST_CASE("a commit that is too large to read holds up no later delivery") {
    Team team;
    team.start_server();
    team.add_repository();
    team.workflow(with_steps("- run: 'true'"));
    team.shell("for i in $(seq 65); do head -c 4M /dev/zero | tr '\\0' '#' > .github/workflows/large$i.yml; done");
    CHECK_FALSE(reasons_of(team.push("refs/heads/large")).empty());
    team.shell("rm .github/workflows/large*");
    CHECK_EXIT(team.await_run(run_of(team.push())), 0);
}

TEST_CASE("a host of called workflows that never answers holds up no other branch") {
    const net::Listener silent = net::listen_on_loopback();
    Team team;
    team.start_server({}, fmt::format("actions-url: http://127.0.0.1:{}", silent.port));
    team.add_repository();
    team.workflow(with_jobs("far: {uses: other/repository/.github/workflows/called.yml@main}"));
    CHECK(team.send_webhook("push", expr::to_json(team.push_quietly("refs/heads/far"))).status == 202);
    team.workflow(with_steps("- run: 'true'"));
    const Done done = team.await_run(run_of(team.push()));
    CHECK(done.conclusions() == "job:success");
}

TEST_CASE("the server answers while another process writes to its database") {
    Team team;
    team.start_server();
    team.add_repository();
    team.workflow(with_steps(R"(
        - run: echo 1 > "$OUT/started"; await locked
        - run: echo 1 > "$OUT/second"; await unlocked
    )"));
    const Value run = run_of(team.push());
    team.await("started");
    {
        const WriteLock lock(team.state() / "ciorch.db");
        team.release("locked");
        team.await("second");
        // Each would wait for as long as the lock is held if the coordinator did.
        eventually([&] { return team.call("", "GET", "/healthz").status == 503; });
        CHECK(team.get("/agents")["agents"].items().size() == 1);
        CHECK(team.look(run).report["status"].string() == "in_progress");
    }
    team.release("unlocked");
    const Done done = team.await_run(run);
    CHECK_EXIT(done, 0);
    CHECK(done.steps() == "success success");
}

TEST_CASE("a request that meets a busy database may be tried again") {
    Team team;
    team.start_server();
    team.add_repository();
    team.workflow(with_jobs(R"(
        job:
          runs-on: ubuntu-latest
          reports: {junit: t.xml}
          steps:
          - run: echo '<testsuite><testcase name="t"/></testsuite>' > t.xml
    )"));
    CHECK_EXIT(team.await_run(run_of(team.push())), 0);
    const std::string token = team.token("developer");
    const std::string target = GENERATE("/api/v1/runs/1/accept", "/api/v1/runs/1/rerun");
    {
        const WriteLock lock(team.state() / "ciorch.db");
        CHECK(team.call(token, "POST", target).status == 503);
    }
    CHECK(team.call(token, "POST", target).ok());
}

TEST_CASE("a working tree whose called workflow cannot be fetched now may be sent again") {
    net::Listener listener = net::listen_on_loopback();
    const HttpServer outage(std::move(listener.socket), {}, [](const net::Request&) { return net::Response{503}; });
    Team team;
    team.start_server({}, fmt::format("actions-url: http://127.0.0.1:{}", listener.port));
    team.add_repository();
    const Json texts =
        Json::array({Json::array({"ci.yml", "on: push\njobs: {far: {uses: other/repository/called.yml@main}}"})});
    const Json workflow{{"path", "ci.yml"}, {"texts", texts}};
    const net::Answer answer =
        team.call(team.token("developer"), "POST", fmt::format("/api/v1/repos/{}/trees", Team::repository),
                  json::dump({{"workflows", Json::array({workflow})}}) + "\n");
    CHECK_THAT(answer.body, has("cannot call"));
    CHECK(answer.status == 503);
}

TEST_CASE("an agent that cannot start jobs is set aside and they run on another") {
    Team team;
    team.start_server({"--no-agent"});
    team.start_agent("broken", {"--parallel", "2"});
    const Path work = team.state().parent_path() / "broken" / "work";
    os::remove_tree(work);
    os::write_file(work, "");
    team.add_repository();
    team.workflow(with_jobs(R"(
        job:
          runs-on: ubuntu-latest
          strategy: {matrix: {n: [1, 2, 3, 4, 5, 6]}}
          steps: [run: 'echo "$RUNNER_NAME" >> "$OUT/ran"']
    )"));
    const Value run = run_of(team.push());
    eventually([&] { return team.must({"agents"}).contains("could not start a job"); });
    team.start_agent("sound");
    CHECK_EXIT(team.await_run(run), 0);
    CHECK(nonblank_lines(team.read("ran")) == Strings(6, "sound"));
}

TEST_CASE("repositories and followers of a run add no threads to the server") {
    Team team;
    team.start_server({"--no-agent"});
    team.add_repository();
    team.workflow(with_steps("- run: 'true'"));
    team.push();
    const std::size_t before = thread_count(team);

    for (int index = 0; index < 20; ++index)
        team.must({"repo", "add", fmt::format("lab/other{}", index), "--url", team.remote(), "--forge", "git", "--poll",
                   "off"});
    team.env()["TOKEN"] = team.token("viewer");
    team.env()["URL"] = team.url();
    const Running followers = team.start_program({"bash", "-c", R"(
        for i in $(seq 100); do
            exec {socket}<> "/dev/tcp/127.0.0.1/${URL##*:}"
            printf 'GET /api/v1/runs/1/events HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer %s\r\n\r\n' "$TOKEN" >&$socket
            read -r status <&$socket; echo "$status" >> "$OUT/statuses"
        done
        echo 1 > "$OUT/following"; exec sleep 600
    )"});
    team.await("following");
    CHECK(std::ranges::count_if(nonblank_lines(team.read("statuses")),
                                [](const std::string& line) { return line.contains(" 200 "); }) == 100);
    // libcurl and git may have had one for a moment.
    eventually([&] { return thread_count(team) <= before; });
}
