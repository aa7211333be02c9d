#include "support/project.hpp"

using namespace ciorch;
using namespace ciorch::test;

namespace {

/// Passes at the third try.
std::string retrying(int retries) {
    return replace_all(with_jobs(R"yaml(
        job:
          runs-on: linux
          retry: RETRIES
          steps:
          - run: test ! -e try; echo >> "$OUT/tries"; wc -l < "$OUT/tries" > try; echo try $(cat try)
          - {uses: actions/upload-artifact@v4, with: {name: try, path: try}}
          - run: test $(cat try) = 3
        after:
          needs: job
          runs-on: linux
          steps: [uses: actions/download-artifact@v4, run: 'echo got $(ls) $(cat try/try)']
    )yaml"),
                       "RETRIES", std::to_string(retries));
}

}  // namespace

TEST_CASE("a pass on retry is flaky and each attempt is kept") {
    const Project project;
    const Done done = project.run(retrying(2));
    CHECK_EXIT(done, 0);
    const expr::Value cell = done.cell("job");
    CHECK(cell["flaky"].truthy());
    CHECK(cell["attempt"].to_number() == 3);
    CHECK_THAT(done.output, has("flaky: passed after 2 failed attempts") && has("got try 3"));
    REQUIRE(cell["attempts"].items().size() == 2);
    const expr::Value second = cell["attempts"].items()[1];
    CHECK(second["steps"].items().back()["conclusion"].string() == "failure");
    const std::string log = os::read_file(project.state() / "runs/1/0.log").value();
    const auto start = static_cast<std::size_t>(second["log_start"].to_number());
    CHECK_THAT(log.substr(start, static_cast<std::size_t>(second["log_end"].to_number()) - start),
               has("try 2") && !has("try 1") && !has("try 3"));
    CHECK_EXIT(project.ciorch({"artifacts", "last", "--to", "kept"}), 0);
    CHECK(project.shell("cat kept/{try-attempt-1,try-attempt-2,try}/try | xargs") == "1 2 3");
}

TEST_CASE("a cell fails once its retries are used up") {
    const Project project;
    const Done done = project.run(retrying(1));
    CHECK(done.conclusions() == "after:skipped job:failure");
    CHECK(!done.cell("job")["flaky"].truthy());
    CHECK(project.shell("wc -l < \"$OUT/tries\"") == "2");
}

TEST_CASE("a timeout is not retried") {
    const Done done =
        Project().run(with_jobs("job: {runs-on: linux, retry: 2, timeout-minutes: 0.005, steps: [run: sleep 60]}"));
    CHECK(done.conclusions() == "job:cancelled");
    CHECK(done.cell("job")["attempts"].items().empty());
}

TEST_CASE("fail-fast waits for the last attempt") {
    const Done done = Project().run(with_jobs(R"(
        t:
          runs-on: linux
          retry: 1
          strategy: {max-parallel: 1, matrix: {n: [1, 2]}}
          steps: [run: 'mkdir "$OUT/once" && exit 1; true']
    )"));
    CHECK(done.conclusions() == "t/n=1:success t/n=2:success");
}
