// Two servers on one database and bucket, behind HAProxy.

#include <csignal>

#include "ciorch/net/server.hpp"

#include "support/team.hpp"

using namespace ciorch;
using namespace ciorch::test;

namespace {

/// The Team's own server leads at first. Its calls and its agent go through the load balancer.
class TwoServers : public Team {
public:
    explicit TwoServers(const std::string& more_config = {}, const Strings& arguments = {"--no-agent"})
        : Team(Setting::host, Backend::both) {
        const auto free_url = [] { return fmt::format("http://127.0.0.1:{}", net::listen_on_loopback().port); };
        first_url = free_url();
        second_url = free_url();
        config_ = fmt::format("secret-key-file: '{}'\ntimeouts: {{lease: 3s}}\n{}",
                              file_with(std::string(64, 'k')).native(), more_config);
        use_url(first_url);
        start_server(arguments, config_);
        add_repository();
        start_second();

        const std::string front = free_url();
        balancer_ = start_program_anew(
            {"haproxy", "-f",
             file_with(fmt::format(R"(
            listen ciorch
                mode http
                bind {}
                timeout connect 2s
                timeout client 1h
                timeout server 1h
                option httpchk GET /readyz
                default-server check inter 200ms rise 1 fall 2 on-marked-down shutdown-sessions
                server first {}
                server second {} backup
        )",
                                   address_of(front), address_of(first_url), address_of(second_url)))});
        use_url(front);
        eventually([&] { return is_ready(front); });
        start_agent("agent");
    }

    void start_second() {
        second = start_program_anew({"env", "CIORCH_HOME=" + (home() / "second").native(), env()["CIORCH"], "serve",
                                     "--no-agent", "--listen", address_of(second_url), "--config",
                                     file_with(config_ + config_of(storage()))});
        eventually([&] { return second->output().contains("Standing by"); });
    }

    static unsigned status_of(const std::string& url, const std::string& target) try {
        return net::Client({url, {}, {}, Duration(500)}).send({.target = target}).status;
    } catch (const net::Unreachable&) {
        return 0;
    }
    static bool is_ready(const std::string& url) { return status_of(url, "/readyz") == 200; }

    void await_takeover() const {
        eventually([&] { return is_ready(second_url) && is_ready(url()); });
    }

    std::string first_url;
    std::string second_url;
    std::unique_ptr<Running> second;

private:
    static std::string address_of(const std::string& url) { return url.substr(url.rfind('/') + 1); }

    std::string config_;
    std::unique_ptr<Running> balancer_;
};

constexpr const char* jobs_across_a_takeover = R"(
    before:
      runs-on: linux
      steps:
        - run: echo one; echo $RANDOM >> "$OUT/began"; await go; echo two; head -c 2M /dev/urandom > data; cksum data
        - {uses: actions/upload-artifact@v4, with: {name: data, path: data}}
    after:
      runs-on: linux
      needs: before
      steps:
        - uses: actions/checkout@v4
        - {uses: actions/checkout@v4, with: {ref: other, path: other}}
        - {uses: actions/download-artifact@v4, with: {name: data}}
        - run: cat file; test -s data; test "${{ secrets.KEY }}" = sesame
)";

bool has_balancer() {
    return has_storage_servers() && has_program("haproxy");
}

}  // namespace

TEST_CASE("a standby takes over a running job from a leader that is killed, stopped or paused") {
    if (!has_balancer()) return;
    TwoServers team;
    CHECK(TwoServers::status_of(team.second_url, "/healthz") == 200);
    CHECK(TwoServers::status_of(team.second_url, "/readyz") == 503);
    CHECK(TwoServers::status_of(team.second_url, "/api/v1/runs") == 503);
    CHECK_THAT(net::Client({team.second_url}).send({.target = "/metrics"}).body, has("ciorch_leader 0"));
    team.shell(R"(echo -n sesame | "$CIORCH" secret set lab/model KEY)");
    team.workflow(with_steps("- uses: actions/checkout@v4\n  if: false"));
    team.shell("head -c 50K /dev/urandom > ballast");
    team.await_run(run_of(team.push("refs/heads/other")));
    team.workflow(with_jobs(jobs_across_a_takeover));
    team.write("file", "the source is here");
    const expr::Value run = run_of(team.push());
    team.await("began");

    const int signal = GENERATE(SIGKILL, SIGTERM, SIGSTOP);
    CAPTURE(signal);
    kill(team.server_pid(), signal);
    team.await_takeover();
    // The standby has no snapshot and no mirror.
    team.shell(R"(rm -rf "$CIORCH_HOME"/server/data/*/{sources,mirrors})");
    kill(team.server_pid(), SIGCONT);
    team.release("go");

    const Done done = team.await_run(run);
    CHECK_EXIT(done, 0);
    CHECK_THAT(done.output, has("one\ntwo\n") && has("the source is here"));
    CHECK(done.cell("before")["attempt"].to_number() == 1);
    CHECK(nonblank_lines(team.read("began")).size() == 1);
    CHECK_EXIT(team.await_run(run_of(team.push())), 0);
    if (signal != SIGSTOP) return;

    eventually([&] { return team.server_output().contains("Standing by"); });
    CHECK_THAT(team.server_output(), has("this server no longer leads"));
    CHECK_THAT(team.ciorch({"runs"}).errors, has("is a standby"));
    team.second->signal(os::Signal::terminate);
    eventually([&] { return TwoServers::is_ready(team.first_url) && TwoServers::is_ready(team.url()); });
    CHECK_EXIT(team.ciorch({"rerun", run.to_string()}), 0);
}

TEST_CASE("a paused leader does not tell the checks that have waited for it that it is ready") {
    if (!has_balancer()) return;
    TwoServers team;
    kill(team.server_pid(), SIGSTOP);
    team.await_takeover();
    team.env()["LEADER"] = std::to_string(team.server_pid());
    team.env()["PORT"] = team.first_url.substr(team.first_url.rfind(':') + 1);
    CHECK_THAT(team.shell(R"(
        checks=()
        for _ in {1..20}; do
            exec {check}<> "/dev/tcp/127.0.0.1/$PORT"
            printf 'GET /readyz HTTP/1.0\r\n\r\n' >&$check
            checks+=($check)
        done
        kill -CONT $LEADER
        for check in "${checks[@]}"; do head -n 1 <&$check || true; done
    )"),
               !has("200"));
    eventually([&] { return team.server_output().contains("Standing by"); });
}

TEST_CASE("a leader whose connections the database has ended goes on with its jobs") {
    if (!has_balancer()) return;
    TwoServers team;
    team.second.reset();
    team.workflow(with_steps(R"(- run: seq 3; echo x > "$OUT/began"; await go; seq 4 6)"));
    const expr::Value run = run_of(team.push());
    team.await("began");
    psql(team.storage(), "SELECT pg_terminate_backend(pid) FROM pg_locks WHERE objid = current_schema()::regnamespace");
    team.release("go");
    eventually([&] {
        return team.server_output().contains("going on with 1 unfinished run") && TwoServers::is_ready(team.url());
    });
    const Done done = team.await_run(run);
    CHECK_EXIT(done, 0);
    CHECK_THAT(done.output, has("1\n2\n3\n4\n5\n6\n") && !has("attempt 2"));
}

TEST_CASE("the built-in agent of a deposed leader ends its jobs") {
    if (!has_balancer()) return;
    TwoServers team({}, {"--label", "here"});
    team.workflow(
        with_jobs(R"(job: {runs-on: here, steps: [run: 'exec 9> "$OUT/held"; flock 9; echo x >&9; sleep 600']})"));
    team.push();
    team.await("held");
    kill(team.server_pid(), SIGSTOP);
    team.await_takeover();
    kill(team.server_pid(), SIGCONT);
    eventually([&] { return team.is_unlocked("held"); });
}

TEST_CASE("the next leader stops a machine that the last one's pool has started") {
    if (!has_balancer()) return;
    const Project outside;
    TwoServers team(fmt::format(
        "pools: {{cloud: {{driver: command, labels: [cloud], start: [sh, -c, 'echo $CIORCH_NAME > \"{0}/started\"'], "
        "stop: [sh, -c, 'echo $CIORCH_NAME > \"{0}/stopped\"']}}}}\n",
        outside.out().native()));
    team.workflow(with_jobs("job: {runs-on: cloud, steps: [run: 'true']}"));
    const expr::Value run = run_of(team.push());
    const std::string machine = outside.await("started");
    team.stop_server(os::Signal::kill);
    team.await_takeover();
    CHECK(team.call(team.admin_token(), "POST", fmt::format("/api/v1/runs/{}/cancel", run.to_string())).ok());
    CHECK(outside.await("stopped") == machine);
}

TEST_CASE("a server that could not take over says so when it starts") {
    if (!has_storage_servers()) return;
    const Backend backend = GENERATE(Backend::postgres, Backend::both);
    Team team(Setting::host, backend);
    team.start_server({"--no-agent"});
    const auto error_for = [&](const store::StorageSettings& settings) {
        return team.shell(fmt::format(
            R"(CIORCH_HOME=~/other "$CIORCH" serve --no-agent --listen 127.0.0.1:0 --config '{}' 2>&1 || true)",
            team.file_with(config_of(settings)).native()));
    };
    CHECK_THAT(error_for(team.storage()),
               has(backend == Backend::both ? "must be a copy of the secret key" : "several servers need a bucket"));
    CHECK_THAT(error_for({team.storage().database, new_storage_settings(Backend::bucket).bucket}),
               has(backend == Backend::both ? "set 'bucket.url' to that" : "'ciorch migrate --back DIR'"));
    CHECK_THAT(error_for({replace_all(team.storage().database, "ciorch@", "nobody:hunter2@")}),
               has("nobody") && !has("hunter2"));
    CHECK_THAT(error_for({"postgresql://a:hunter2@[b"}), has("must be a URL of libpq") && !has("hunter2"));
    CHECK_THAT(team.run(with_steps("- run: 'true'")).errors,
               has("give local runs or another database another CIORCH_HOME"));
    team.stop_server(os::Signal::terminate);
    CHECK_THAT(team.ciorch({"serve", "--no-agent", "--listen", "127.0.0.1:0"}).errors, has("those settings again"));
    for (const store::StorageSettings& other : {new_storage_settings(Backend::bucket), new_storage_settings(backend)}) {
        CHECK_THAT(team.ciorch({"serve", "--no-agent", "--listen", "127.0.0.1:0", "--config",
                                team.file_with(config_of(other))})
                       .errors,
                   has("those settings again"));
    }
}

TEST_CASE("the alert rules are valid, and they and the dashboard name only metrics that there are") {
    if (!has_storage_servers() || !has_program("promtool")) return;
    Team team(Setting::host, Backend::both);
    team.start_server();
    team.add_repository();
    team.workflow(with_steps("- run: 'true'"));
    team.await_run(run_of(team.push()));
    // These two count only from their first event.
    team.env()["METRICS"] =
        team.call(team.admin_token(), "GET", "/metrics").body + "ciorch_agents_lost_total ciorch_statuses_total";
    team.env()["FILES"] = CIORCH_SOURCE_DIR "/packaging/monitoring";
    CHECK(
        team.shell(
                R"(for name in $(grep -rhoE 'ciorch_[a-z_]+' "$FILES"); do grep -qw $name <<< "$METRICS" || echo $name; done)")
            .empty());
    team.shell("promtool test rules '" CIORCH_SOURCE_DIR "/tests/packaging/alerts_test.yml'");
    CHECK_THAT(team.shell(R"(
        jq '{groups: [{name: "panels", rules: [.panels[].targets[] | {record: "panel", expr: (.expr | gsub("[$]__rate_interval"; "5m"))}]}]}' "$FILES/dashboard.json" > panels.yml
        promtool check rules --lint=none panels.yml 2>&1
    )"),
               has("SUCCESS"));
}
