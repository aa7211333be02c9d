#include "support/project.hpp"

using namespace ciorch;
using namespace ciorch::test;

namespace {

void write_callees(const Project& project) {
    project.write(".github/workflows/outer.yml", R"(
        on:
          workflow_call:
            inputs: {n: {type: number, required: true}}
            secrets: {key: {required: false}}
            outputs: {result: {value: '${{ jobs.inner.outputs.result }}'}}
        jobs:
          inner: {uses: ./.github/workflows/inner.yml, with: {big: '${{ inputs.n > 1 }}'}, secrets: inherit}
    )");
    project.write(".github/workflows/inner.yml", R"(
        on:
          workflow_call:
            inputs: {big: {type: boolean}, word: {type: string, default: plain}}
            outputs: {result: {value: '${{ jobs.work.outputs.result }}'}}
        jobs:
          work:
            runs-on: linux
            outputs: {result: '${{ inputs.big && inputs.word || '''' }}'}
            steps: [{run: 'echo "${{ toJSON(inputs.big) }} [${{ secrets.key }}] [${{ secrets.OTHER }}] [$TOP]" >> "$OUT/seen"; test ! -e "$OUT/fail"'}]
    )");
}

constexpr std::string_view caller = R"(
    on: push
    env: {TOP: caller's}
    jobs:
      call:
        strategy: {max-parallel: 1, matrix: {n: [2, 1]}}
        uses: ./.github/workflows/outer.yml
        with: {n: '${{ matrix.n }}'}
        secrets: {key: '${{ secrets.MINE }}'}
      after: {needs: call, runs-on: linux, steps: [{run: 'echo "got ${{ needs.call.outputs.result }}"'}]}
)";

}  // namespace

TEST_CASE("workflows nest with typed inputs and secrets and outputs under a matrix") {
    const Project project;
    write_callees(project);
    const Done done = project.run(caller, {"--secret", "MINE=sesame", "--secret", "OTHER=withheld"});
    CHECK_EXIT(done, 0);
    CHECK(project.read("seen") == "true [sesame] [] []\nfalse [sesame] [] []");
    CHECK_THAT(done.output, has("got plain"));
    CHECK(done.cell("call/n=2/inner/work")["name"].string() == "call (2) / inner / work");

    project.write("caller.yml", caller);
    const expr::Value plan = project.ciorch({"plan", "caller.yml", "--json"}).json();
    REQUIRE(plan["jobs"].items().size() == 3);
    CHECK(plan["jobs"].items()[2]["needs"].items().at(1).string() == "call/n=1/inner/work");
}

TEST_CASE("a job knows the file that holds it") {
    const Project project;
    project.write("called.yml",
                  "on: workflow_call\njobs: {a: {runs-on: linux, steps: [{run: 'echo ${{ job.workflow_ref }}'}]}}");
    CHECK_THAT(project.run(with_jobs("call: {uses: ./called.yml}")).output,
               has("local/project/called.yml@refs/heads/main"));
}

TEST_CASE("a failure in a called workflow fails its caller") {
    const Project project;
    write_callees(project);
    project.shell(R"(touch "$OUT/fail")");
    const Done done = project.run(caller);
    CHECK_EXIT(done, 1);
    CHECK(done.conclusions() == "after:skipped call/n=1:cancelled call/n=2/inner/work:failure");
}

TEST_CASE("a wrong call is named before anything runs") {
    const Project project;
    write_callees(project);
    project.write("loop.yml", "on: workflow_call\njobs: {again: {uses: ./loop.yml}}");
    const auto [call, cause] = GENERATE(table<std::string, std::string>({
        {"uses: ./.github/workflows/outer.yml", "requires the input 'n'"},
        {"uses: ./.github/workflows/outer.yml, with: {n: many}", "must be a number"},
        {"uses: ./.github/workflows/inner.yml, with: {wrod: x}", "did you mean 'word'"},
        {"uses: ./missing.yml", "missing.yml"},
        {"uses: no/such/x.yml@v1", "no/such"},
        {"uses: ./loop.yml", "loop.yml -> loop.yml"},
    }));
    const Done done = project.run(with_jobs(
        "first: {runs-on: linux, steps: [{run: 'echo ran > \"$OUT/ran\"'}]}\ncall: {needs: first, " + call + "}"));
    CHECK_EXIT(done, 2);
    CHECK_THAT(done.errors, has(cause));
    CHECK(project.read("ran").empty());
}

TEST_CASE("a cancel reaches into a called workflow") {
    const Project project;
    project.write("slow.yml", R"(
        on: workflow_call
        jobs:
          work: {runs-on: linux, steps: [{run: 'echo up > "$OUT/ready"; sleep 100'}]}
          tidy: {runs-on: linux, needs: work, if: always(), steps: [{run: 'echo done > "$OUT/tidy"'}]}
    )");
    Running running = project.start(with_jobs("call: {uses: ./slow.yml}"));
    project.await("ready");
    running.signal(os::Signal::interrupt);
    CHECK(running.wait().code == 130);
    CHECK(project.read("tidy") == "done");
}

TEST_CASE("the call that ended last gives its outputs in a rerun too") {
    const Project project;
    project.write(".github/workflows/called.yml", R"(
        on:
          workflow_call:
            inputs: {pace: {type: string}}
            outputs: {pace: {value: '${{ jobs.work.outputs.pace }}'}}
        jobs:
          work:
            runs-on: linux
            outputs: {pace: '${{ inputs.pace }}'}
            steps:
            - run: touch "$OUT/${{ inputs.pace }}"; until [ -e "$OUT/quick" ]; do sleep 0.02; done
            - {if: inputs.pace == 'slow', run: sleep 1}
    )");
    const Done first = project.run(with_jobs(R"(
        call:
          strategy: {matrix: {pace: [slow, quick]}}
          uses: ./.github/workflows/called.yml
          with: {pace: '${{ matrix.pace }}'}
        test:
          needs: call
          if: needs.call.outputs.pace == 'slow'
          runs-on: linux
          steps: [run: exit 1]
    )"));
    CHECK(first.cell("test")["conclusion"].string() == "failure");
    CHECK(project.rerun({"last", "--failed"}).conclusions() == first.conclusions());
}

TEST_CASE("a called workflow that waits for its caller's concurrency group does not hang") {
    const bool is_callers_job = GENERATE(false, true);
    const bool is_called_job = GENERATE(false, true);
    const auto group_if = [](bool has_it) { return has_it ? "concurrency: deploy, " : ""; };
    const Project project;
    project.write(".github/workflows/called.yml",
                  fmt::format("{{on: workflow_call, {}jobs: {{work: {{{}runs-on: linux, steps: [run: 'true']}}}}}}",
                              group_if(!is_called_job), group_if(is_called_job)));
    const Done done =
        project.run(fmt::format("{{on: push, {}jobs: {{call: {{{}uses: ./.github/workflows/called.yml}}}}}}",
                                group_if(!is_callers_job), group_if(is_callers_job)));
    CHECK(done.code != 0);
    CHECK(done.cell("call/work")["reason"].string() ==
          "its caller holds the concurrency group 'deploy', so it would wait for ever");
}
