#include "ciorch/coordinator/launch.hpp"
#include "ciorch/expr/json.hpp"

#include "support/property.hpp"
#include "support/team.hpp"

using namespace ciorch;
using namespace ciorch::test;
using expr::Value;

namespace {

/// With a server, and environments that need approval.
class DeployingTeam : public Team {
public:
    explicit DeployingTeam(const Strings& environments, const Strings& server_options = {}) {
        start_server(server_options);
        add_repository();
        for (const auto& name : environments) must({"environment", "set", repository, name, "--approval"});
    }

    /// Once the run waits for these and no others, each as `JOB>ENVIRONMENT`.
    void await_approvals(const std::string& expected) const {
        INFO(expected);
        eventually([&] {
            Strings found;
            const Value run = get("/runs/1/overview");
            for (const Value& each : run["approvals"].items())
                found.push_back(each["job"].string() + ">" + each["environment"].string());
            return join(found, " ") == expected;
        });
    }

    Done approve(Strings options) const {
        options.insert(options.begin(), {"approve", "1"});
        return ciorch(options);
    }

    void set_key(const std::string& name, const std::string& value, const std::string& environment) const {
        must({"secret", "set", repository, name, "--file", file_with(value), "--environment", environment});
    }
};

}  // namespace

TEST_CASE("an approval starts one job's deployment to one environment") {
    const DeployingTeam team({"staging", "production"});
    team.workflow(with_jobs(R"(
        app:
          runs-on: linux
          strategy: {max-parallel: 1, matrix: {place: [staging, production], n: [1, 2]}}
          environment: ${{ matrix.place }}
          steps: [run: 'true']
        site: {runs-on: linux, environment: production, steps: [run: 'true']}
    )"));
    team.push();
    team.await_approvals("app>staging app>production site>production");
    CHECK_THAT(team.approve({}).errors, has("name one") && has("--job site --environment"));
    CHECK_THAT(team.approve({"--environment", "production"}).errors, has("name one"));
    CHECK_THAT(team.approve({"--environment", "test"}).errors, has("no such approval"));
    CHECK_THAT(team.ciorch({"approve", "last", "--job", "site"}).errors, has("the run's id"));
    CHECK_EXIT(team.approve({"--environment", "Staging"}), 0);
    team.await_approvals("app>production site>production");
    CHECK_EXIT(team.approve({"--job", "site"}), 0);
    team.await_approvals("app>production");
    CHECK_EXIT(team.approve({"--job", "app", "--environment", "production"}), 0);
    CHECK_EXIT(team.await_run(1), 0);
}

TEST_CASE("a repeated approval does not give the next, even after a restart") {
    DeployingTeam team({"staging", "production"});
    team.workflow(with_jobs(R"(
        first: {runs-on: linux, environment: staging, steps: [run: 'true']}
        second: {needs: first, runs-on: linux, environment: production, steps: [run: 'true']}
        third: {needs: second, runs-on: linux, environment: production, steps: [run: 'true']}
    )"));
    team.push();
    team.await_approvals("first>staging");
    CHECK_EXIT(team.approve({}), 0);
    team.await_approvals("second>production");
    CHECK_THAT(team.approve({}).errors, has("name one"));
    CHECK_EXIT(team.approve({"--environment", "production"}), 0);
    team.await_approvals("third>production");
    team.stop_server(os::Signal::terminate);
    team.start_server();
    CHECK_THAT(team.approve({"--environment", "production"}).errors, has("name one"));
    CHECK_THAT(team.approve({"--job", "second"}).errors, has("no such approval"));
    team.await_approvals("third>production");
}

TEST_CASE("each call of a workflow has an approval of its own") {
    const DeployingTeam team({"production"});
    team.workflow(with_jobs("to: {uses: ./.github/workflows/d.yml, strategy: {matrix: {r: [canary, world]}}}"));
    team.workflow("on: workflow_call\njobs: {d: {runs-on: linux, environment: production, steps: [run: 'true']}}",
                  "d.yml");
    team.push();
    team.await_approvals("to/r=canary/d>production to/r=world/d>production");
    CHECK_EXIT(team.approve({"--job", "to/r=canary/d"}), 0);
    CHECK_THAT(team.approve({}).errors, has("name one") && has("to/r=world/d"));
    team.await_approvals("to/r=world/d>production");
}

TEST_CASE("the approval of a fork's commit is none of a deployment or of another commit") {
    const DeployingTeam team({"production"});
    team.workflow("on: pull_request\njobs: {job: {runs-on: linux, environment: production, steps: [run: 'true']}}");
    const std::string other = Value(team.push_quietly())["after"].string();
    team.propose(1, true);
    const std::string head = team.shell("git rev-parse HEAD");
    CHECK(team.get("/runs/1/overview")["approvals"].items().at(0)["commit"].string() == head);
    CHECK_THAT(team.approve({"--commit", other}).errors, has("no such approval") && has(head));
    CHECK_EXIT(team.ciorch({"approve", "last", "--commit", head.substr(0, 7)}), 0);
    team.await_approvals("job>production");
    CHECK_THAT(team.approve({}).errors, has("name one"));
    CHECK_THAT(team.approve({"--commit", head}).errors, has("no such approval"));
}

TEST_CASE("a job gets the secrets and variables of when it starts, also in a called workflow") {
    const DeployingTeam team({"production"});
    team.set_key("REPLACED", "old", "production");
    team.set_key("REMOVED", "old", "production");
    team.set_key("SHARED", "old", "");
    team.workflow(
        with_jobs("call: {uses: ./.github/workflows/deploy.yml, secrets: {PASSED: '${{ secrets.SHARED }}'}}"));
    team.workflow(R"(
        on: {workflow_call: {secrets: {PASSED: {}, REPLACED: {}, REMOVED: {}}}}
        jobs:
          job:
            runs-on: linux
            environment: production
            steps:
            - run: echo "${{ secrets.REPLACED }} [${{ secrets.REMOVED }}] ${{ secrets.PASSED }} ${{ vars.V }}" | tee "$OUT/seen"
    )",
                  "deploy.yml");
    team.push();
    team.await_approvals("call/job>production");
    team.set_key("REPLACED", "new-key", "production");
    team.set_key("SHARED", "new-shared", "");
    team.must({"secret", "remove", Team::repository, "REMOVED", "--environment", "production"});
    team.must({"variable", "set", Team::repository, "V", "blue", "--environment", "production"});
    CHECK_EXIT(team.approve({}), 0);
    CHECK_THAT(team.await_run(1).output, has("*** [] *** blue") && !has("new-"));
    CHECK(team.read("seen") == "new-key [] new-shared blue");
}

TEST_CASE("an environment's new rules hold for the runs in progress") {
    DeployingTeam team({}, {"--no-agent"});
    team.workflow(with_jobs(R"(
        unapproved: {runs-on: linux, environment: alpha, steps: [run: 'true']}
        limited: {runs-on: linux, environment: beta, steps: [run: 'true']}
        build: {runs-on: linux, steps: [run: 'true']}
        later: {needs: build, runs-on: linux, environment: alpha, steps: [run: 'true']}
    )"));
    team.push();
    team.await_reason(1, "limited");
    team.must({"environment", "set", Team::repository, "alpha", "--approval"});
    team.must({"environment", "set", Team::repository, "beta", "--branch", "release"});
    team.start_agent("worker");
    team.await_approvals("later>alpha");
    CHECK_EXIT(team.approve({}), 0);
    const Done done = team.await_run(1);
    CHECK_THAT(done.cell("unapproved")["reason"].string(), has("need approval"));
    CHECK_THAT(done.cell("limited")["reason"].string(), has("limited to release"));
    CHECK(done.cell("later")["conclusion"].string() == "success");
}

TEST_CASE("an environment that only looks like a protected one fails its job") {
    const DeployingTeam team({"production"});
    team.must({"environment", "set", Team::repository, "pro-duction"});
    team.workflow(with_jobs(R"(
        blank: {runs-on: linux, environment: 'production ', steps: [run: 'true']}
        cyrillic: {runs-on: linux, environment: "pr\u043eduction", steps: [run: 'true']}
        other: {runs-on: linux, environment: preview, steps: [run: 'true']}
        set: {runs-on: linux, environment: pro-duction, steps: [run: 'true']}
    )"));
    const Done done = team.await_run(run_of(team.push()));
    CHECK(done.conclusions() == "blank:failure cyrillic:failure other:success set:success");
    CHECK_THAT(done.cell("blank")["reason"].string(), has("looks like the protected 'production'"));
    CHECK_THAT(team.ciorch({"variable", "set", Team::repository, "V", "1", "--environment", "producti0n"}).errors,
               has("looks like"));
}

TEST_CASE("names of environments look alike by their shapes") {
    for (const char* name :
         {"PRODUCTION", " production\n", "pro_duction", "producti0n", "productlon", "prod\u200buction",
          "\uff50\uff52\uff4fduction", "produc\u0442ion", "productio\u0301n", "produc\u01b7on"})
        CHECK(coordinator::look_alike(name, "production"));
    CHECK(coordinator::look_alike("rnain", "main"));
    for (const char* name : {"", "prod", "production2", "pre-production", "staging", "pr\u00e9view"})
        CHECK_FALSE(coordinator::look_alike(name, "production"));
    CHECK(rc::check([] {
        const std::string name = *text_over("ab01lmw -");
        const std::string other = *text_over("ab01lmw -");
        std::string disguised = name;
        disguised.replace(any_below(name.size() + 1), any_below(2), "\u0430");
        RC_ASSERT(coordinator::look_alike(disguised, name) && coordinator::look_alike(name, disguised));
        RC_ASSERT(coordinator::look_alike(name, other) == coordinator::look_alike(other, name));
        RC_ASSERT(!coordinator::look_alike(name, name + "x"));
    }));
}
