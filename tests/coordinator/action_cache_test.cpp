#include "ciorch/coordinator/action_cache.hpp"

#include "git/http_forge.hpp"

using namespace ciorch;
using namespace ciorch::test;

TEST_CASE("fetching an action fails for now on a silent host and for good on a refusal") {
    if (!has_program("node")) return;
    const Origin origin;
    const std::string commit = origin.change("touch a");
    origin.shell("git clone -q --bare . ../forge/app");
    const HttpForge forge(origin);
    const auto fetch = [&](const std::string& name, const std::string& ref, const std::string& token, Duration stall) {
        return failure_kind(
            [&] { coordinator::ActionCache(origin.state(), forge.url, name, token, {.stall = stall}).fetch(ref); });
    };
    const Duration usual = git::default_stall_limit;
    CHECK(fetch("dead", "main", "job-token", Duration(200)) == "temporary");
    CHECK(fetch("app", "main", "wrong", usual) == "final");
    CHECK(fetch("none", "main", "job-token", usual) == "final");
    CHECK(fetch("app", "absent", "job-token", usual) == "final");
    CHECK(fetch("app", std::string(40, 'a'), "job-token", usual) == "final");
    CHECK(fetch("app", commit, "job-token", usual) == "none");

    const git::Checkout request{
        .folder = origin.beside("copy"), .url = forge.url + "/dead", .commit = commit, .stall_limit = Duration(200)};
    const git::Git git(origin.root(), os::environment_variables());
    CHECK(failure_kind([&] { git::check_out(git, request, [](const std::string&) {}); }) == "temporary");
}

TEST_CASE("the wait for another fetch of an action is bounded") {
    const Origin origin;
    const coordinator::ActionCache holder(origin.state(), "file:///none", "app", "");
    CHECK(failure_kind([&] {
              const coordinator::ActionCache waiter(origin.state(), "file:///none", "app", "", {.lock = Duration(50)});
          }) == "temporary");
}

TEST_CASE("a command that keeps reporting progress outlasts the stall limit") {
    const Origin origin;
    const git::Git git = git::Git(origin.root(), os::environment_variables())
                             .with_config("alias.slow", "!for n in $(seq 25); do echo $n >&2; sleep 0.1; done; echo ok")
                             .with_stall_limit(std::chrono::seconds(2));
    CHECK(git.run({"slow"}) == "ok\n");
    CHECK(failure_kind([&] { git.with_time_limit(Duration(100)).run({"slow"}); }) == "temporary");
}
