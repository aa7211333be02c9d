#include "support/project.hpp"

using namespace ciorch;
using namespace ciorch::test;

TEST_CASE("a background step's outputs and variables show at its wait") {
    const Done done = Project().run(with_steps(R"(
        - id: slow
          background: true
          run: |
            until [ -e go ]; do sleep 0.01; done
            echo value=7 >> "$GITHUB_OUTPUT"; echo SET=yes >> "$GITHUB_ENV"; echo from behind; touch done
        - run: touch go; until [ -e done ]; do sleep 0.01; done; sleep 0.1
        - run: echo "before [${{ steps.slow.outputs.value }}] [$SET]"
        - wait: slow
        - run: echo "after ${{ steps.slow.outputs.value }} $SET"
    )"));
    CHECK_EXIT(done, 0);
    CHECK_THAT(done.output, has("before [] []") && has("after 7 yes") && has("[job] [slow] from behind"));
}

TEST_CASE("a background failure fails the job with or without a wait") {
    const std::string rest = GENERATE(as<std::string>(), "", "- wait-all:", "- {wait: bad, continue-on-error: true}",
                                      "- run: sleep 0.5\n- cancel: bad");
    INFO(rest);
    const Done done = Project().run(with_steps("- {id: bad, background: true, run: exit 4}\n" + rest));
    CHECK_EXIT(done, 1);
    CHECK_THAT(done.cell("job")["reason"].string(), has("exit code 4"));
}

TEST_CASE("a cancelled background step does not fail the job") {
    const Project project;
    const Done done = project.run(with_steps(R"(
        - {id: server, background: true, run: 'echo $$ > "$OUT/pid"; sleep 100'}
        - run: until [ -s "$OUT/pid" ]; do sleep 0.01; done
        - cancel: server
        - run: '! kill -0 $(cat "$OUT/pid") && echo "was ${{ steps.server.outcome }}"'
    )"));
    CHECK_EXIT(done, 0);
    CHECK_THAT(done.output, has("was cancelled"));
}

TEST_CASE("parallel steps run together and ten at most") {
    std::string steps = "- run: mkdir now\n- parallel:\n";
    for (int i = 0; i < 12; ++i) {
        steps +=
            R"(  - run: touch now/$$; until [ -e full ]; do [ $(ls now | wc -l) -lt 10 ] || { sleep 0.2; ls now | wc -l >> "$OUT/counts"; touch full; }; sleep 0.01; done; rm now/$$)"
            "\n";
    }
    const Project project;
    const Done done = project.run(with_steps(steps + "- run: rmdir now"));
    CHECK_EXIT(done, 0);
    CHECK(project.shell(R"(sort -n "$OUT/counts" | tail -1)") == "10");
    CHECK(done.cell("job")["steps"].items().size() == 14);
}

TEST_CASE("a background step has its own timeout") {
    const Done done = Project().run(with_steps("- {background: true, timeout-minutes: 0.002, run: sleep 100}"));
    CHECK_EXIT(done, 1);
    CHECK_THAT(done.cell("job")["reason"].string(), has("timed out"));
}
