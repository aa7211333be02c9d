#include "support/team.hpp"

using namespace ciorch;
using namespace ciorch::test;

TEST_CASE("an agent does not keep a checkout for each run that has ended") {
    if (!has_sandbox() || !has_back_end(is_root(), "root")) return;
    Team team(Setting::sandbox);
    team.start_server();
    team.add_repository();
    team.workflow(with_steps("- uses: actions/checkout@v4"));
    for (int run = 0; run < 4; ++run) CHECK(team.await_run(run_of(team.push())).conclusions() == "job:success");
    CHECK(team.shell(R"(ls -A "$CIORCH_HOME/work" | grep -c ^.checkout)") == "2");
}
