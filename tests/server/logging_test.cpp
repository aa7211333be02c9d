#include <thread>

#include "ciorch/base/json.hpp"

#include "stand_ins.hpp"

using namespace ciorch;
using namespace ciorch::test;

TEST_CASE("the server's log can be JSON with a level on each line") {
    const bool is_configured = GENERATE(false, true);
    Team team;
    team.start_server(is_configured ? Strings{"--no-agent"} : Strings{"--no-agent", "--log-format", "json"},
                      is_configured ? "log: {format: json}" : "");
    team.start_agent("worker");
    CHECK(team.stop_server(os::Signal::terminate).ok());
    Strings messages;
    for (const std::string& line : nonblank_lines(team.server_output())) {
        if (line.starts_with("Listening on") || line.starts_with("Sign in")) continue;  // standard output
        const auto entry = json::parse(line);
        REQUIRE(entry);
        CHECK(entry->at("time").is_string());
        messages.push_back(entry->at("level").get<std::string>() + " " + entry->at("message").get<std::string>());
    }
    CHECK(contains(messages, "info shutting down"));
}

TEST_CASE("the server's log leaves out what is below its level") {
    Team team;
    team.start_server({"--no-agent", "--log-level", "warning"}, "log: {level: debug}");
    CHECK(team.stop_server(os::Signal::terminate).ok());
    CHECK_THAT(team.server_output(), !has("shutting down"));
    CHECK_THAT(team.ciorch({"serve", "--check", "--config", team.file_with("log: {level: loud}")}).errors, has("loud"));
}

TEST_CASE("a job's queue time counts from when it was ready") {
    Team team;
    team.start_server({"--no-agent"});
    team.add_repository();
    team.workflow(with_jobs(R"(
        first: {runs-on: ubuntu-latest, steps: [run: sleep 1]}
        second: {needs: first, runs-on: ubuntu-latest, steps: [run: 'true']}
    )"));
    const expr::Value run = run_of(team.push());
    std::this_thread::sleep_for(Duration(1500));
    team.start_agent("worker");
    const Done done = team.await_run(run);
    CHECK(done.cell("first")["queue_milliseconds"].to_number() >= 1400);
    CHECK(done.cell("second")["queue_milliseconds"].to_number() < done.cell("first")["queue_milliseconds"].to_number());
}
