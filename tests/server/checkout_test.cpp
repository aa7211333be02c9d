#include "support/team.hpp"

using namespace ciorch;
using namespace ciorch::test;

TEST_CASE("on a server a checkout of a named ref gets what the remote has now, and the default stays at the event",
          "[linux]") {
    const Setting setting = GENERATE(Setting::host, Setting::sandbox);
    if (!allows(setting)) return;
    Team team(setting);
    team.workflow(R"(
        on: push
        jobs:
          job:
            runs-on: linux
            steps:
              - run: await moved
              - {uses: actions/checkout@v4, with: {path: event}}
              - {uses: actions/checkout@v4, with: {path: tip, ref: main}}
              - {uses: actions/checkout@v4, with: {path: whole, ref: '${{ github.ref }}', fetch-depth: 0}}
              - {uses: actions/checkout@v4, with: {path: pull, ref: refs/pull/9/head}}
              - run: echo $(cat event/v tip/v whole/v pull/v) $(git -C whole tag) > "$OUT/seen"
              - run: cd tip; git -c user.name=a -c user.email=a@b commit -qm back --allow-empty; git push -q origin HEAD:back
                continue-on-error: true  # a sandbox cannot write to the remote's folder
              - {uses: actions/checkout@v4, with: {ref: none}}
    )");
    team.write("v", "1");
    team.start_server();
    team.add_repository();
    const expr::Value run = run_of(team.push());
    team.write("v", "2");
    team.push_quietly();
    team.shell(R"(git -C "$REMOTE" tag later main)");
    team.write("v", "3");
    team.push_quietly("refs/pull/9/head");
    team.release("moved");
    const Done done = team.await_run(run);
    INFO(done.output);
    CHECK(team.read("seen") == "1223 later");
    if (setting == Setting::host) CHECK(team.shell(R"(git -C "$REMOTE" log -1 --format=%s back)") == "back");
    CHECK_THAT(done.cell("job")["reason"].string(), has("no branch, tag or commit 'none'"));
}

TEST_CASE("the head of a run's own pull request is that of its event", "[linux]") {
    Team team;
    team.workflow(R"(
        on: pull_request
        jobs:
          job:
            runs-on: linux
            steps:
              - run: await moved
              - {uses: actions/checkout@v4, with: {ref: refs/pull/4/head}}
              - {uses: actions/checkout@v4, with: {ref: main, path: without-git}, env: {PATH: /none}}
              - run: git fetch origin pull/4/head; git diff --exit-code FETCH_HEAD; cp v "$OUT/seen"
    )");
    team.push_quietly();
    team.start_server();
    team.add_repository();
    team.write("v", "proposed");
    const expr::Value run = run_of(team.propose(4));
    team.write("v", "unreviewed");
    team.push_quietly("refs/pull/4/head");
    team.release("moved");
    INFO(team.await_run(run).output);
    CHECK(team.read("seen") == "proposed");
}
