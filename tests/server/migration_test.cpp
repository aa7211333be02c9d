#include "support/team.hpp"

using namespace ciorch;
using namespace ciorch::test;

namespace {

constexpr const char* long_retention =
    "retention: {runs: 3650d, deliveries: 3650d, caches: 3650d, audit: 3650d}\npublic-url: http://ci";

void unpack_release(Team& team) {
    team.env()["FIXTURE"] = CIORCH_SOURCE_DIR "/tests/store/fixtures/store-4-registry-1.tar.zst";
    team.shell(R"(tar -C "$HOME" --no-same-owner -xf "$FIXTURE" && mv "$HOME/state" "$CIORCH_HOME")");
}

/// From each target to its answer, for all that the server shows of its runs and repository.
StringMap all_answers(const Team& team) {
    StringMap answers;
    const auto note = [&](const std::string& target) {
        const net::Answer answer = team.call(team.admin_token(), "GET", "/api/v1" + target);
        answers[target] = fmt::format("{} {}", answer.status, answer.body);
    };
    for (const char* part : {"secrets", "variables", "environments", "deliveries"})
        note(fmt::format("/repos/lab/model/{}", part));
    note("/runs");
    const expr::Value runs = team.get("/runs")["runs"];
    for (const expr::Value& each : runs.items()) {
        const std::string run = "/runs/" + each["id"].to_string();
        for (const char* part : {"", "/results?tests=all", "/artifacts", "/history"}) note(run + part);
        const expr::Value jobs = team.get(run)["jobs"];
        for (const expr::Value& job : jobs.items()) {
            for (const char* part : {"log", "page"})
                note(fmt::format("{}/jobs/{}/{}", run, job["serial"].to_string(), part));
        }
        const expr::Value artifacts = team.get(run + "/artifacts")["artifacts"];
        for (const expr::Value& artifact : artifacts.items()) note(run + "/artifacts/" + artifact["id"].to_string());
    }
    return answers;
}

/// Needs the stored secret, cache and baseline.
void check_next_run(const Team& team) {
    team.must({"repo", "set", Team::repository, "--url", team.remote()});
    team.workflow(with_jobs(R"(
        test:
          runs-on: ubuntu-latest
          strategy: {matrix: {n: [1]}}
          reports:
            tables: [{name: speed, path: speed.csv, keys: [Model], metrics: {Speed: {better: higher}}}]
          steps:
            - {uses: actions/cache/restore@v4, with: {key: page-1, path: page.html}}
            - run: echo "$(cat page.html) ${{ secrets.KEY == 'open sesame' }}"; printf 'Model,Speed\nbert,100\n' > speed.csv
    )"));
    const expr::Value run = run_of(team.push());
    CHECK_THAT(team.await_run(run).output, has("<p>page 1 true"));
    CHECK(team.get(fmt::format("/runs/{}/results", run.to_string()))["tables"].items().at(0)["baseline"].to_number() ==
          run.to_number() - 1);
}

std::string content_of_state(const Team& team) {
    return team.shell(
        R"(cd "$CIORCH_HOME"; find ciorch.db server/registry.db runs caches -type f -printf '%p %T@ ' -exec cksum {} \; | sort)");
}

}  // namespace

TEST_CASE("a state of 0.1.0 reads the same after a migration and after the way back") {
    if (!has_storage_servers()) return;
    Team before;
    unpack_release(before);
    before.start_server({"--no-agent"}, long_retention);
    const StringMap expected = all_answers(before);
    REQUIRE(expected.size() > 30);

    Team team;
    unpack_release(team);
    const std::string original = content_of_state(team);
    const store::StorageSettings target =
        new_storage_settings(GENERATE(Backend::postgres, Backend::bucket, Backend::both));
    const Path config = team.file_with(config_of(target));
    CHECK_THAT(team.ciorch({"serve", "--no-agent", "--listen", "127.0.0.1:0", "--config", config}).errors,
               has("move that with 'ciorch migrate'"));
    CHECK_THAT(team.must({"migrate", "--config", config}), has("Copied and verified 3 runs"));
    CHECK_THAT(team.ciorch({"migrate", "--config", config}).errors, has("is in use already"));
    team.storage() = target;
    team.start_server({}, long_retention);
    CHECK(all_answers(team) == expected);
    check_next_run(team);
    const StringMap later = all_answers(team);
    CHECK_THAT(team.ciorch({"migrate", "--config", config, "--back", team.out() / "back"}).errors, has("stop it"));
    team.stop_server(os::Signal::terminate);
    CHECK(content_of_state(team) == original);

    team.must({"migrate", "--config", config, "--back", team.out() / "back"});
    team.shell(R"(rm -rf "$CIORCH_HOME"; mv "$OUT/back" "$CIORCH_HOME")");
    team.storage() = {};
    team.start_server({}, long_retention);
    CHECK(all_answers(team) == later);
    check_next_run(team);
}

TEST_CASE("a migration that was cut short serves nothing, and goes on where it was") {
    if (!has_storage_servers()) return;
    Team team;
    team.start_server();
    team.add_repository();
    team.write("file", "the source is here");
    team.workflow(with_steps(R"(
        - uses: actions/checkout@v4
        - run: cat file; head -c 100K /dev/urandom > data
        - {uses: actions/upload-artifact@v4, with: {name: data, path: data}}
    )"));
    for (int i = 0; i < 2; ++i) team.await_run(run_of(team.push()));
    team.stop_server(os::Signal::terminate);
    const store::StorageSettings target = new_storage_settings(Backend::both);
    const Path config = team.file_with(config_of(target));
    const std::string first_artifact = "SELECT object FROM pieces WHERE key = 'runs/1/artifacts/1000001.data'";

    team.shell(R"(mkdir "$CIORCH_HOME/runs/2/extra"; ln -s loop "$CIORCH_HOME/runs/2/extra/loop")");
    CHECK_THAT(team.ciorch({"migrate", "--config", config}).errors, has("cannot read"));
    const std::string copied = psql(target, first_artifact);
    CHECK_FALSE(copied.empty());
    CHECK_THAT(team.ciorch({"serve", "--no-agent", "--listen", "127.0.0.1:0", "--config", config}).errors,
               has("has not ended"));
    team.shell(R"(rm -r "$CIORCH_HOME/runs/2/extra")");
    team.must({"migrate", "--config", config});
    CHECK(psql(target, first_artifact) == copied);

    team.shell(R"(cd "$CIORCH_HOME"; rm -rf runs sources mirrors ciorch.db* server/registry.db* "$REMOTE")");
    team.storage() = target;
    team.start_server();
    for (const char* run : {"1", "2"}) CHECK_THAT(team.must({"rerun", run}), has("the source is here"));
}

TEST_CASE("the backup of a database and a bucket is restored into a folder, and from there into others") {
    if (!has_storage_servers()) return;
    Team team(Setting::host, GENERATE(Backend::postgres, Backend::both));
    team.start_server({}, long_retention);
    team.add_repository();
    team.write("file", "the source is here");
    team.workflow(with_steps(R"(
        - uses: actions/checkout@v4
        - run: cat file; head -c 100K /dev/urandom > data
        - {uses: actions/upload-artifact@v4, with: {name: data, path: data}}
    )"));
    team.await_run(run_of(team.push()));
    const StringMap expected = all_answers(team);
    team.must({"backup", team.out() / "backup"});
    team.shell(fmt::format(
        R"(CIORCH_TOKEN={} "$CIORCH" backup --server {} "$OUT/remote"; tar -tf "$OUT/remote" | grep 1000001.data)",
        team.admin_token(), team.url()));
    team.stop_server(os::Signal::terminate);

    os::remove_tree(team.state());
    team.must({"restore", team.out() / "backup"});
    team.storage() = new_storage_settings(GENERATE(Backend::files, Backend::both));
    if (team.storage().is_external()) team.must({"migrate", "--config", team.file_with(config_of(team.storage()))});
    team.start_server({}, long_retention);
    CHECK(all_answers(team) == expected);
    CHECK_THAT(team.must({"rerun", "1"}), has("the source is here"));
}
