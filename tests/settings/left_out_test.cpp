#include "ciorch/store/run_store.hpp"

#include "../../src/server/statuses/job_statuses.hpp"
#include "support/project.hpp"

namespace ciorch::test {
namespace {

const std::string three_systems = with_jobs(R"(
    test:
      runs-on: ${{ matrix.os }}
      strategy: {matrix: {os: [linux, Windows-2022]}}
      steps: [run: 'true']
    mac: {runs-on: macos-14, steps: [run: 'true']}
    publish:
      needs: [test, mac]
      runs-on: linux
      steps: [run: 'test ${{ needs.test.result }}-${{ needs.mac.result }} = success-success']
)");

}  // namespace

TEST_CASE("left-out cells are listed and hold back nothing, and without the setting they are no success") {
    const Project project(Setting::host);
    CHECK_EXIT(project.run(three_systems), 3);
    project.write(".ciorch/config.yml", "skip-platforms: [windows-*]");
    CHECK_EXIT(project.run(three_systems), 3);
    const Done done = project.run(three_systems, {"--skip-platform", "macos-*"});
    CHECK_EXIT(done, 0);
    CHECK(done.conclusions() == "mac:skipped publish:success test/os=Windows-2022:skipped test/os=linux:success");
    CHECK(done.cell("mac")["left_out"].truthy());
    CHECK(done.report["left_out"].to_number() == 2);
    CHECK_THAT(done.report["partial"].string(), has("skip-platforms"));
    CHECK_THAT(done.output, has("2 left out, 2 success"));
    CHECK_THAT(project.ciorch({"baseline", "accept", "last"}).errors, has("skip-platforms"));
    CHECK_EXIT(project.rerun({"last"}), 0);
    CHECK_EXIT(project.run(three_systems, {"--skip-platform", "", "--skip-platform", "macos-*"}), 3);
}

TEST_CASE("left-out cells hide no failure") {
    const Done done = Project(Setting::host)
                          .run(with_jobs(R"(
        test:
          runs-on: ${{ matrix.os }}
          strategy: {matrix: {os: [linux, windows]}}
          steps: [run: 'false']
        sign: {needs: test, if: always(), runs-on: windows, steps: [run: 'true']}
        publish: {needs: sign, runs-on: linux, steps: [run: 'true']}
    )"),
                               {"--skip-platform", "windows"});
    CHECK_EXIT(done, 1);
    CHECK(done.cell("publish")["conclusion"].string() == "skipped");
}

TEST_CASE("left-out cells let their counterparts and the callers of their workflow go on") {
    const Project project(Setting::host);
    project.write(".github/workflows/called.yml",
                  "on: workflow_call\njobs: {win: {runs-on: windows, steps: [run: 'true']}}");
    const Done done = project.run(with_jobs(R"(
        call: {uses: ./.github/workflows/called.yml}
        build:
          runs-on: ${{ matrix.os }}
          strategy: {matrix: {os: [linux, windows]}}
          steps: [run: 'true']
        pack:
          needs: [call, {job: build, match: [os]}]
          runs-on: linux
          strategy: {matrix: {os: [linux, windows]}}
          steps: [run: 'true']
    )"),
                                  {"--skip-platform", "windows"});
    CHECK_EXIT(done, 0);
    CHECK_THAT(done.conclusions(), has("call/win:skipped pack/os=linux:success pack/os=windows:success"));
}

TEST_CASE("left-out workflows do not spoil the others, but alone they are no pass") {
    const Project project(Setting::host);
    project.write(".ciorch/config.yml", "skip-platforms: windows-*");
    project.write(".github/workflows/windows.yml", with_jobs("job: {runs-on: windows-latest, steps: [run: 'true']}"));
    const Done alone = project.ciorch({"run"});
    CHECK_EXIT(alone, 3);
    CHECK_THAT(alone.output, has("nothing has run"));
    CHECK(project.ciorch({"plan", "windows.yml", "--json"}).json()["jobs"].items().at(0)["left_out"].truthy());
    project.write(".github/workflows/linux.yml", with_steps("- run: 'true'"));
    CHECK_EXIT(project.ciorch({"run"}), 0);
}

TEST_CASE("a stand-in platform shows in the table and the commit status") {
    const Project project(Setting::host);
    CHECK_EXIT(project.run(with_steps("- run: 'true'")), 0);
    const auto opened = store::open_run_store({project.state(), project.state()});
    store::RunStore& store = *opened;
    store::RunRecord run = store.find_run(1).value();
    std::vector<store::CellRecord> cells = store.cells(1);
    cells[0].platform = "base:debian-12/X64 in place of ubuntu-24.04";
    cells[0].stands_in_for = "ubuntu-24.04";
    store.save(run, {cells.data()});
    CHECK_THAT(project.ciorch({"show", "1"}).output, has(cells[0].platform));
    CHECK(store.brief_cells(1, -1).at(0).platform == cells[0].platform);
    CHECK(server::status_of(run, run.jobs.at(0), [&]() -> const auto& { return cells; }).description ==
          "1 of 1 passed, 1 on " + cells[0].platform);
}

}  // namespace ciorch::test
