#include "ciorch/expr/json.hpp"
#include "ciorch/server/daemon.hpp"

#include "support/team.hpp"

using namespace ciorch;
using namespace ciorch::test;

namespace {

/// The columns of the table. Those from `v` to `A` have their role in lab/model alone.
///   n nobody   g a guessed token   m an agent   o an admin of another repository
///   v viewer   d developer         A admin      V a viewer of the server   S an admin of the server
constexpr std::string_view callers = "ngmovdAVS";

/// A letter stands where that caller is let in. The routes that take no token of a role have none.
constexpr std::string_view route_table = R"(
    ngmovdAVS GET /healthz
    ngmovdAVS GET /readyz
    ngmovdAVS GET /.well-known/openid-configuration
    ngmovdAVS GET /.well-known/jwks
    ngmovdAVS GET /api/v1/session
    ngmovdAVS GET /api/v1/sign-in
    -gmovdAVS DELETE /api/v1/session
    --------- POST /api/v1/session
    --------- GET /api/v1/sign-in-callback
    --------- POST /api/v1/logins
    --------- GET /api/v1/app-setup
    --------- GET /api/v1/app-callback
    --------- POST /hooks/{owner}/{name}
    --------- POST /app-hooks/{app}
    --------- GET /api/v1/id-token
    --------- GET /api/v1/pools/connect
    --------- POST /api/v1/supplies/{method}
    --------- GET /api/v1/sites/{key}/{path}
    --m------ GET /api/v1/agents/connect
    ---ovdAVS GET /metrics
    ---ovdAVS GET /api/v1/events
    ---ovdAVS GET /api/v1/runs
    ---ovdAVS GET /api/v1/run-choices
    ---ovdAVS GET /api/v1/approvals
    ---ovdAVS GET /api/v1/repos
    ---ovdAVS GET /api/v1/queue
    ---ovdAVS GET /api/v1/usage
    ---ovdAVS GET /api/v1/agents
    ----vdAVS GET /api/v1/runs/{run}
    ----vdAVS GET /api/v1/runs/{run}/events
    ----vdAVS GET /api/v1/runs/{run}/overview
    ----vdAVS GET /api/v1/runs/{run}/history
    ----vdAVS GET /api/v1/runs/{run}/jobs
    ----vdAVS GET /api/v1/runs/{run}/jobs/{serial}
    ----vdAVS GET /api/v1/runs/{run}/jobs/{serial}/circumstances
    ----vdAVS GET /api/v1/runs/{run}/jobs/{serial}/tests
    ----vdAVS GET /api/v1/runs/{run}/jobs/{serial}/bisection
    ----vdAVS GET /api/v1/runs/{run}/jobs/{serial}/log
    ----vdAVS GET /api/v1/runs/{run}/jobs/{serial}/log/outline
    ----vdAVS GET /api/v1/runs/{run}/jobs/{serial}/log/lines
    ----vdAVS GET /api/v1/runs/{run}/jobs/{serial}/log/search
    ----vdAVS GET /api/v1/runs/{run}/jobs/{serial}/page
    ----vdAVS GET /api/v1/runs/{run}/jobs/{serial}/site
    ----vdAVS GET /api/v1/runs/{run}/results
    ----vdAVS GET /api/v1/runs/{run}/artifacts
    ----vdAVS GET /api/v1/runs/{run}/artifacts/{artifact}
    ----vdAVS GET /api/v1/runs/{run}/artifacts/{artifact}/files
    ----vdAVS GET /api/v1/runs/{run}/artifacts/{artifact}/site
    ----vdAVS POST /api/v1/runs/{run}/approve
    -----dA-S POST /api/v1/runs/{run}/accept
    -----dA-S POST /api/v1/runs/{run}/cancel
    -----dA-S POST /api/v1/runs/{run}/rerun
    -----dA-S POST /api/v1/runs/{run}/jobs/{serial}/bisection
    -----dA-S DELETE /api/v1/runs/{run}/jobs/{serial}/bisection
    ----vdAVS GET /api/v1/repos/{owner}/{name}
    ----vdAVS GET /api/v1/repos/{owner}/{name}/deliveries
    ----vdAVS GET /api/v1/repos/{owner}/{name}/workflows
    ----vdAVS GET /api/v1/repos/{owner}/{name}/badge.svg
    ----vdAVS GET /api/v1/repos/{owner}/{name}/environments
    ----vdAVS GET /api/v1/repos/{owner}/{name}/deployments
    -----dA-S POST /api/v1/repos/{owner}/{name}/dispatches
    -----dA-S GET /api/v1/repos/{owner}/{name}/trees
    -----dA-S POST /api/v1/repos/{owner}/{name}/trees
    -----dA-S GET /api/v1/repos/{owner}/{name}/secrets
    -----dA-S GET /api/v1/repos/{owner}/{name}/variables
    ------A-S PUT /api/v1/repos/{owner}/{name}/secrets/{key}
    ------A-S DELETE /api/v1/repos/{owner}/{name}/secrets/{key}
    ------A-S PUT /api/v1/repos/{owner}/{name}/variables/{key}
    ------A-S DELETE /api/v1/repos/{owner}/{name}/variables/{key}
    ------A-S PUT /api/v1/repos/{owner}/{name}/environments/{environment}
    ------A-S DELETE /api/v1/repos/{owner}/{name}/environments/{environment}
    ------A-S GET /api/v1/audit?repository=lab/model
    --------S GET /api/v1/audit
    --------S GET /api/v1/owners/{owner}/secrets
    --------S PUT /api/v1/owners/{owner}/secrets/{key}
    --------S DELETE /api/v1/owners/{owner}/secrets/{key}
    --------S GET /api/v1/owners/{owner}/variables
    --------S PUT /api/v1/owners/{owner}/variables/{key}
    --------S DELETE /api/v1/owners/{owner}/variables/{key}
    --------S GET /api/v1/tokens
    --------S POST /api/v1/tokens
    --------S DELETE /api/v1/tokens/{token}
    --------S POST /api/v1/agents/{agent}/drain
    --------S POST /api/v1/agents/{agent}/revoke
    --------S GET /api/v1/backup
    --------S GET /api/v1/people
    --------S DELETE /api/v1/people/{who}
    --------S GET /api/v1/roles
    --------S PUT /api/v1/roles/{who}
    --------S DELETE /api/v1/roles/{who}
    --------S GET /api/v1/apps
    --------S POST /api/v1/apps
    --------S POST /api/v1/apps/{app}/sync
    --------S DELETE /api/v1/apps/{app}
    --------S POST /api/v1/signing-keys
    --------S GET /api/v1/notifications
    --------S PUT /api/v1/notifications/{notification}
    --------S DELETE /api/v1/notifications/{notification}
    --------S POST /api/v1/notifications/{notification}/test
    --------S POST /api/v1/repos
    --------S PATCH /api/v1/repos/{owner}/{name}
    --------S DELETE /api/v1/repos/{owner}/{name}
)";

std::string example_of(const std::string& path) {
    const StringMap examples{{"{owner}", "lab"}, {"{name}", "model"}, {"{serial}", "0"}};
    const auto fill = [&](const std::string& part) {
        if (examples.contains(part)) return examples.at(part);
        return part.starts_with('{') ? std::string("1") : part;
    };
    return join(map_items(split(path, '/'), fill), "/");
}

std::string token_for(const Team& team, const std::string& role, const std::string& repository) {
    return team.must({"token", "create", "--role", role, "--repo", repository});
}

void add_other_repository(const Team& team) {
    team.must({"repo", "add", "lab/other", "--url", team.remote(), "--forge", "git", "--poll", "off"});
}

bool is_let_in(const net::Answer& answer) {
    const bool is_hidden = answer.body.contains("has no repository") || answer.body.contains("there is no run");
    return answer.status != 401 && answer.status != 403 && !is_hidden;
}

}  // namespace

TEST_CASE("every route lets in the roles of its row in the table, and no other") {
    Team team;
    team.start_server();
    team.add_repository();
    add_other_repository(team);
    team.workflow(with_steps("- run: echo ran"));
    team.await_run(run_of(team.push()));
    const Strings tokens{"",
                         "ciorch_guess",
                         team.token("agent"),
                         token_for(team, "admin", "lab/other"),
                         token_for(team, "viewer", Team::repository),
                         token_for(team, "developer", Team::repository),
                         token_for(team, "admin", Team::repository),
                         team.token("viewer"),
                         team.token("admin")};
    std::set<std::string> in_table;
    for (const std::string& line : nonblank_lines(route_table)) {
        const Strings words = split_words(line);
        const std::string& method = words.at(1);
        const std::string& path = words.at(2);
        in_table.insert(method + " " + split(path, '?').front());
        std::string admitted;
        for (std::size_t i = 0; i < tokens.size(); ++i) {
            // That stream has no end.
            const net::Answer answer =
                team.call(tokens[i], path == "/api/v1/events" ? "HEAD" : method, example_of(path));
            INFO(line << "\n" << callers[i] << ": " << answer.body);
            CHECK(answer.status < 500);
            admitted += is_let_in(answer) ? callers[i] : '-';
        }
        INFO(line);
        CHECK(admitted == words.front());
    }
    const Strings routes = server::route_names();
    CHECK(in_table == std::set(routes.begin(), routes.end()));
}

TEST_CASE("no list, metric, event or error tells of a repository that the caller may not read") {
    Team team;
    team.start_server();
    team.add_repository();
    add_other_repository(team);
    team.workflow(R"(
        on: [push, workflow_dispatch]
        jobs:
          secretive: {if: github.event_name == 'push', runs-on: linux, steps: [run: await go]}
          stuck: {if: github.event_name == 'push', runs-on: no-such-label, steps: [run: 'true']}
          open: {if: github.event_name != 'push', runs-on: linux, steps: [run: 'true']}
    )");
    const std::string outsider = token_for(team, "admin", "lab/other");
    const auto follower = team.start_program_anew(
        {"curl", "-sNi", "--noproxy", "*", "-H", "Authorization: Bearer " + outsider, team.url() + "/api/v1/events"});
    eventually([&] { return follower->output().contains("text/event-stream"); });
    team.await_reason(run_of(team.push()), "stuck");
    eventually([&] { return expr::to_json(team.get("/agents")).contains("secretive"); });
    team.must({"dispatch", "lab/other", "ci.yml"});
    team.await_run(2);
    team.must({"cancel", "1"});
    eventually([&] { return follower->output().contains("lab/other"); });
    team.await_run(1);
    team.await_reason(run_of(team.push()), "stuck");

    CHECK_THAT(follower->output(), !has("lab/model"));
    for (const char* target : {"/metrics", "/api/v1/session", "/api/v1/runs", "/api/v1/runs/last", "/api/v1/repos",
                               "/api/v1/queue", "/api/v1/usage", "/api/v1/run-choices", "/api/v1/approvals",
                               "/api/v1/agents", "/api/v1/audit?repository=lab/other"}) {
        INFO(target);
        const net::Answer answer = team.call(outsider, "GET", target);
        CHECK(answer.ok());
        CHECK_THAT(answer.body, !has("lab/model") && !has(R"("run":3)"));
    }
    CHECK_THAT(team.call(outsider, "GET", "/api/v1/repos/lab/modell").body, !has("lab/model'") && !has("lab/model?"));
    for (const std::string start : {"/repos/lab/", "/runs?repository=lab/", "/runs/last?repository=lab/"}) {
        const auto about = [&](const std::string& name) {
            return replace_all(team.call(outsider, "GET", fmt::format("/api/v1{}{}", start, name)).body, name, "");
        };
        CHECK(about("model") == about("zebra"));
    }
    CHECK(team.call(outsider, "GET", "/api/v1/runs/1").status == 404);
    CHECK_THAT(team.call(outsider, "GET", "/api/v1/runs/2/results?against=1").body, has("there is no run"));
}

TEST_CASE("an agent takes only the jobs of the repositories that both it and its token allow") {
    Team team;
    team.start_server({"--no-agent"});
    team.add_repository();
    add_other_repository(team);
    team.workflow("on: workflow_dispatch\njobs: {job: {runs-on: linux, steps: [run: echo on $RUNNER_NAME]}}");
    team.push_quietly();
    const auto start_agent = [&](const std::string& name, const std::string& token, const std::string& config) {
        auto agent = team.start_program_anew({"env", "CIORCH_HOME=" + (team.home() / name).native(),
                                              "CIORCH_TOKEN=" + token, team.env()["CIORCH"], "agent", "--server",
                                              team.url(), "--name", name, "--config", team.file_with(config)});
        eventually([&] { return agent->output().contains("connected to"); });
        return agent;
    };
    const auto limited = start_agent("limited", token_for(team, "agent", "lab/other"), "repositories: [lab/*]");
    const auto choosy = start_agent("choosy", team.token("agent"), "repositories: [elsewhere/*]");
    team.must({"dispatch", Team::repository, "ci.yml"});
    team.must({"dispatch", "lab/other", "ci.yml"});
    CHECK_THAT(team.await_run(2).output, has("on limited"));
    CHECK_THAT(team.await_reason(1, "job"), has("kept for other repositories"));
    const auto open = start_agent("open", team.token("agent"), "repositories: [LAB/Model]");
    CHECK_THAT(team.await_run(1).output, has("on open"));
}

TEST_CASE("the audit log tells who has done what, and holds no value") {
    Team team;
    team.start_server({"--no-agent"});
    team.add_repository();
    team.workflow(with_steps("- run: 'true'"));
    team.push();
    const std::string ada = team.must({"token", "create", "--role", "admin", "--name", "ada"});
    CHECK(team.call(ada, "PUT", "/api/v1/repos/lab/model/secrets/KEY", R"({"value": "open sesame"})").ok());
    CHECK(team.call(ada, "POST", "/api/v1/runs/1/cancel").ok());
    CHECK_FALSE(team.call(ada, "DELETE", "/api/v1/repos/lab/model/secrets/OTHER").ok());
    team.stop_server(os::Signal::kill);

    const auto describe = [](const expr::Value& entry) {
        return join({entry["actor"].string(), entry["action"].string(), entry["details"].string()}, " ");
    };
    CHECK(map_items(team.ciorch({"audit", "--repo", Team::repository, "--json"}).json().items(), describe) ==
          Strings{"ada run.cancel run=1", "ada secret.set key=KEY", "local repository.add "});
    CHECK_THAT(team.must({"audit"}), has("token=ada role=admin") && !has(ada) && !has("sesame"));
}

TEST_CASE("a repository that gets an earlier one's name gets nothing else of it") {
    Team team;
    team.start_server();
    team.add_repository();
    team.must({"variable", "set", Team::repository, "CONFIDENTIAL", "1"});
    team.workflow(with_steps(R"(
        - {id: cache, uses: actions/cache@v4, with: {path: file, key: k}}
        - run: echo "hit [${{ steps.cache.outputs.cache-hit }}]" | tee file
    )"));
    team.await_run(run_of(team.push()));
    const std::string admin = token_for(team, "admin", Team::repository);
    team.must({"repo", "remove", Team::repository});
    team.add_repository();
    CHECK(team.call(admin, "GET", "/api/v1/runs/1").ok());

    team.must({"repo", "remove", Team::repository});
    team.shell(R"(git init -q --bare "$HOME/other.git" && git remote set-url origin "$HOME/other.git")");
    team.add_repository({"--url", team.home() / "other.git", "--public"});
    CHECK(team.call("", "GET", "/api/v1/runs/1/jobs/0/log").status == 401);
    CHECK(team.call(admin, "GET", "/api/v1/runs/1").status == 404);
    CHECK(team.get("/repos/lab/model/deliveries")["deliveries"].items().empty());
    CHECK_THAT(team.call(admin, "GET", "/api/v1/audit?repository=lab/model").body, !has("CONFIDENTIAL"));
    CHECK_FALSE(team.call(team.token("admin"), "POST", "/api/v1/runs/1/rerun").ok());
    CHECK(team.look(1).report["repository"].string() == "lab/model (former 1)");
    CHECK_THAT(team.await_run(run_of(team.push())).output, has("\nhit []"));
}
