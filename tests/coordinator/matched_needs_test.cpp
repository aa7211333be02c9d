#include "ciorch/expr/json.hpp"

#include "support/project.hpp"

using namespace ciorch;
using namespace ciorch::test;

namespace {

/// A build fails while $OUT/broken-N exists.
std::string matched_pipeline(const std::string& more = {}) {
    return with_jobs(dedent(R"(
        build:
          runs-on: linux
          strategy: {fail-fast: false, matrix: {n: [1, 2]}}
          outputs: {wheel: 'wheel-${{ matrix.n }}'}
          steps:
          - run: echo build ${{ matrix.n }} >> "$OUT/ran"; test ! -e "$OUT/broken-${{ matrix.n }}"; echo ${{ matrix.n }} > file
          - {uses: actions/upload-artifact@v4, with: {name: 'wheel-${{ matrix.n }}', path: file}}
        test:
          runs-on: linux
          needs: [{job: build, match: [n]}]
          strategy: {fail-fast: false, matrix: {py: [a, b], n: [1, 2]}}
          steps:
          - {uses: actions/download-artifact@v4, with: {name: '${{ needs.build.outputs.wheel }}'}}
          - run: |
              echo test ${{ matrix.py }}${{ matrix.n }} >> "$OUT/ran"
              test $(cat file) = ${{ matrix.n }}; test ! -e "$OUT/broken-${{ matrix.py }}${{ matrix.n }}"
    )") + dedent(more));
}

}  // namespace

TEST_CASE("a cell waits only for its counterparts") {
    const Done done = Project().run(with_jobs(R"(
        build:
          runs-on: linux
          strategy: {matrix: {n: [1, 2]}}
          timeout-minutes: 1
          steps: [run: 'until [ ${{ matrix.n }} = 1 -o -e "$OUT/tested-1" ]; do sleep 0.01; done']
        test:
          runs-on: linux
          needs: [{job: build, match: [n]}]
          strategy: {matrix: {n: [1, 2]}}
          steps: [run: 'touch "$OUT/tested-${{ matrix.n }}"']
    )"),
                                    {"--parallel", "2"});
    CHECK_EXIT(done, 0);
    CHECK(done.cell("test/n=1")["started_at"].string() <= done.cell("build/n=2")["finished_at"].string());
}

TEST_CASE("a failed build skips only its own tests and a rerun does only those") {
    const Project project;
    project.shell("touch \"$OUT/broken-2\"");
    const Done first = project.run(matched_pipeline("publish: {runs-on: linux, needs: test, steps: [run: 'true']}"));
    CHECK_EXIT(first, 1);
    CHECK(first.conclusions() ==
          "build/n=1:success build/n=2:failure publish:skipped test/py=a,n=1:success test/py=a,n=2:skipped "
          "test/py=b,n=1:success test/py=b,n=2:skipped");
    CHECK(first.cell("test/py=a,n=2")["reason"].string() == "'build/n=2' failed");

    project.shell(R"(rm "$OUT"/{broken-2,ran}; touch "$OUT/broken-a2")");
    CHECK_EXIT(project.rerun({"last", "--failed"}), 1);
    CHECK(project.shell("sort \"$OUT/ran\" | xargs; rm \"$OUT\"/{ran,broken-a2}") == "build 2 test a2 test b2");
    const Done third = project.rerun({"last", "--failed"});
    CHECK_EXIT(third, 0);
    CHECK(project.read("ran") == "test a2");
    CHECK(third.cell("publish")["conclusion"].string() == "success");
}

TEST_CASE("a rerun of one cell keeps the other failures") {
    const Project project;
    project.shell("touch \"$OUT\"/broken-{a1,b2}");
    project.run(replace_all(matched_pipeline(), "fail-fast: false", "fail-fast: '${{ github.run_attempt > 1 }}'"));
    project.shell("rm \"$OUT\"/{broken-*,ran}");
    const Done done = project.rerun({"last", "--cell", "test/py=b,n=2"});
    CHECK_EXIT(done, 1);
    CHECK(project.read("ran") == "test b2");
    CHECK_THAT(done.conclusions(), has("test/py=a,n=1:failure") && has("test/py=b,n=2:success"));
    CHECK_THAT(project.ciorch({"rerun", "last", "--cell", "test/py=c,n=2"}).errors, has("has no cell"));
}

TEST_CASE("a filter pulls in only the upstream cells that it needs") {
    const std::string workflow = with_jobs(R"(
        build: {runs-on: linux, strategy: {matrix: {n: [1, 2]}}, steps: [run: 'true']}
        test:
          runs-on: linux
          needs: [{job: build, match: [n]}]
          strategy: {matrix: {include: [{py: a, n: 1}, {py: b, n: 2}]}}
          steps: [run: 'true']
    )");
    const Project project;
    CHECK(project.run(workflow, {"--matrix", "py=b"}).conclusions() == "build/n=2:success test/py=b,n=2:success");
    project.write("ci.yml", workflow);
    const expr::Value cells = project.ciorch({"plan", "ci.yml", "--json"}).json()["jobs"];
    CHECK(expr::to_json(cells.items().at(3)["needs"]) == R"(["build/n=2"])");
}

TEST_CASE("a cell with no counterpart fails and is named") {
    const Project project;
    const std::string workflow = replace_all(matched_pipeline(), "{py: [a, b], n: [1, 2]}", "{py: [a], n: [1, 3]}");
    const Done done = project.run(workflow);
    CHECK(done.code != 0);
    CHECK_THAT(done.all(), has("test/py=a,n=3 has no counterpart: no cell of 'build' has n=3"));
    project.write("ci.yml", workflow);
    CHECK_EXIT(project.ciorch({"plan", "ci.yml"}), 2);
}

TEST_CASE("needs.JOB.cells has every cell's result and outputs") {
    const Project project;
    project.shell("touch \"$OUT/broken-2\"");
    project.run(matched_pipeline(R"(
        sum:
          runs-on: linux
          needs: [build, test]
          if: always()
          steps:
          - run: >
              echo ${{ join(needs.build.cells.*.matrix.n) }} ${{ join(needs.build.cells.*.result) }}
              ${{ needs.build.cells[0].outputs.wheel }} ${{ needs.test.result }} > "$OUT/seen"
    )"));
    CHECK(project.read("seen") == "1,2 success,failure wheel-1 skipped");
}

TEST_CASE("matched cells ask their own condition about their own counterparts") {
    const Project project;
    project.shell("touch \"$OUT/broken-2\"");
    const Done done = project.run(matched_pipeline(R"(
        mourn:
          runs-on: linux
          needs: [{job: build, match: [n]}]
          if: failure()
          strategy: {matrix: {n: [1, 2]}}
          steps: [run: 'test ${{ needs.build.result }} = failure']
    )"));
    CHECK_THAT(done.conclusions(), has("mourn/n=1:skipped mourn/n=2:success"));
}

TEST_CASE("calls of a workflow match too") {
    const Project project;
    project.write(".github/workflows/part.yml", R"(
        on:
          workflow_call:
            inputs: {n: {type: string}}
            outputs: {n: {value: '${{ jobs.it.outputs.n }}'}}
        jobs:
          it: {runs-on: linux, outputs: {n: 'x${{ inputs.n }}'}, steps: [run: 'test ${{ inputs.n }} != 2']}
    )");
    const Done done = project.run(with_jobs(R"(
        a:
          uses: ./.github/workflows/part.yml
          strategy: {fail-fast: false, matrix: {n: ['1', '2']}}
          with: {n: '${{ matrix.n }}'}
        b:
          uses: ./.github/workflows/part.yml
          needs: [{job: a, match: [n]}]
          strategy: {matrix: {n: ['1', '2']}}
          with: {n: '${{ needs.a.outputs.n }}'}
    )"));
    CHECK(done.conclusions() == "a/n=1/it:success a/n=2/it:failure b/n=1/it:success b/n=2:skipped");
    CHECK(done.cell("b/n=1/it")["outputs"]["n"].string() == "xx1");
    CHECK_THAT(done.report["attribution"].items().at(0)["text"].string(), has("with n=2"));
}

TEST_CASE("a cancel spares only the matched cells that want to run") {
    const Project project;
    Running running = project.start(with_jobs(R"(
        build:
          runs-on: linux
          strategy: {matrix: {n: [1, 2]}}
          steps: [run: 'if [ ${{ matrix.n }} = 2 ]; then echo 1 > "$OUT/building"; sleep 60; fi']
        test:
          runs-on: linux
          needs: [{job: build, match: [n]}]
          strategy: {matrix: {n: [1, 2]}}
          steps: [run: 'echo 1 > "$OUT/testing"; sleep 60']
        clean:
          runs-on: linux
          needs: [{job: test, match: [n]}]
          if: cancelled()
          strategy: {matrix: {n: [1, 2]}}
          steps: [run: 'true']
    )"),
                                    {"--parallel", "2"});
    project.await("building");
    project.await("testing");
    running.signal(os::Signal::interrupt);
    running.wait();
    const Done done{.report = project.ciorch({"show", "last", "--json"}).json()};
    CHECK(done.conclusions() ==
          "build/n=1:success build/n=2:cancelled clean/n=1:success clean/n=2:success test/n=1:cancelled "
          "test/n=2:cancelled");
}
