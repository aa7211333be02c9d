#include "support/project.hpp"

using namespace ciorch;
using namespace ciorch::test;

TEST_CASE("composite actions nest with inputs and outputs and a status of their own") {
    const Project project;
    project.write("outer/action.yml", R"(
        inputs: {word: {default: '${{ github.job }}'}}
        outputs: {said: {value: '${{ steps.inner.outputs.said }}!'}}
        runs:
          using: composite
          steps:
            - {id: inner, uses: ./inner, with: {word: '${{ inputs.word }}'}}
            - {if: failure(), shell: bash, run: echo wrongly failed}
    )");
    project.write("inner/action.yaml", R"(
        inputs: {word: {}}
        outputs: {said: {value: '${{ steps.say.outputs.text }}'}}
        runs:
          using: composite
          steps:
            - id: say
              shell: bash
              run: echo "text=${{ inputs.word }} $GIVEN ${GITHUB_ACTION_PATH##*/}" >> "$GITHUB_OUTPUT"
    )");
    const Done done = project.run(with_steps(R"(
        - uses: actions/checkout@v4
        - run: exit 1
        - {id: it, if: always(), uses: ./outer, env: {GIVEN: env}, with: {wrod: x}}
        - {if: always(), run: 'echo "said ${{ steps.it.outputs.said }} [${{ steps.say.outcome }}] [$GIVEN]"'}
    )"));
    CHECK(done.steps() == "success failure success success");
    CHECK_THAT(done.output, has("said job env inner! [] []") && !has("wrongly") && has("did you mean 'word'"));
}

TEST_CASE("an action that calls itself stops at the limit") {
    const Project project;
    project.write("action.yml", "runs: {using: composite, steps: [{uses: $/}]}");
    const Done done = project.run(with_steps("- uses: $/"));
    CHECK_EXIT(done, 1);
    CHECK_THAT(done.cell("job")["reason"].string(), has("limit of 9"));
}

TEST_CASE("a timeout reaches into a composite action") {
    const Project project;
    project.write("a/action.yml",
                  "runs: {using: composite, steps: [{shell: sh, run: sleep 100, continue-on-error: true}, {shell: sh, "
                  "if: always(), run: echo went on}]}");
    const Done done = project.run(with_steps("- {uses: $/a, timeout-minutes: 0.002}"));
    CHECK(done.steps() == "failure");
    CHECK_THAT(done.output, has("timed out") && !has("[job] went on"));
}

TEST_CASE("a JavaScript action has pre and main and post and state") {
    if (!has_program("node")) return;
    const Project project;
    project.write("js/action.yml", R"(
        inputs: {the name: {}, status: {default: '${{ job.status }}'}}
        runs: {using: node16, pre: run.js, main: run.js, post: run.js}
    )");
    project.write("js/run.js", R"(
        const {env} = process, count = Number(env.STATE_count ?? 0) + 1;
        require('fs').appendFileSync(env.GITHUB_STATE, `count=${count}\n`);
        require('fs').appendFileSync(`${env.OUT}/calls`, `${env.INPUT_THE_NAME}${count}:${env.INPUT_STATUS} `);
    )");
    const Done done = project.run(with_steps(R"(
        - {uses: me/tool@v1, with: {the name: a}}
        - {uses: me/tool@v1, with: {the name: b}}
        - run: exit 1
    )"),
                                  {"--action", "Me/Tool=js"});
    CHECK_EXIT(done, 1);
    CHECK(project.read("calls") == "a1:success b1:success a2:success b2:success b3:failure a3:failure");
}

TEST_CASE("a failing post step fails the job") {
    if (!has_program("node")) return;
    const Project project;
    project.write("js/action.yml", "runs: {using: node20, main: main.js, post: post.js, post-if: success()}");
    project.write("js/main.js", "");
    project.write("js/post.js", "console.log('::error::cannot save'); process.exit(1)");
    const Done done = project.run(with_steps("- uses: $/js"));
    CHECK(done.steps() == "success failure");
    CHECK_THAT(done.cell("job")["reason"].string(), has("cannot save"));
    CHECK(project.run(with_steps("- uses: $/js\n- run: exit 1")).steps() == "success failure skipped");
}

TEST_CASE("the Node that suits an action is chosen from the PATH") {
    Project project;
    project.shell(R"(
        for v in 18 22 26; do mkdir $v; printf '#!/bin/sh\necho v%s.1.0\n' $v > $v/node; chmod +x $v/node; done
        for v in 16 20 24 28; do mkdir a$v; touch a$v/m.js; echo "runs: {using: node$v, main: m.js}" > a$v/action.yml; done
        mkdir tools; ln -s $(command -v git) tools/
    )");
    project.env()["PATH"] = fmt::format("{0}/26:{0}/18:{0}/22:{0}/tools", project.root().string());
    const Done done =
        project.run(with_steps("- uses: a/b/a16@v\n- uses: a/b/a20@v\n- uses: a/b/a24@v\n- uses: a/b/a28@v"),
                    {"--action", "a/b=."});
    CHECK_THAT(done.output, has("a16@v\n[job] v18.1") && has("a20@v\n[job] v22.1") && has("a24@v\n[job] v26.1") &&
                                has("Node 28 run on Node 26"));

    project.env()["PATH"] = project.root() / "tools";
    CHECK_THAT(project.run(with_steps("- uses: a/b/a20@v"), {"--action", "a/b=."}).output,
               has("no 'node' on the PATH"));
}
