// Which runs get secrets, and whose code they may check out.

#include "ciorch/expr/json.hpp"

#include "support/team.hpp"

using namespace ciorch;
using namespace ciorch::test;
using expr::Object;
using expr::Value;

namespace {

constexpr const char* job_that_measures_secrets = R"(
jobs:
  job:
    runs-on: linux
    environment: live
    steps:
    - env: {KEY: '${{ secrets.KEY }}', LIVE: '${{ secrets.LIVE }}', TOKEN: '${{ github.token }}'}
      run: echo "lengths ${#KEY} ${#LIVE} ${#TOKEN};"
)";

void add_repository_with_secrets(const Team& team, const Strings& options = {}) {
    team.add_repository(options);
    for (Strings more : {Strings{"KEY"}, {"GITHUB_TOKEN"}, {"LIVE", "--environment", "live"}}) {
        more.insert(more.begin(), {"secret", "set", Team::repository, "--file", team.file_with("seven-7")});
        team.must(more);
    }
}

}  // namespace

TEST_CASE("Dependabot's runs get its own secrets and no others") {
    Team team;
    team.start_server();
    add_repository_with_secrets(team, {"--pull-request-target"});
    team.workflow(std::string("on: [push, pull_request]") + job_that_measures_secrets);
    team.workflow(std::string("on: pull_request_target") + job_that_measures_secrets, "target.yml");
    team.push_quietly();
    const Object bot{{"login", "dependabot[bot]"}};
    Object push = team.push_quietly("refs/heads/dependabot/pip/a");
    push.set("sender", bot);
    const Done pushed = team.await_run(run_of(team.deliver("push", push)));
    CHECK_THAT(pushed.output, has("lengths 0 0 0;"));
    CHECK_THAT(expr::to_json(pushed.report["warnings"]), has("withheld: KEY") && has("--dependabot"));

    team.must({"secret", "set", Team::repository, "KEY", "--dependabot", "--file", team.file_with("four")});
    CHECK_THAT(team.must({"rerun", "1"}), has("lengths 4 0 0;"));
    const Object own{{"full_name", Team::repository}};
    const Object request{{"number", 1},
                         {"user", bot},
                         {"head", Object{{"ref", "dependabot/pip/a"}, {"sha", Value(push)["after"]}, {"repo", own}}},
                         {"base", Object{{"ref", "main"}, {"repo", own}}}};
    const Value proposal = team.deliver(
        "pull_request", Object{{"action", "opened"}, {"number", 1}, {"pull_request", request}, {"sender", bot}});
    CHECK_THAT(team.await_run(run_of(proposal, "ci.yml")).output, has("lengths 4 0 0;"));
    CHECK_THAT(team.await_run(run_of(proposal, "target.yml")).output, has("lengths 0 0 0;"));

    team.must({"secret", "remove", Team::repository, "KEY", "--dependabot"});
    CHECK_THAT(team.await_run(run_of(team.push())).output, has("lengths 7 7 7;"));
}

TEST_CASE("a working tree gets the repository's secrets only while an administrator allows it") {
    Team team;
    team.start_server();
    add_repository_with_secrets(team);
    team.workflow(std::string("on: push") + job_that_measures_secrets);
    team.push_quietly();
    const Strings as_developer{"--server", team.url(), "--token-file", team.file_with(team.token("developer"))};
    const auto output_of = [&](Strings command) {
        append(command, as_developer);
        return team.ciorch(command).all();
    };
    CHECK_THAT(output_of({"run", "--repo", Team::repository}), has("lengths 0 0 0;") && has("--tree-secrets"));
    CHECK_THAT(output_of({"run", "--repo", Team::repository, "--secret", "KEY=mine"}),
               has("lengths 4 0 0;") && !has("withheld"));
    CHECK_THAT(output_of({"repo", "set", Team::repository, "--tree-secrets"}), has("role admin"));
    team.must({"repo", "set", Team::repository, "--tree-secrets"});
    CHECK_THAT(output_of({"run", "--repo", Team::repository}), has("lengths 7 0 7;"));
    team.must({"repo", "set", Team::repository, "--no-tree-secrets"});
    CHECK_THAT(output_of({"rerun", "3"}), has("lengths 0 0 0;"));
}

TEST_CASE("checkout refuses a fork's code in a job that has secrets") {
    if (!has_sandbox()) return;
    Team team(Setting::sandbox);
    team.start_server();
    // With that URL, a checkout that is wrongly let through stays on this machine.
    team.add_repository({"--pull-request-target", "--forge-url", team.url()});
    const auto checkouts = [](const std::string& commit) {
        return replace_all(R"(
jobs:
  allowed: {runs-on: linux, steps: [{uses: actions/checkout@v7, with: {ref: HEAD, allow-unsafe-pr-checkout: true}}]}
  base: {runs-on: linux, steps: [uses: actions/checkout@v7]}
  commit: {runs-on: linux, steps: [{uses: actions/checkout@v7, with: {ref: HEAD}}]}
  fork: {runs-on: linux, if: github.event.number != 2, steps: [{uses: actions/checkout@v7, with: {repository: Stranger/model}}]}
  ref: {runs-on: linux, if: github.event.number != 2, steps: [{uses: actions/checkout@v7, with: {ref: refs/pull/1/head}}]}
)",
                           "HEAD", "'${{ github.event." + commit + " }}'");
    };
    team.workflow("name: Target\non: pull_request_target" + checkouts("pull_request.head.sha"));
    team.workflow("on: {workflow_run: {workflows: [Target], types: [completed]}}" + checkouts("workflow_run.head_sha"),
                  "follow.yml");
    team.push_quietly();
    team.propose(1, true);
    eventually([&] { return team.get("/runs")["runs"].items().size() == 2; });
    for (const int run : {1, 2}) {
        const Done done = team.await_run(run);
        CHECK(done.conclusions() == "allowed:success base:success commit:failure fork:failure ref:failure");
        for (const char* cell : {"commit", "fork", "ref"})
            CHECK_THAT(expr::to_json(done.cell(cell)), has("allow-unsafe-pr-checkout"));
    }
    team.shell("git rm -q .github/workflows/follow.yml");
    team.push_quietly();
    CHECK_EXIT(team.await_run(run_of(team.propose(2), "ci.yml")), 0);
}
