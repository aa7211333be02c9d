#include "ciorch/os/platform.hpp"

#include "stand_ins.hpp"

using namespace ciorch;
using namespace ciorch::test;
using expr::Object;
using expr::Value;

namespace {

/// A repository that is polled only when the test says so, and has been once.
class PolledTeam : public Team {
public:
    explicit PolledTeam(const std::string& triggers = "[push, pull_request]") {
        workflow("on: " + triggers + "\njobs: {job: {runs-on: ubuntu-latest, steps: [run: 'true']}}");
        push_quietly();
        start_server();
        Strings options = forge.options(*this);
        append(options, {"--poll", "1d"});
        add_repository(options);
        poll();
    }

    void poll() const {
        const std::size_t before = forge.listing_count();
        must({"repo", "set", repository});
        eventually([&] { return forge.listing_count() > before; });
        // The first may come before what the poll has found.
        for (int i = 0; i < 2; ++i) deliver("issue_comment", Object{{"action", os::random_hex(4)}});
    }

    /// The commit messages of the runs, oldest first.
    std::string built() const {
        Strings messages;
        const Value page = get("/runs");
        for (const Value& run : page["runs"].items())
            messages.insert(messages.begin(), shell("git log -1 --format=%s " + run["sha"].string()));
        return join(messages, " ");
    }

    ForgeStandIn forge;
};

constexpr const char* main_branch = "refs/heads/main";

}  // namespace

TEST_CASE("polling finds a push and late webhooks displace nothing") {
    const PolledTeam team;
    const Object first = team.push_quietly(main_branch, "a");
    if (GENERATE(false, true)) team.shell("git reset -q --hard HEAD~");
    const Object second = team.push_quietly(main_branch, "b");
    team.poll();
    CHECK_THAT(reasons_of(team.deliver("push", first)), has("it is late"));
    CHECK_THAT(reasons_of(team.deliver("push", second)), has("polling has found"));
    team.poll();
    CHECK(team.built() == "b");
}

TEST_CASE("webhooks in their order each start a run however far the branch is") {
    const PolledTeam team;
    const Object first = team.push_quietly(main_branch, "a");
    const Object second = team.push_quietly(main_branch, "b");
    team.push_quietly(main_branch, "c");
    team.deliver("push", first);
    team.deliver("push", second);
    team.poll();
    CHECK(team.built() == "a b c");
}

TEST_CASE("a push whose webhook is lost runs before the next one") {
    const PolledTeam team("{push: {paths: ['src/**']}}");
    team.write("src/a", "");
    const Object lost = team.push_quietly(main_branch, "a");
    team.write("README", "");
    CHECK_THAT(reasons_of(team.push(main_branch, "b")), has("path filter"));
    CHECK(team.built() == "a");
    team.deliver("push", lost);
    team.poll();
    CHECK(team.built() == "a");
}

TEST_CASE("a rollback to a commit that polling had found runs at once") {
    const PolledTeam team;
    const Value first = team.push_quietly(main_branch, "a");
    team.poll();
    Object back = team.push_quietly(main_branch, "b");
    team.deliver("push", back);
    team.shell("git push -qf origin HEAD~:main");
    back.set("before", Value(back)["after"]);
    back.set("after", first["after"]);
    team.deliver("push", back);
    CHECK(team.built() == "a b a");
}

TEST_CASE("a branch whose name is not UTF-8 runs once") {
    const PolledTeam team;
    team.push_quietly("refs/heads/caf\xe9", "a");
    team.poll();
    team.poll();
    CHECK(team.built() == "a");
}

TEST_CASE("polling finds a pull request and its late webhooks start nothing") {
    PolledTeam team;
    const Object own{{"full_name", Team::repository}};
    const auto update = [&] {
        const Value head = Value(team.push_quietly("refs/pull/4/head"))["after"];
        return Object{{"number", 4},
                      {"head", Object{{"ref", "topic"}, {"sha", head}, {"repo", own}}},
                      {"base", Object{{"ref", "main"}, {"sha", head}, {"repo", own}}}};
    };
    const Object opened = update();
    const Object updated = update();
    team.forge.set_pull_requests({updated});
    team.poll();
    CHECK(team.await_run(1).report["ref"].string() == "refs/pull/4/merge");
    team.deliver("pull_request", Object{{"action", "opened"}, {"number", 4}, {"pull_request", opened}});
    const Value last =
        team.deliver("pull_request", Object{{"action", "synchronize"}, {"number", 4}, {"pull_request", updated}});
    CHECK_THAT(last["subject"].string(), has("#4 synchronize"));
    team.poll();
    CHECK(team.get("/runs")["runs"].items().size() == 1);
}

TEST_CASE("a repository with no webhook is polled by itself") {
    Team team;
    team.workflow(with_steps("- run: echo pushed ${{ github.event.head_commit.message }}"));
    team.push_quietly();
    team.start_server();
    team.must({"repo", "add", Team::repository, "--url", team.remote(), "--forge", "git", "--poll", "1s"});
    const auto fetched_at = [&] { return team.get("/repos/lab/model")["fetched_at"].string(); };
    for (int i = 0; i < 2; ++i) eventually([&, last = fetched_at()] { return fetched_at() != last; });
    team.push_quietly(main_branch, "unseen");
    eventually([&] { return !team.get("/runs")["runs"].items().empty(); });
    CHECK_THAT(team.await_run(1).output, has("pushed unseen"));
}

TEST_CASE("polling goes on with the branches while the forge's API wants a pause") {
    ForgeStandIn forge;
    Team team;
    team.push_quietly();
    team.start_server();
    forge.fail_with(429, {}, "3600");
    Strings options = forge.options(team);
    append(options, {"--poll", "1s"});
    team.add_repository(options);
    eventually([&] { return team.get("/repos/lab/model")["fetch_problem"].string().contains("429"); });
    const std::size_t listings = forge.listing_count();
    const auto fetched_at = [&] { return team.get("/repos/lab/model")["fetched_at"].string(); };
    for (int i = 0; i < 2; ++i) eventually([&, last = fetched_at()] { return fetched_at() != last; });
    CHECK(forge.listing_count() == listings);
}

TEST_CASE("more than three tags at once start nothing, unless a webhook names one") {
    const PolledTeam team;
    const auto push_tags = [&](const std::string& names) {
        team.shell(fmt::format("for tag in {}; do git push -q origin HEAD:refs/tags/$tag; done", names));
    };
    team.push_quietly(main_branch, "a");
    const Object fourth = team.push_quietly("refs/tags/v4", "b");
    push_tags("v1 v2 v3");
    team.poll();
    team.poll();
    CHECK(team.built() == "a");
    CHECK_THAT(team.must({"repo", "deliveries", Team::repository}), has("4 tags came at once"));
    team.deliver("push", fourth);
    CHECK(team.built() == "a b");
    push_tags("v5 v6 v7");
    team.poll();
    CHECK(team.built() == "a b b b b");
}

TEST_CASE("a pull request that one listing passes over does not run again") {
    PolledTeam team;
    const Object own{{"full_name", Team::repository}};
    const Value head = Value(team.push_quietly("refs/pull/4/head"))["after"];
    const Object request{{"number", 4},
                         {"head", Object{{"ref", "topic"}, {"sha", head}, {"repo", own}}},
                         {"base", Object{{"ref", "main"}, {"repo", own}}}};
    const auto runs_after = [&](std::initializer_list<bool> listings) {
        for (const bool is_listed : listings) {
            team.forge.set_pull_requests(is_listed ? expr::Array{Value(request)} : expr::Array());
            team.poll();
        }
        return team.get("/runs")["runs"].items().size();
    };
    CHECK(runs_after({true, false, true, false, true}) == 1);
    CHECK(runs_after({false, false, true}) == 2);
}

TEST_CASE("polling tells Dependabot's branch from a merge of its commit") {
    PolledTeam team;
    team.env()["GIT_AUTHOR_NAME"] = "dependabot[bot]";
    team.push_quietly("refs/heads/dependabot/pip/a");
    team.poll();
    CHECK(team.look(1).report["actor"].string() == "dependabot[bot]");
    team.shell("git push -q origin HEAD:main");
    team.poll();
    CHECK(team.look(2).report["actor"].string() == "ciorch");
}
