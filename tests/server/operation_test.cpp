#include "ciorch/expr/json.hpp"
#include "ciorch/server/daemon.hpp"

#include "support/team.hpp"

using namespace ciorch;
using namespace ciorch::test;
using expr::Value;

namespace {

constexpr const char* keeping_steps = R"(
    - uses: actions/checkout@v4
    - run: echo 1 > "$OUT/started-$GITHUB_RUN_ID"; await go; echo read $(cat file) $(echo ${{ secrets.KEY }} | rev)
    - uses: actions/upload-artifact@v4
      with: {name: result, path: file}
)";

}  // namespace

TEST_CASE("the OpenAPI file has every route and no other") {
    const Value api = value_or_throw(expr::parse_json(os::read_file(CIORCH_SOURCE_DIR "/docs/openapi.json").value()));
    std::set<std::string> described;
    for (const auto& [path, methods] : api["paths"].members()) {
        for (const auto& [method, operation] : methods.members()) {
            if (method != "parameters") described.insert(fold_case(method) + " " + path);
        }
    }
    const Strings routes = server::route_names();
    CHECK(described == std::set(routes.begin(), routes.end()));

    Team team;
    team.start_server();
    team.add_repository();
    team.workflow(with_steps(keeping_steps));
    team.write("file", "x");
    team.release("go");
    const Value delivery = team.push();
    const Value run = team.await_run(1).report;
    const Value job = run["jobs"].items().at(0);
    for (const auto& [name, example] : {std::pair{"Run", run},
                                        {"Job", job},
                                        {"Step", job["steps"].items().at(0)},
                                        {"Delivery", delivery},
                                        {"Artifact", team.get("/runs/1/artifacts")["artifacts"].items().at(0)},
                                        {"Agent", team.get("/agents")["agents"].items().at(0)},
                                        {"Repository", team.get("/repos/lab/model")}}) {
        CHECK(api["components"]["schemas"][name]["properties"].members().keys() == example.members().keys());
    }
}

TEST_CASE("the history commands work through the API") {
    Team team;
    team.start_server();
    team.add_repository();
    team.workflow(with_steps(keeping_steps));
    team.write("file", "content");
    team.push();
    team.push();
    team.push();
    team.await("started-3");

    const Project elsewhere;
    const Strings access{"--server", team.url(), "--token-file", team.file_with(team.token("developer") + "\r\n")};
    const auto remotely = [&](Strings arguments) {
        append(arguments, access);
        return elsewhere.ciorch(arguments);
    };
    Strings follow{CIORCH_PROGRAM, "logs", "last", "-f"};
    append(follow, access);
    Running follower = elsewhere.start_program(follow);
    CHECK_EXIT(remotely({"cancel", "2"}), 0);
    CHECK(team.await_run(2).report["conclusion"].string() == "cancelled");
    team.release("go");
    CHECK(follower.wait().ok());
    CHECK_THAT(follower.output(), has("read content"));
    team.await_run(1);

    for (const Strings& command : {Strings{"runs", "--json"}, Strings{"show", "1", "--json"}, Strings{"show", "2"},
                                   Strings{"logs", "3", "job"}, Strings{"artifacts", "1", "--json"}})
        CHECK(remotely(command).all() == team.ciorch(command).all());
    CHECK_EXIT(remotely({"artifacts", "1", "--to", "got"}), 0);
    CHECK(os::read_file(elsewhere.root() / "got/result/file") == "content");
    CHECK_THAT(remotely({"rerun", "2"}).output, has("read content"));
    CHECK_THAT(remotely({"show", "99"}).errors, has("no run 99"));

    const Value page = team.get("/runs?limit=3");
    CHECK(page["runs"].items().size() == 3);
    const Value rest = team.get("/runs?limit=3&before=" + page["next"].to_string());
    CHECK(rest["runs"].items().size() == 1);
    CHECK(rest["next"].is_null());
}

TEST_CASE("events stream a run until its end and metrics count it") {
    Team team;
    team.start_server();
    team.add_repository();
    team.workflow(with_steps("- run: await go"));
    team.push();
    const std::string viewer = team.token("viewer");
    std::string events;
    net::Client({team.url(), {}, {{"Authorization", "Bearer " + viewer}}})
        .send({.target = "/api/v1/runs/1/events", .consume = [&](std::string_view piece) {
                   events += piece;
                   if (events.contains("in_progress")) team.release("go");
               }});
    CHECK_THAT(events, has("event: job\n") && has("\"success\"") && has("event: end\n"));
    CHECK_THAT(team.call(viewer, "GET", "/metrics").body,
               has("ciorch_agents{state=\"connected\"} 1\n") &&
                   has("ciorch_runs_total{conclusion=\"success\",repository=\"lab/model\"} 1\n"));
}

TEST_CASE("a malformed request gets a refusal that names the cause") {
    Team team;
    team.start_server({"--no-agent"});
    team.add_repository();
    const std::string admin = team.token("admin");
    for (const auto& [method, target, body, status, cause] :
         std::vector<std::tuple<std::string, std::string, std::string, unsigned, std::string>>{
             {"GET", "/api/v1/nothing", "", 404, "nothing"},
             {"DELETE", "/api/v1/runs", "", 405, "GET"},
             {"GET", "/api/v1/runs?limit=-1", "", 400, "limit"},
             {"GET", "/api/v1/runs?limt=1", "", 400, "limt"},
             {"GET", "/api/v1/repos/lab/modle", "", 404, "lab/model"},
             {"POST", "/api/v1/tokens", "{", 400, "not JSON"},
             {"POST", "/api/v1/tokens", R"({"role": 1})", 400, "role"},
             {"POST", "/api/v1/tokens", std::string(2 << 20, ' '), 413, "limit"},
             {"POST", "/api/v1/repos", R"({"name": "a/b", "url": "--x:", "forge": "git"})", 400, "git URL"},
             {"POST", "/api/v1/repos", R"({"name": "../b", "url": "/b", "forge": "git"})", 400, "OWNER/NAME"},
             {"POST", "/api/v1/repos", R"({"name": "Lab/Model", "url": "/b", "forge": "git"})", 409, "already"},
             {"POST", "/api/v1/repos/lab/model/trees", "{}\nrubbish", 400, "workflows"}}) {
        const net::Answer answer = team.call(admin, method, target, body);
        INFO(method << " " << target);
        CHECK(answer.status == status);
        CHECK_THAT(answer.error_message(), has(cause));
    }
}

TEST_CASE("the configuration is checked at the start", "[sqlite]") {
    const Team team;
    for (const auto& [text, cause] :
         StringMap{{"listn: 127.0.0.1:0", "listen"},
                   {"listen: nowhere", "nowhere"},
                   {"timeouts: {queue: soon}", "timeouts.queue"},
                   {"limits: {log: large}", "limits.log"},
                   {"tls: {key: k}", "tls.certificate"},
                   {"{listen: '127.0.0.1:0', tls: {key: k, certificate: missing}}", "missing"},
                   {"agent: {isolation: none}", "none"},
                   {"agent: [", "error"}}) {
        Running server = team.start_program({CIORCH_PROGRAM, "serve", "--config", team.file_with(text)});
        eventually([&] { return server.output().contains('\n'); });
        REQUIRE_THAT(server.output(), has(cause));
        CHECK(server.wait().code == 2);
    }
}

TEST_CASE("a state has one daemon and is shared with local runs", "[sqlite]") {
    Team team;
    team.start_server();
    const Done second = team.ciorch({"serve", "--listen", "127.0.0.1:0"});
    CHECK_EXIT(second, 2);
    CHECK_THAT(second.errors, has("another 'ciorch serve'"));

    const std::string waiting = with_steps("- run: echo 1 > \"$OUT/$GITHUB_RUN_ID\"; sleep 600");
    const Running killed = team.start(waiting);
    team.await("1");
    Running cancelled = team.start(waiting);
    team.await("2");
    team.stop_server(os::Signal::kill);
    team.start_server();
    CHECK(team.look(1).report["status"].string() == "in_progress");
    killed.signal(os::Signal::kill);
    CHECK(team.await_run(1).report["conclusion"].string() == "cancelled");
    CHECK(team.call(team.token("developer"), "POST", "/api/v1/runs/2/cancel").status == 202);
    CHECK(cancelled.wait().code == 1);
}

TEST_CASE("SIGTERM ends the server and its agent and loses no job") {
    Team team;
    const char* config = "timeouts: {shutdown: 1s}";
    team.start_server({}, config);
    team.add_repository();
    team.workflow(with_steps(R"(- run: exec 9> "$OUT/lock"; flock 9; echo 1 > "$OUT/started"; await go)"));
    const Value run = run_of(team.push());
    team.await("started");
    CHECK(team.stop_server(os::Signal::terminate).ok());
    CHECK(team.is_unlocked("lock"));
    CHECK(os::try_lock(team.state() / "server/agent.lock", os::LockMode::shared));
    team.release("go");
    team.start_server({}, config);
    CHECK_EXIT(team.await_run(run), 0);
}

TEST_CASE("retention removes old runs with their sources") {
    Team team;
    team.start_server({}, "retention: {runs: 2s}");
    team.add_repository();
    team.workflow(with_steps("- uses: actions/checkout@v4"));
    run_of(team.push());
    eventually(
        [&] { return team.get("/runs")["runs"].items().empty() && os::list_folder(team.state() / "sources").empty(); });
    CHECK(os::list_folder(team.state() / "runs").empty());
}

TEST_CASE("a backup of a busy server is restored at another path", "[sqlite]") {
    Team team;
    team.start_server();
    team.add_repository();
    team.must({"secret", "set", Team::repository, "KEY", "--file", team.file_with("terces")});
    team.workflow(with_steps(keeping_steps));
    team.write("file", "first");
    team.release("go");
    CHECK_EXIT(team.await_run(run_of(team.push())), 0);
    os::remove_tree(team.out() / "go");
    team.write("file", "second");
    team.push();
    team.await("started-2");

    const bool is_remote = GENERATE(false, true);
    const std::string backup = team.out() / "backup.tar.zst";
    const std::string key = os::read_file(team.state() / "server/secret.key").value();
    Strings command{"backup", backup};
    if (is_remote) append(command, {"--server", team.url(), "--token-file", team.file_with(team.token("admin"))});
    team.must(command);
    CHECK_THAT(team.ciorch({"restore", backup}).errors, has("new state"));
    team.release("go");
    CHECK(team.stop_server(os::Signal::terminate).ok());
    os::remove_tree(team.state());

    const Path moved = team.state().parent_path() / "moved";
    team.env()["CIORCH_HOME"] = moved;
    const std::string whole = os::read_file(backup).value();
    CHECK_THAT(team.ciorch({"restore", team.file_with(whole.substr(0, whole.size() / 2))}).errors,
               has("not a complete"));
    CHECK(team.must({"restore", backup}).contains("did not hold the secret key") == is_remote);
    if (is_remote) {
        CHECK_THAT(team.ciorch({"serve", "--listen", "127.0.0.1:0"}).errors, has("secret key"));
        os::write_file(moved / "server/secret.key", key);
    }
    team.start_server();
    CHECK_THAT(team.await_run(1).output, has("read first secret"));
    CHECK(team.get("/runs/1/artifacts")["artifacts"].items().size() == 1);
    CHECK(team.await_run(2).report["conclusion"].string() == "cancelled");
    CHECK_THAT(team.must({"rerun", "2"}), has("read second secret"));
    team.write("file", "third");
    CHECK_THAT(team.await_run(run_of(team.push())).output, has("read third secret"));
    CHECK(team.stop_server(os::Signal::terminate).ok());
}
