#include "ciorch/os/platform.hpp"

#include "support/base_project.hpp"
#include "support/team.hpp"

using namespace ciorch;
using namespace ciorch::test;

TEST_CASE("an agent takes the jobs for the Ubuntu whose base it has, and keeps logins from a fork") {
    if (!can_have_small_base()) return;
    Team team(Setting::sandbox);
    give_small_base(team);
    team.shell(R"(cd ~/system; printf 'ID=ubuntu\nVERSION_ID=22.04\n' > etc/os-release; tar -cf ../system.tar .)");
    team.must({"base", "build"});
    team.env()["PIP_INDEX_URL"] = "https://me:password@pip.invalid";
    team.start_server();
    team.add_repository();
    team.write(".github/workflows/ci.yml", R"(
        on: [push, pull_request]
        jobs: {job: {runs-on: ubuntu-22.04, steps: [run: 'echo "$USER has [$PIP_INDEX_URL]"']}}
    )");
    const Done pushed = team.await_run(run_of(team.push()));
    CHECK_THAT(pushed.output, has("runner has [https://me"));
    CHECK(pushed.cell("job")["platform"].string() == "base:ubuntu-22.04/" + os::architecture());
    CHECK_THAT(team.must({"agents", "--json"}), has("ubuntu-22.04") && !has("ubuntu-24.04"));

    team.write("change", "text");
    const expr::Value run = run_of(team.propose(1, true));
    team.must({"approve", run.to_string()});
    CHECK_THAT(team.await_run(run).output, has("runner has []"));
}
