// What the server does for browsers. tests/web drives the pages themselves.

#include "ciorch/expr/json.hpp"

#include "stand_ins.hpp"

using namespace ciorch;
using namespace ciorch::test;
using expr::Value;

namespace {

net::Answer browse(const Team& team, const std::string& method, const std::string& target, StringMap headers,
                   const expr::Object& body = {}) {
    return net::Client({team.url()})
        .send({.method = method,
               .target = target,
               .headers = std::move(headers),
               .body = body.empty() ? "" : expr::to_json(body)});
}

net::Answer sign_in_with(const Team& team, const std::string& member, const std::string& proof) {
    return browse(team, "POST", "/api/v1/session", {{"X-Ciorch-Page", "1"}, {"Origin", "https://ci.example"}},
                  {{member, proof}});
}

std::string cookie_from(const net::Answer& answer) {
    return split(answer.headers.at("SET-COOKIE"), ';').front();
}

}  // namespace

TEST_CASE("a cookie stands for a token, but not for other sites") {
    Team team;
    team.start_server();
    team.add_repository();
    team.workflow(with_steps("- run: echo ran"));
    team.await_run(run_of(team.push()));
    const std::string token = team.must({"token", "create", "--role", "developer", "--name", "ada"});
    CHECK(browse(team, "POST", "/api/v1/session", {}, {{"token", token}}).status == 403);
    CHECK(sign_in_with(team, "token", team.token("agent")).status == 403);
    CHECK(sign_in_with(team, "code", "").status == 401);

    const net::Answer signed_in = sign_in_with(team, "token", token);
    CHECK_THAT(signed_in.headers.at("SET-COOKIE"), has("HttpOnly; SameSite=Strict; Secure") && !has(token));
    std::string cookie = cookie_from(signed_in);
    const auto status = [&](const std::string& method, const std::string& target, StringMap headers = {}) {
        headers["Cookie"] = "other=1; " + cookie;
        return browse(team, method, "/api/v1" + target, headers).status;
    };
    const StringMap own{{"X-Ciorch-Page", "1"}};
    CHECK(status("GET", "/runs/1") == 200);
    CHECK(status("GET", "/runs/1", {{"Sec-Fetch-Site", "same-site"}}) == 401);
    CHECK(status("GET", "/tokens") == 403);
    CHECK(status("POST", "/runs/1/rerun") == 403);
    CHECK(status("POST", "/runs/1/rerun", {{"X-Ciorch-Page", "1"}, {"Sec-Fetch-Site", "cross-site"}}) == 403);
    CHECK(status("POST", "/runs/1/rerun", own) == 201);
    CHECK(status("DELETE", "/session") == 403);
    CHECK(status("DELETE", "/session", own) == 200);
    CHECK(status("GET", "/runs/1") == 401);

    cookie = cookie_from(sign_in_with(team, "token", token));
    CHECK(status("GET", "/runs/1") == 200);
    team.must({"token", "revoke", "ada"});
    CHECK(status("GET", "/runs/1") == 401);

    CHECK_THAT(team.server_output(), has("/sign-in#"));
    team.stop_server(os::Signal::terminate);
    team.start_server();
    team.stop_server(os::Signal::terminate);
    CHECK_THAT(team.server_output(), !has("/sign-in#"));
}

TEST_CASE("the pages need no token, and nothing else can be a page") {
    Team team;
    team.start_server();
    team.add_repository();
    team.workflow("name: a<b\n" + with_steps("- run: echo '<script>'"));
    team.await_run(run_of(team.push()));
    const net::Answer page = team.call("", "GET", "/runs/1");
    CHECK_THAT(page.body, has("<base href=\"./../\""));
    CHECK_THAT(page.headers.at("CONTENT-SECURITY-POLICY"), has("script-src 'self';") && !has("unsafe"));
    CHECK(team.call("", "GET", "/assets/none.js").status == 404);

    team.must({"repo", "set", Team::repository, "--public"});
    const net::Answer log = team.call("", "GET", "/api/v1/runs/1/jobs/0/log");
    CHECK_THAT(log.headers.at("CONTENT-SECURITY-POLICY"), has("sandbox"));
    const auto badge = [&](const std::string& query) {
        return team.call("", "GET", "/api/v1/repos/lab/model/badge.svg" + query).body;
    };
    CHECK_THAT(badge("?workflow=ci.yml"), has("a&lt;b: passing"));
    CHECK_THAT(badge("?branch=other"), has("no runs"));
    team.workflow(with_steps("- run: exit 1"));
    team.await_run(run_of(team.push()));
    CHECK_THAT(badge(""), has("ci.yml: failing"));
    team.must({"rerun", "1"});
    CHECK_THAT(badge(""), has("ci.yml: failing"));
    team.workflow(with_jobs("job: {runs-on: linux, timeout-minutes: 0.001, steps: [run: sleep 60]}"));
    team.await_run(run_of(team.push()));
    CHECK_THAT(badge(""), has("ci.yml: cancelled"));
    team.workflow(with_jobs("job: {runs-on: linux, continue-on-error: true, steps: [run: exit 1]}"));
    team.await_run(run_of(team.push()));
    CHECK_THAT(badge(""), has("ci.yml: passed with failures"));
    for (const char* query : {"?result=red", "/1/jobs?with=all", "/1/jobs?serials=1,x", "/1/jobs/0/log/search"})
        CHECK(team.call("", "GET", std::string("/api/v1/runs") + query).status == 400);
}
