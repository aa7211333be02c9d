#include "support/clock.hpp"

#include "ciorch/expr/json.hpp"
#include "ciorch/os/platform.hpp"

#include "support/team.hpp"

using namespace ciorch;
using namespace ciorch::test;

namespace {

/// Once it has taken a delivery, the new server looks at its schedules before it ends.
void restart_at(Team& team, const std::string& time) {
    team.stop_server(os::Signal::terminate);
    set_clock(team, time);
    team.start_server({"--no-agent"});
    team.deliver("issue_comment", expr::Object{{"action", "created"}, {"nonce", os::random_hex(8)}});
}

}  // namespace

TEST_CASE("a server whose clock has jumped removes no run or delivery for that") {
    if (!has_faketime()) return;
    Team team;
    team.start_server();
    team.add_repository();
    team.workflow(with_steps("- run: 'true'"));
    team.await_run(run_of(team.push()));
    const auto has_push = [&] { return expr::to_json(team.get("/repos/lab/model/deliveries")).contains("\"push\""); };
    restart_at(team, "+400d");
    restart_at(team, "+0");
    CHECK(team.get("/runs")["runs"].items().size() == 1);
    CHECK(has_push());

    restart_at(team, "+400d");
    restart_at(team, "+408d");
    eventually([&] { return team.get("/runs")["runs"].items().empty() && !has_push(); });
}

TEST_CASE("a deployment still waits for its approval after the clock has jumped") {
    if (!has_faketime()) return;
    Team team;
    team.start_server({"--no-agent"});
    team.add_repository();
    team.must({"environment", "set", Team::repository, "production", "--approval"});
    team.workflow(with_jobs("job: {runs-on: linux, environment: production, steps: [run: 'true']}"));
    team.push();
    restart_at(team, "+400d");
    CHECK_EXIT(team.ciorch({"approve", "1"}), 0);
}

TEST_CASE("a schedule fires once for each due time wherever the clock goes") {
    if (!has_faketime()) return;
    Team team;
    set_clock(team, "@2040-01-01 01:00:00");
    team.workflow("on: {schedule: [cron: '0 2 * * *']}\njobs: {job: {runs-on: linux, steps: [run: 'true']}}");
    team.start_server({"--no-agent"});
    team.add_repository();
    team.push();
    for (const auto& [time, runs] : std::vector<std::pair<std::string, std::size_t>>{{"2040-01-01 01:30:00", 0},
                                                                                     {"2040-01-04 02:00:30", 1},
                                                                                     {"2040-01-04 02:00:40", 1},
                                                                                     {"2040-01-04 01:59:00", 1},
                                                                                     {"2040-01-04 02:01:00", 1},
                                                                                     {"2041-06-01 12:00:00", 2},
                                                                                     {"2040-01-04 12:00:00", 2},
                                                                                     {"2040-01-05 02:00:10", 3},
                                                                                     {"1999-01-01 00:00:00", 3},
                                                                                     {"2040-01-05 03:00:00", 3},
                                                                                     {"2040-01-05 03:01:00", 3}}) {
        restart_at(team, "@" + time);
        INFO(time);
        const auto count = [&] { return team.get("/runs")["runs"].items().size(); };
        eventually([&, wanted = runs] { return count() >= wanted; });
        CHECK(count() == runs);
    }
}

TEST_CASE("a session that began while the clock was ahead does not last that much longer") {
    if (!has_faketime()) return;
    Team team;
    set_clock(team, "+400d");
    team.start_server({"--no-agent"});
    team.add_repository();
    const net::Answer signed_in = net::Client({team.url()})
                                      .send({"POST",
                                             "/api/v1/session",
                                             {{"X-Ciorch-Page", "1"}},
                                             expr::to_json(expr::Object{{"token", team.token("viewer")}})});
    const auto status = [&] {
        const StringMap headers{{"Cookie", split(value_of(signed_in.headers, "SET-COOKIE"), ';').front()}};
        return net::Client({team.url()}).send({"GET", "/api/v1/repos", headers}).status;
    };
    CHECK(status() == 200);
    restart_at(team, "+0");
    CHECK(status() == 401);
}
