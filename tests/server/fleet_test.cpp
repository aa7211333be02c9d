#include "ciorch/protocol/fleet.hpp"

#include "ciorch/protocol/frames.hpp"

#include "stand_ins.hpp"

using namespace ciorch;
using namespace ciorch::test;
using expr::Value;

TEST_CASE("source, actions, caches and artifacts reach an agent through the server") {
    Team team(Setting::automatic);
    team.shell(R"(
        git init -q "$CIORCH_ACTIONS_URL/lab/greet" && cd "$CIORCH_ACTIONS_URL/lab/greet"
        echo '{name: greet, description: greet, runs: {using: composite, steps: [{run: echo greeted, shell: bash}]}}' > action.yml
        git add . && git commit -qm action && git tag v1
    )");
    team.start_server({"--no-agent"}, "actions-url: file://" + team.env()["CIORCH_ACTIONS_URL"]);
    team.start_agent("one", {"--label", "one"});
    team.start_agent("two", {"--label", "two"});
    team.add_repository();
    team.write("source", "from git");
    team.workflow(with_jobs(R"(
        make:
          runs-on: one
          steps:
          - uses: actions/checkout@v4
          - uses: lab/greet@v1
          - run: mkdir made; cp source made/cached; head -c 3000000 /dev/urandom > model; sha256sum model > made/sum
          - uses: actions/cache/save@v4
            with: {path: made, key: k}
          - uses: actions/upload-artifact@v4
            with: {name: model, path: model}
        use:
          needs: make
          runs-on: [self-hosted, two]
          steps:
          - uses: actions/cache/restore@v4
            with: {path: made, key: k, fail-on-cache-miss: true}
          - uses: actions/download-artifact@v4
            with: {name: model}
          - run: sha256sum -c made/sum; echo cached $(cat made/cached)
    )"));
    const Done done = team.await_run(run_of(team.push()));
    CHECK_EXIT(done, 0);
    CHECK_THAT(done.output, has("\ngreeted") && has("cached from git") && has("model: OK"));
    CHECK(done.cell("use")["agent"].string() == "two");
    CHECK(done.report["actions"].members().size() == 1);
}

TEST_CASE("a job says what it waits for and starts when such an agent joins") {
    Team team;
    team.start_server({"--no-agent"});
    team.add_repository();
    team.workflow(with_jobs(R"(
        job:
          runs-on: ubuntu-latest
          resources: {gpus: 2}
          steps: [run: 'echo "GPUs $CUDA_VISIBLE_DEVICES"']
    )"));
    const Value run = run_of(team.push());
    CHECK(team.await_reason(run, "job") == "waits for an agent: there is none");
    team.start_agent("small", {"--gpu-ids", "0"});
    CHECK_THAT(team.await_reason(run, "job"), has("2 GPUs"));
    team.start_agent("large", {"--gpu-ids", "4,5"});
    CHECK_THAT(team.await_run(run).output, has("\nGPUs 4,5"));
}

TEST_CASE("an agent runs once, drains, and can be revoked") {
    Team team;
    team.start_server({"--no-agent"});
    team.add_repository();
    team.workflow(with_jobs(R"(
        job:
          runs-on: ubuntu-latest
          strategy: {matrix: {n: [1, 2, 3, 4]}}
          steps: [run: 'echo 1 > "$OUT/$RUNNER_NAME"; await go-$RUNNER_NAME']
    )"));
    const Value run = run_of(team.push());
    team.release("go-once");
    CHECK(team.start_agent("once", {"--once", "--parallel", "4"}).wait().ok());

    for (const std::string name : {"told", "signalled"}) {
        Running& agent = team.start_agent(name, {"--parallel", "1"});
        team.await(name);
        name == "told" ? void(team.must({"agents", "drain", name})) : agent.signal(os::Signal::terminate);
        eventually([&] { return team.must({"agents"}).contains("draining"); });
        team.release("go-" + name);
        CHECK(agent.wait().ok());
    }

    Running& revoked = team.start_agent("revoked");
    team.await("revoked");
    team.must({"agents", "revoke", "revoked"});
    CHECK(revoked.wait().code == 2);
    CHECK_THAT(revoked.output(), has("revoked"));
    team.release("go-last");
    team.start_agent("last");
    const Done done = team.await_run(run);
    CHECK_EXIT(done, 0);
    Strings agents;
    for (const Value& job : done.report["jobs"].items()) agents.push_back(job["agent"].string());
    CHECK(agents == Strings{"once", "told", "signalled", "last"});
}

TEST_CASE("an agent verifies the certificate and says why it cannot join") {
    Team team;
    make_certificate(team, "server");
    const std::string certificate = team.home() / "server.pem";
    team.start_server({"--no-agent"}, "tls: {certificate: server.pem, key: server.key}");
    CHECK(team.url().starts_with("https://"));
    const auto join_with = [&](const std::string& token, Strings more) {
        append(more, {"--server", team.url(), "--token-file", team.file_with(token)});
        more.insert(more.begin(), "agent");
        const Done done = team.ciorch(more);
        CHECK_EXIT(done, 2);
        return done.errors;
    };
    CHECK_THAT(join_with(team.token("agent"), {}), has("certificate"));
    CHECK_THAT(join_with("ciorch_0123", {"--ca-file", certificate}), has("token is not known"));
    CHECK_THAT(join_with(team.token("admin"), {"--ca-file", certificate}), has("role agent"));
    team.start_agent("worker", {"--ca-file", certificate});
}

TEST_CASE("an agent that speaks another version or nonsense is refused and harms nobody") {
    Team team;
    team.start_server();
    team.add_repository();
    team.workflow(with_steps("- run: echo 1 > \"$OUT/started\"; await go"));
    const Value run = run_of(team.push());
    team.await("started");

    net::Client client({team.url(), {}, {{"Authorization", "Bearer " + team.token("agent")}}});
    const auto connect = [&](std::int64_t version) {
        return client.open_socket(fmt::format("{}?protocol={}", protocol::fleet_path, version));
    };
    CHECK_THAT(connect(protocol::version + 1).error().error_message(), has("upgrade ciorch on the server"));

    const Json machine{{"labels", Json::array({"odd"})}, {"slots", 1}};
    const auto hello = protocol::to_bytes(protocol::Hello{std::string(32, 'k'), "odd", machine});
    const auto result = protocol::to_bytes(
        protocol::Events{1, 0, protocol::frame_of(protocol::JobEvent(protocol::JobResult{Conclusion::success}))});
    for (const Strings& messages : {Strings{"{"}, Strings{result}, Strings{hello, hello}, Strings{hello, result},
                                    Strings{protocol::to_bytes(protocol::Hello{"short", "odd", machine})}}) {
        const auto socket = connect(protocol::version).value();
        for (const auto& message : messages) socket->send(message);
        std::string said;
        while (const auto answer = socket->receive()) said += *answer;
        CHECK_THAT(said, has("the server refuses this agent"));
    }
    CHECK(team.look(run).report["status"].string() == "in_progress");
    team.release("go");
    CHECK_EXIT(team.await_run(run), 0);
}

TEST_CASE("a working tree runs on the fleet and streams back") {
    Team team(Setting::automatic);
    team.start_server({"--no-agent"});
    team.start_agent("worker");
    team.add_repository({"--tree-secrets"});
    team.must({"secret", "set", Team::repository, "SHARED", "--file", team.file_with("of-the-repository")});
    team.must({"secret", "set", Team::repository, "DEPLOY", "--environment", "live", "--file", team.file_with("key")});
    team.workflow(with_jobs(R"(
        test:
          runs-on: ubuntu-latest
          environment: live
          strategy: {matrix: {n: [1, 2]}}
          steps:
          - uses: actions/checkout@v4
          - env: {SHARED: '${{ secrets.SHARED }}', DEPLOY: '${{ secrets.DEPLOY }}', OWN: '${{ secrets.OWN }}'}
            run: echo "$(cat edited untracked) ${#SHARED} ${#DEPLOY} ${#OWN} $OWN"; exit $(cat code)
          - {name: slow, run: exit 9}
        other:
          runs-on: ubuntu-latest
          steps: [run: exit 9]
    )"));
    team.write("edited", "old");
    team.push();
    team.must({"cancel", "1", "--force"});
    team.write("edited", "new-");
    team.write("untracked", "file");
    team.env()["CIORCH_TOKEN"] = team.token("developer");
    const Path report = team.out() / "report.json";
    const Strings command{"run",   "--server", team.url(),    "--repo",   Team::repository,
                          "--job", "test",     "--matrix",    "n=2",      "--skip-step",
                          "slow",  "--secret", "OWN=private", "--report", report};

    team.write("code", "0");
    const Done done = team.ciorch(command);
    CHECK_EXIT(done, 0);
    CHECK_THAT(done.output, has("new-file 17 0 7 ***"));
    CHECK_THAT(team.read("report.json"), has("test/n=2") && !has("test/n=1"));
    CHECK(team.look("last").report["trust"].string() == "tree");
    team.write("code", "1");
    CHECK_EXIT(team.ciorch(command), 1);

    team.env()["CIORCH_TOKEN"] = team.token("viewer");
    CHECK_THAT(team.ciorch(command).errors, has("role developer"));
}

TEST_CASE("a job that waits for a local run's GPU times out in the end", "[sqlite]") {
    Team team;
    team.start_server({"--gpu-ids", "0"}, "timeouts: {queue: 2s}");
    team.add_repository();
    const std::string jobs = with_jobs(R"(
        job:
          runs-on: ubuntu-latest
          resources: {gpus: 1}
          steps: [run: 'echo 1 > "$OUT/held"; sleep 600']
    )");
    const Running local = team.start(jobs, {"--gpu-ids", "0"});
    team.await("held");
    eventually([&] { return !team.get("/agents")["agents"].items().empty(); });
    team.workflow(jobs);
    const Done done = team.await_run(run_of(team.push()));
    CHECK_EXIT(done, 1);
    CHECK_THAT(done.cell("job")["reason"].string(), has("what other processes hold"));
}

TEST_CASE("an agent with a full disk takes no job") {
    if (!has_sandbox()) return;
    Team team;
    team.start_server({"--no-agent"});
    team.add_repository();
    const Running agent = team.start_program(
        {"unshare", "-Urm", "bash", "-c",
         R"(mkdir ~/small && mount -t tmpfs -o size=1m none ~/small && CIORCH_HOME=~/small exec "$CIORCH" agent "$@")",
         "", "--server", team.url(), "--token-file", team.file_with(team.token("agent"))});
    eventually([&] { return team.must({"agents"}).contains("has a full disk"); });
    team.workflow(with_steps("- run: 'true'"));
    const Value run = run_of(team.push());
    CHECK_THAT(team.await_reason(run, "job"), has("has a full disk"));
    team.start_agent("roomy");
    CHECK(team.await_run(run).cell("job")["agent"].string() == "roomy");
}
