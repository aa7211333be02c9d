// Large files between agents, browsers and the bucket.

#include "ciorch/net/server.hpp"
#include "ciorch/net/signed_transfer.hpp"

#include "support/team.hpp"

using namespace ciorch;
using namespace ciorch::test;

namespace {

constexpr const char* jobs_with_large_files = R"(
    make:
      runs-on: linux
      steps:
        - run: head -c 20M /dev/urandom > model; head -c 2M /dev/urandom > wheels; sha256sum model wheels > "$OUT/sums"
        - {uses: actions/upload-artifact@v4, with: {name: model, path: model}}
        - {uses: actions/cache/save@v4, with: {key: wheels, path: wheels}}
    use:
      runs-on: linux
      needs: make
      strategy: {matrix: {n: [1, 2, 3]}}
      steps:
        - {uses: actions/download-artifact@v4, with: {name: model}}
        - {uses: actions/cache/restore@v4, with: {key: wheels, path: wheels, fail-on-cache-miss: true}}
        - run: sha256sum --check "$OUT/sums"
)";

/// `find` would fail at the folder of a job that the agent is just removing.
std::string local_copies_of(const Team& team, const std::string& state) {
    return team.shell(fmt::format("shopt -s globstar nullglob; set -- '{}'/**/received/**/data; echo $#",
                                  (team.state().parent_path() / state).native()));
}

}  // namespace

TEST_CASE(
    "agents and browsers move large files without the server, and an agent keeps them for those who may read them") {
    if (!has_storage_servers()) return;
    Team team(Setting::sandbox, Backend::both);
    if (!has_sandbox()) return;
    team.start_server({"--no-agent"}, "timeouts: {idle-log: 1s}");
    team.add_repository();
    team.start_agent("agent", {"--parallel", "3"});
    team.workflow(with_steps("- run: 'true'"));
    team.push();
    team.workflow(with_jobs(jobs_with_large_files));
    const expr::Value run = run_of(team.push("refs/heads/topic"));
    CHECK_EXIT(team.await_run(run), 0);
    CHECK(psql(team.storage(), "SELECT count(*) FROM objects WHERE owner != ''") == "2");
    CHECK(local_copies_of(team, "agent") == "2");
    CHECK(local_copies_of(team, "state") == "0");

    const std::string target = fmt::format("/api/v1/runs/{0}/artifacts/{0}000001", run.to_string());
    CHECK(team.call("", "GET", target).status == 401);
    const net::Answer redirect = team.call(team.admin_token(), "GET", target);
    REQUIRE(redirect.status == 303);
    const net::Answer download = net::SignedClient({}).send(value_of(redirect.headers, "LOCATION"), {});
    CHECK(download.body.size() > std::size_t{20} << 20U);
    CHECK_THAT(value_of(download.headers, "CONTENT-DISPOSITION"), has("attachment") && has("model.tar.zst"));
    CHECK(team.call(team.admin_token(), "GET", target + "?file=model").body.size() == std::size_t{20} << 20U);
    team.must({"artifacts", run.to_string(), "--to", team.out()});
    team.shell(R"(cd "$OUT/model"; grep model ../sums | sha256sum --check)");

    team.workflow(
        with_steps("- {uses: actions/cache/restore@v4, with: {key: wheels, path: wheels, fail-on-cache-miss: true}}"));
    CHECK_EXIT(team.await_run(run_of(team.push("refs/heads/other"))), 1);
    eventually([&] { return psql(team.storage(), "SELECT count(*) FROM pieces WHERE awaits_move") == "0"; });
    CHECK_THAT(team.await_run(run).output, has("model: OK"));
}

TEST_CASE("large files go through the server where the settings say so, or the agent cannot reach the bucket") {
    if (!has_storage_servers()) return;
    Team team(Setting::host, Backend::bucket);
    team.storage().bucket.is_direct = GENERATE(false, true);
    team.storage().bucket.public_endpoint = fmt::format("http://127.0.0.1:{}", net::listen_on_loopback().port);
    team.start_server({"--no-agent"});
    team.add_repository();
    team.start_agent("agent");
    team.workflow(with_jobs(R"(
        job:
          runs-on: linux
          steps:
            - run: head -c 10M /dev/urandom > model
            - {uses: actions/upload-artifact@v4, with: {name: model, path: model}}
            - {uses: actions/download-artifact@v4, with: {name: model, path: copy}}
            - run: cmp model copy/model
    )"));
    CHECK_EXIT(team.await_run(run_of(team.push())), 0);
    CHECK(local_copies_of(team, "agent") == "0");
    CHECK(local_copies_of(team, "state") == "1");
}

TEST_CASE("a direct upload keeps to the server's caps, and retention empties the bucket") {
    if (!has_storage_servers()) return;
    Team team(Setting::host, Backend::both);
    team.start_server({}, "limits: {artifacts: 3M}\nretention: {runs: 2s, objects: 1s}");
    team.add_repository();
    team.shell("head -c 50K /dev/urandom > ballast");
    team.workflow(with_steps(R"(
        - uses: actions/checkout@v4
        - run: head -c 2M /dev/urandom > a; head -c 4M /dev/urandom > b
        - {uses: actions/upload-artifact@v4, with: {name: fits, path: a}}
        - {uses: actions/upload-artifact@v4, with: {name: too-much-in-all, path: a}, continue-on-error: true}
        - {uses: actions/upload-artifact@v4, with: {name: too-large, path: b}}
    )"));
    const Done done = team.await_run(run_of(team.push()));
    CHECK_THAT(done.output, has("Uploaded the artifact fits") && has("more than the cap of 3") &&
                                has("larger than the server's cap"));
    eventually([&] { return objects_in(team.storage()).empty(); });
    CHECK(psql(team.storage(), "SELECT count(*) FROM pieces") == "0");
}
