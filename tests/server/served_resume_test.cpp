#include "support/team.hpp"

using namespace ciorch;
using namespace ciorch::test;

namespace {

constexpr std::string_view install_and_test = R"(
    - uses: actions/checkout@v4
    - {name: Install, run: 'echo -n "install " >> "$OUT/ran"; cp requirements "$RUNNER_TEMP/installed"'}
    - {name: Test, run: 'echo -n "test " >> "$OUT/ran"; grep numpy "$RUNNER_TEMP/installed"; exit $(cat code)'}
)";

class ResumingTeam : public Team {
public:
    ResumingTeam() : Team(Setting::automatic) {
        start_server({"--no-agent"});
        add_repository();
        workflow(with_steps(install_and_test));
        write("requirements", "numpy");
        write("code", "1");
        push_quietly();
    }

    /// Returns the steps that have run.
    std::string send(const std::string& token, Strings command, int code) {
        append(command, {"--server", url(), "--token-file", file_with(token)});
        if (command.front() == "run") append(command, {"--repo", repository});
        os::remove_tree(out() / "ran");
        CHECK_EXIT(ciorch(command), code);
        return read("ran");
    }
};

}  // namespace

TEST_CASE("a working tree resumes on the agent that has its states, and only from its own sender's") {
    ResumingTeam team;
    team.start_agent("one");
    team.start_agent("two");
    const std::string ada = team.token("developer");
    const std::string bo = team.token("developer");
    CHECK(team.send(ada, {"run", "--resume"}, 1) == "install test");
    team.write("code", "0");
    CHECK(team.send(ada, {"run", "--resume"}, 0) == "test");
    const Done resumed = team.look("2");
    CHECK(resumed.report["partial"].json() == true);
    CHECK(resumed.cell("job")["resumed_at_step"].string() == "Test");

    CHECK(team.send(bo, {"run", "--resume"}, 0) == "install test");
    CHECK(team.send(ada, {"rerun", "2", "--resume"}, 0) == "test");
    CHECK(team.send(ada, {"rerun", "2", "--from", "Install"}, 0) == "install test");
    CHECK(team.send(ada, {"rerun", "2", "--from", "Deploy"}, 2).empty());
    CHECK(team.send(ada, {"rerun", "2"}, 0) == "install test");
    team.write("requirements", "scipy");
    CHECK(team.send(ada, {"run", "--resume"}, 1) == "install test");
}

TEST_CASE("a job that is resumed on a server saves no cache") {
    ResumingTeam team;
    team.start_agent("one");
    team.workflow(with_steps(R"(
        - uses: actions/checkout@v4
        - {uses: actions/cache@v4, id: cache, with: {path: made, key: k}}
        - name: Make on ${{ runner.os }}
          run: echo -n "make${{ steps.cache.outputs.cache-hit }} " >> "$OUT/ran"; touch made
        - run: echo -n "test " >> "$OUT/ran"; exit $(cat code)
    )"));
    const std::string developer = team.token("developer");
    CHECK(team.send(developer, {"run", "--resume"}, 1) == "make test");
    team.write("code", "0");
    CHECK(team.send(developer, {"run", "--resume"}, 0) == "test");
    CHECK(team.send(developer, {"run", "--from", "Make on Linux"}, 0) == "make test");
    CHECK(team.send(developer, {"run"}, 0) == "make test");
}

TEST_CASE("a pushed commit is never resumed, nor a job on an agent that keeps no states") {
    ResumingTeam team;
    team.start_agent("one", {"--config", team.file_with("max-failed: 0")});
    const std::string developer = team.token("developer");
    team.await_run(run_of(team.push()));
    const net::Answer refused = team.call(developer, "POST", "/api/v1/runs/1/rerun", R"({"resume": true})");
    CHECK(refused.status == 409);
    CHECK_THAT(refused.body, has("its jobs run whole"));
    for (int round = 0; round < 2; ++round) CHECK(team.send(developer, {"run", "--resume"}, 1) == "install test");
    CHECK_THAT(team.look("last").cell("job")["resume_reason"].string(), has("keeps no states"));
}
