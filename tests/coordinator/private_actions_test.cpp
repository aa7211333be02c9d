#include "git/http_forge.hpp"

using namespace ciorch;
using namespace ciorch::test;

TEST_CASE("a fetched private action or workflow is kept from a run whose token may not read it") {
    if (!has_program("node")) return;
    const Origin origin;
    origin.write("action.yml", "runs: {using: composite, steps: [{run: echo private text, shell: bash}]}");
    origin.write(".github/workflows/called.yml",
                 "on: workflow_call\njobs: {inner: {runs-on: linux, steps: [run: echo private text]}}");
    const std::string commit = origin.change("true");
    origin.shell("git clone -q --bare . ../forge/team/private");
    std::optional<HttpForge> forge(origin);
    const std::string url = forge->url;
    const std::string ref = GENERATE(as<std::string>(), "main", "COMMIT");
    const std::string workflow =
        replace_all(GENERATE(as<std::string>(), with_steps("- uses: team/private@REF"),
                             with_jobs("job: {uses: team/private/.github/workflows/called.yml@REF}")),
                    "REF", ref == "main" ? ref : commit);
    const Project project;
    const auto reads_with = [&](const std::string& token) {
        const Done done =
            project.run(workflow, {"--github-url", url, "--actions-url", url, "--secret", "GITHUB_TOKEN=" + token});
        CHECK(done.all().contains("private text") == (done.code == 0));
        return done.code == 0;
    };
    CHECK(reads_with("job-token"));
    CHECK(!reads_with("other-token"));
    CHECK(!reads_with(""));
    CHECK(reads_with("mirror-token"));

    // The repository is withdrawn, and the last check has aged.
    origin.shell("rm -rf ../forge/team");
    project.shell(R"(touch -d '1 hour ago' "$CIORCH_HOME"/actions/*/permit-*)");
    CHECK(!reads_with("mirror-token"));

    forge.reset();
    CHECK(reads_with("job-token"));
    CHECK(!reads_with("mirror-token"));
    CHECK(!reads_with(""));
}
