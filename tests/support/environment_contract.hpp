#pragma once

// What holds for a job in every JobEnvironment. The steps need only a POSIX shell.

#include "support/project.hpp"

namespace ciorch::test {

/// The jobs, for a repository whose `file` says "committed". `keys` choose their environment, as in `runs-on: linux`.
inline std::string contract_jobs(const std::string& keys) {
    return replace_all(dedent(R"sh(
        first: {KEYS, outputs: {word: '${{ steps.say.outputs.word }}'}, steps: [
          run: 'test -z "$(ls -A)" && test "$PWD" = "$GITHUB_WORKSPACE" && test -d "$RUNNER_TEMP"',
          uses: actions/checkout@v4,
          run: 'grep -q committed file; echo changed > file; mv file "$RUNNER_TEMP/moved"; echo KEPT=yes >> "$GITHUB_ENV"',
          run: 'sleep 4567 > /dev/null 2>&1 & echo $! > pid',
          {id: say, run: 'kill -0 "$(cat pid)"; echo "word=$KEPT" >> "$GITHUB_OUTPUT"'},
          {uses: actions/upload-artifact@v4, with: {name: a, path: '${{ runner.temp }}/moved'}}]}
        second: {KEYS, needs: first, steps: [
          run: 'test -z "$(ls -A)$KEPT" && test ${{ needs.first.outputs.word }} = yes',
          {uses: actions/download-artifact@v4, with: {name: a}},
          run: grep -q changed moved]}
        failing: {KEYS, steps: [run: 'echo left > trace; exit 3', run: 'true', {if: failure(), run: test -s trace}]}
        slow: {KEYS, steps: [{run: sleep 4567, timeout-minutes: 0.005}]}
    )sh"),
                       "KEYS", keys);
}

inline void check_contract(const Done& done, const std::string& isolation) {
    INFO(done.all());
    CHECK(done.conclusions() == "failing:failure first:success second:success slow:failure");
    CHECK(done.steps("failing") == "failure skipped success");
    CHECK_THAT(done.cell("failing")["reason"].string(), has("exit code 3"));
    CHECK_THAT(done.cell("slow")["reason"].string(), has("timed out"));
    for (const expr::Value& job : done.report["jobs"].items()) CHECK(job["isolation"].string() == isolation);
}

}  // namespace ciorch::test
