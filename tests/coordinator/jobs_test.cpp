#include "support/project.hpp"

using namespace ciorch;
using namespace ciorch::test;

TEST_CASE("a matrix grows from another job's outputs and past 256 cells") {
    const Done done = Project().run(with_jobs(R"(
        list:
          runs-on: linux
          outputs: {all: '${{ steps.it.outputs.all }}'}
          steps: [{id: it, run: 'echo "all=[$(seq -s, 300)]" >> "$GITHUB_OUTPUT"'}]
        test:
          needs: list
          runs-on: linux
          strategy: {matrix: {n: '${{ fromJSON(needs.list.outputs.all) }}'}}
          steps: [{run: 'mkdir mine "$RUNNER_TEMP/mine"; echo "${{ strategy.job-index }} of ${{ strategy.job-total }}"'}]
    )"));
    CHECK_EXIT(done, 0);
    CHECK(done.report["jobs"].items().size() == 301);
    CHECK(done.cell("test/n=300")["name"].string() == "test (300)");
    CHECK_THAT(done.output, has("[test (300)] 299 of 300"));
}

TEST_CASE("a cell finds nothing of the cells before it") {
    const Done done = Project().run(with_jobs(R"(
        t:
          runs-on: linux
          strategy:
            max-parallel: 1
            matrix:
              round: [1, 2, 3]
              mess: ['true', touch .f $RUNNER_TEMP/f ../f, chmod 700 . $RUNNER_TEMP, chmod 700 .., ln -sf /dev/null $GITHUB_PATH,
                     rm -r $RUNNER_TEMP; ln -s /tmp $RUNNER_TEMP, echo X=1 > $GITHUB_ENV]
          steps:
            - run: |
                mkdir new; test $(stat -c %a new . .. $RUNNER_TEMP | uniq | wc -l) = 1; rmdir new
                test -z "$(find . $RUNNER_TEMP/ -mindepth 1)$X"; test ! -e ../f
                for file in $GITHUB_{ENV,OUTPUT,PATH,STATE,STEP_SUMMARY}; do test -f $file; test ! -s $file; done
            - run: ${{ matrix.mess }}
    )"));
    CHECK_EXIT(done, 0);
}

TEST_CASE("a matrix that turns out empty or malformed fails its job") {
    const std::string output = GENERATE(as<std::string>(), "[]", "", "{", "3");
    const Done done = Project().run(with_jobs(dedent(R"(
        test: {needs: list, runs-on: linux, strategy: {matrix: {n: '${{ fromJSON(needs.list.outputs.all) }}'}}, steps: [{run: 'true'}]}
        list: {runs-on: linux, steps: [{run: 'true'}], outputs: {all: ')") +
                                              output + "'}}"));
    CHECK_EXIT(done, 1);
    CHECK(done.conclusions() == "list:success test:failure");
}

TEST_CASE("failures and skips carry down the whole chain") {
    const Done done = Project().run(with_jobs(R"(
        a: {runs-on: linux, steps: [{run: exit 1}]}
        b: {runs-on: linux, needs: a, steps: [{run: 'true'}]}
        c: {runs-on: linux, needs: b, if: failure(), steps: [{run: 'test ${{ needs.b.result }} = skipped'}]}
        d: {runs-on: linux, needs: c, steps: [{run: 'true'}]}
    )"));
    CHECK_EXIT(done, 1);
    CHECK(done.conclusions() == "a:failure b:skipped c:success d:skipped");
    CHECK(done.cell("d")["reason"].string() == "'a' failed");
}

TEST_CASE("fail-fast cancels the other cells unless the failure is tolerated") {
    const auto run = [](const std::string& tolerated, const std::string& others) {
        return Project().run(
            with_jobs(fmt::format("t: {{runs-on: linux, continue-on-error: {}, strategy: {{max-parallel: 2, matrix: "
                                  "{{n: [1, 2, 3]}}}}, steps: [{{run: 'test ${{{{ matrix.n }}}} != 1; {}'}}]}}",
                                  tolerated, others)));
    };
    CHECK(run("false", "sleep 100").conclusions() == "t/n=1:failure t/n=2:cancelled t/n=3:cancelled");
    const Done tolerant = run("true", "true");
    CHECK_EXIT(tolerant, 0);
    CHECK(tolerant.conclusions() == "t/n=1:failure t/n=2:success t/n=3:success");
}

TEST_CASE("cells of one concurrency group never overlap") {
    const Done done = Project().run(with_jobs(R"(
        t:
          runs-on: linux
          concurrency: {group: device, queue: max}
          strategy: {matrix: {n: [1, 2, 3, 4]}}
          steps: [{run: 'mkdir "$OUT/held"; sleep 0.05; rmdir "$OUT/held"'}]
    )"));
    CHECK_EXIT(done, 0);
}

TEST_CASE("a job with nowhere to run is never a pass") {
    const std::string workflow = with_jobs(R"(
        win: {runs-on: windows-2022, steps: [{run: 'true'}]}
        gpu: {runs-on: [self-hosted, gpu=2], steps: [{run: 'echo "has $CUDA_VISIBLE_DEVICES"'}]}
        old: {runs-on: ubuntu-20.04, steps: [{run: 'echo "sees [$CUDA_VISIBLE_DEVICES]"'}]}
        after: {runs-on: linux, needs: win, steps: [{run: 'true'}]}
    )");
    const Project project;
    const Done done = project.run(workflow, {"--gpu-ids", "5"});
    CHECK_EXIT(done, 3);
    CHECK(done.conclusions() == "after:skipped gpu:not_run old:success win:not_run");
    CHECK(done.report["conclusion"].string() == "not_run");
    CHECK_THAT(done.all(),
               has("asks for Windows") && has("2 GPUs") && has("stands in for 'ubuntu-20.04'") && has("sees []"));
    CHECK(done.cell("old")["stands_in_for"].string() == "ubuntu-20.04");
    CHECK_THAT(done.cell("old")["platform"].string(), has(" in place of ubuntu-20.04"));

    const Done allowed = project.run(workflow, {"--gpu-ids", "5,7", "--platform", "win*=host"});
    CHECK_EXIT(allowed, 0);
    CHECK_THAT(allowed.output, has("has 5,7"));
}

TEST_CASE("a label that names a GPU asks for one unless a number is given") {
    const std::string workflow = with_jobs(R"(
        bare:
          runs-on: [self-hosted, gpu]
          steps: &steps [run: 'echo "$GITHUB_JOB has [$CUDA_VISIBLE_DEVICES]"']
        cuda: {runs-on: linux-cuda12, steps: *steps}
        denied: {runs-on: linux-no-gpu, steps: *steps}
        zero: {runs-on: [gpu, gpu=0], steps: *steps}
        key: {runs-on: gpu, resources: {gpus: 0}, steps: *steps}
        two: {runs-on: [gpu, '@gpu:2'], steps: *steps}
    )");
    const Project project;
    const Done done = project.run(workflow, {"--gpu-ids", "7"});
    CHECK(done.conclusions() == "bare:success cuda:success denied:success key:success two:not_run zero:success");
    CHECK_THAT(done.output, has("bare has [7]") && has("cuda has [7]") && has("denied has []") && has("zero has []") &&
                                has("key has []"));

    const Done without = project.run(workflow);
    CHECK(without.conclusions() == "bare:not_run cuda:success denied:success key:success two:not_run zero:success");
    CHECK_THAT(without.cell("bare")["reason"].string(), has("--platform gpu=host"));
    CHECK(project.run(workflow, {"--platform", "gpu=host"}).cell("bare")["conclusion"].string() == "success");
}

TEST_CASE("jobs and cells are chosen with what they need") {
    const std::string workflow = with_jobs(R"(
        build: {runs-on: linux, steps: [{run: 'true'}]}
        docs: {runs-on: linux, steps: [{run: 'true'}]}
        test: {runs-on: linux, needs: build, strategy: {matrix: {py: ['3.9', '3.10', '3.11']}}, steps: [{run: 'true'}]}
    )");
    const Project project;
    CHECK(project.run(workflow, {"--job", "test", "--matrix", "py=3.1*"}).conclusions() ==
          "build:success test/py=3.10:success test/py=3.11:success");
    for (const auto& [option, value, choices] :
         {std::tuple{"--job", "nothing", "docs"}, {"--matrix", "py=2*", "3.10"}, {"--matrix", "os=x", "py"}}) {
        const Done done = project.run(workflow, {option, value});
        CHECK_EXIT(done, 2);
        CHECK_THAT(done.errors, has(choices));
        CHECK(done.report.is_null());
    }
}

TEST_CASE("a matrix choice that only the run can refute is still an error") {
    const Done done = Project().run(with_jobs(R"(
        list: {runs-on: linux, outputs: {all: '[1]'}, steps: [{run: 'true'}]}
        test: {runs-on: linux, needs: list, strategy: {matrix: {n: '${{ fromJSON(needs.list.outputs.all) }}'}}, steps: [{run: 'true'}]}
    )"),
                                    {"--matrix", "n=2"});
    CHECK_EXIT(done, 2);
    CHECK(done.report["conclusion"].string() == "failure");
}
