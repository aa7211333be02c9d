#include "ciorch/net/http.hpp"
#include "ciorch/net/server.hpp"

#include "support/project.hpp"

using namespace ciorch;
using namespace ciorch::test;

namespace {

/// Two repositories under ../remotes: a composite action in a subfolder, and the JavaScript action that it nests.
void publish_actions(const Project& project) {
    project.write("../remotes/team/actions/setup-rust/action.yml", R"(
        inputs: {toolchain: {required: true}}
        outputs: {said: {value: '${{ steps.js.outputs.said }}'}}
        runs:
          using: composite
          steps:
            - {id: js, uses: other/tool@main, with: {word: '${{ inputs.toolchain }}'}}
            - {uses: $/sibling}
    )");
    project.write("../remotes/team/actions/sibling/action.yml", R"(
        runs: {using: composite, steps: [{shell: bash, run: 'test ! -e "$GITHUB_ACTION_PATH/dirt"; touch "$GITHUB_ACTION_PATH/dirt"'}]}
    )");
    project.write("../remotes/team/actions/.github/workflows/shared.yml", R"(
        on: workflow_call
        jobs: {inner: {uses: ./.github/workflows/inner.yml}}
    )");
    project.write("../remotes/team/actions/.github/workflows/inner.yml", R"(
        on: workflow_call
        jobs: {work: {runs-on: linux, steps: [{uses: $/sibling}]}}
    )");
    project.write("../remotes/other/tool/action.yml",
                  "inputs: {word: {}}\nruns: {using: node20, main: main.js, post: post.js}");
    project.write("../remotes/other/tool/main.js",
                  "console.log(`::set-output name=said::first ${process.env.INPUT_WORD}`)");
    project.write("../remotes/other/tool/post.js", "console.log(`post of ${process.env.GITHUB_ACTION_REPOSITORY}`)");
    project.shell(
        "for r in ../remotes/*/*; do (cd $r; git init -q; git add -A; git commit -qm one; git tag -am v1 v1); done");
}

void move_tool_on(const Project& project) {
    project.shell("cd ../remotes/other/tool; sed -i s/first/second/ main.js; git commit -qam two");
}

constexpr std::string_view user = R"(
    on: push
    jobs:
      job:
        runs-on: linux
        strategy: {matrix: {n: [1, 2, 3, 4]}}
        steps:
          - {id: it, uses: team/actions/setup-rust@v1, with: {toolchain: stable}}
          - run: echo "said ${{ steps.it.outputs.said }}"
      call: {uses: team/actions/.github/workflows/shared.yml@v1}
)";

}  // namespace

TEST_CASE("remote actions run from a git server and again with that server down") {
    if (!has_program("node")) return;
    Project project;
    publish_actions(project);
    const auto port = net::listen_on_loopback().port;
    const std::string url = project.env()["CIORCH_ACTIONS_URL"] = fmt::format("git://127.0.0.1:{}", port);
    {
        const Running server =
            project.start_program({"git", "daemon", "--verbose", "--listen=127.0.0.1", fmt::format("--port={}", port),
                                   "--export-all", "--base-path=../remotes"});
        eventually([&] { return server.output().contains("Ready"); });
        const Done online = project.run(user);
        CHECK_EXIT(online, 0);
        CHECK_THAT(online.output, has("said first stable") && has("post of other/tool"));
        CHECK(online.report["actions"]["team/actions@v1"].string() ==
              project.shell("git -C ../remotes/team/actions rev-parse HEAD"));
        // For each repository one look-up and one fetch, however many cells there are.
        CHECK(split(replace_all(server.output(), "Request upload-pack", "\f"), '\f').size() == 5);
    }
    const Done offline = project.run(user);
    CHECK_EXIT(offline, 0);
    CHECK_THAT(offline.all(), has("said first stable") && has(url + "/other/tool cannot be reached"));
}

TEST_CASE("a rerun uses the commits of its run and a new run the newest") {
    if (!has_program("node")) return;
    const Project project;
    publish_actions(project);
    CHECK_EXIT(project.run(user), 0);
    move_tool_on(project);
    CHECK_THAT(project.run(user).output, has("said second stable"));
    project.shell(R"(rm -rf "$CIORCH_HOME/actions")");
    CHECK_THAT(project.rerun({"1"}).output, has("said first stable"));

    const std::string commit = project.shell("git -C ../remotes/other/tool rev-parse HEAD~");
    CHECK_THAT(
        project.run(with_steps("- {id: it, uses: other/tool@" + commit + "}\n- run: echo ${{ steps.it.outputs.said }}"))
            .output,
        has("[job] first"));
}

TEST_CASE("an unknown action is named before the first step") {
    const Project project;
    publish_actions(project);
    const auto [uses, cause] = GENERATE(table<std::string, std::string>({
        {"no/such@v1", "no/such"},
        {"other/tool@v9", "no branch or tag 'v9'"},
        {"other/tool/nowhere@v1", "has no action.yml"},
        {"other/tool@" + std::string(40, 'a'), std::string(40, 'a')},
    }));
    const Done done = project.run(with_steps("- run: 'true'\n- uses: " + uses));
    CHECK_EXIT(done, 1);
    CHECK(done.steps().empty());
    CHECK_THAT(done.cell("job")["reason"].string(), has(cause));
}
