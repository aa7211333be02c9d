#include "ciorch/expr/json.hpp"

#include "support/project.hpp"

using namespace ciorch;
using namespace ciorch::test;

TEST_CASE("a secret is neither shown nor stored in any form") {
    const Project project;
    const Done done = project.run(with_jobs(R"(
        job:
          runs-on: linux
          env: {S: '${{ secrets.TOKEN }}'}
          outputs: {leak: '${{ secrets.TOKEN }}', fine: open}
          steps:
            - name: named ${{ secrets.TOKEN }}
              run: |
                printf "split ${S:0:5}"; sleep 0.1; echo between >&2; sleep 0.1; echo "${S:5}"
                echo "$S" | base64; printf "user:$S" | base64
                echo "::error title=$S::$S"; echo "$S" >> "$GITHUB_STEP_SUMMARY"
                head -c 65530 /dev/zero | tr '\0' x; printf "${S:0:9}"; sleep 0.1; echo "${S:9}"
                echo "$S" >> "$GITHUB_ENV"
    )"),
                                  {"--secret", "TOKEN=hunter2-hunter3", "--env", "URL=https://hunter2-hunter3@host"});
    CHECK_EXIT(done, 1);
    CHECK_THAT(done.output,
               has("split ***\n") && has("xxx***\n") && !has("hunter") && !has("aHVudGVy") && !has("bnRlcjIt"));
    CHECK(done.cell("job")["outputs"].members().keys() == Strings{"fine"});
    CHECK(project.shell(R"(grep -rla hunter "$CIORCH_HOME" ../report.json || true)").empty());
}

TEST_CASE("artifact names and cache keys give no secret away, and jobs find them by the real ones") {
    const Project project;
    const std::string workflow = with_jobs(R"(
        make:
          runs-on: linux
          steps:
            - id: made
              run: v=$(echo dertsam-emit-nur | rev); echo "::add-mask::$v"; echo "v=$v" >> "$GITHUB_OUTPUT"; echo x > f
            - {uses: actions/upload-artifact@v4, with: {name: 'a-${{ secrets.TOKEN }}', path: f}}
            - {uses: actions/upload-artifact@v4, with: {name: 'b-${{ steps.made.outputs.v }}', path: f}}
            - {uses: actions/upload-artifact@v4, with: {name: plain-lab-name, path: f}}
            - {uses: actions/cache/save@v4, with: {key: 'k-${{ secrets.TOKEN }}-1', path: f}}
        use:
          runs-on: linux
          needs: make
          steps:
            - {uses: actions/download-artifact@v4, with: {name: 'a-${{ secrets.TOKEN }}'}}
            - {uses: actions/download-artifact@v4, with: {pattern: 'b-run-*', path: all}}
            - run: rm f all/b-run-time-mastred/f
            - {id: exact, uses: actions/cache/restore@v4, with: {key: 'k-${{ secrets.TOKEN }}-1', path: f}}
            - id: start
              uses: actions/cache/restore@v4
              with: {key: none, restore-keys: 'k-${{ secrets.TOKEN }}-', path: f}
            - {id: other, uses: actions/cache/restore@v4, with: {key: 'k-${{ secrets.OTHER }}-1', path: f}}
            - run: |
                test '${{ steps.exact.outputs.cache-hit }},${{ steps.other.outputs.cache-matched-key }}' = true,
                test '${{ steps.start.outputs.cache-matched-key }}' = 'k-${{ secrets.TOKEN }}-1'
    )");
    const std::string isolation = GENERATE("host", "auto");
    const Done done = project.run(workflow, {"--secret", "TOKEN=hunter2", "--secret", "OTHER=hunter3", "--secret",
                                             "USER=lab-name", "--isolation", isolation});
    CHECK_EXIT(done, 0);
    CHECK_THAT(project.ciorch({"artifacts", "last"}).output,
               has("a-masked-") && has("b-masked-") && has("plain-lab-name"));
    const Done unpacked = project.ciorch({"artifacts", "last", "--json", "--to", "unpacked"});
    CHECK_THAT(unpacked.all() + project.shell("ls unpacked"), !has("hunter") && !has("mastred"));
    CHECK(project.shell(R"(grep -rla hunter "$CIORCH_HOME/caches" || find "$CIORCH_HOME" -name '*hunter*')").empty());
}

TEST_CASE("the name of an unnamed step shows no value that is masked") {
    const std::string token = "hunter" + std::string(120, '2');
    const Done done = Project().run(with_steps(fmt::format(R"(
        - run: |
            T={0}
            echo "::add-mask::$T"
        - run: test -n {0}
    )",
                                                           token)));
    CHECK_EXIT(done, 0);
    CHECK_THAT(done.all() + expr::to_json(done.report), has("Run test -n ...") && !has("hunter"));
}

TEST_CASE("add-mask holds for the errors that follow it at once") {
    const Done done = Project().run(with_steps(R"(
        - run: for i in {100..299}; do echo "::add-mask::word$i"; echo "word$i" >&2; done
          name: many
    )"));
    CHECK_EXIT(done, 0);
    CHECK_THAT(done.output, !has("word"));
}

TEST_CASE("secrets come from the environment and from files however saved") {
    Project project;
    project.env()["A"] = "from-environment";
    project.write("secrets",
                  "\xEF\xBB\xBF# note\r\nexport B = plain # why\r\nC=\"two\r\nlines\\n\"\r\n\r\nD='a\\n#b'\r\nA=loses");
    const Done done = project.run(with_steps(R"(
        - env: {ALL: '${{ secrets.a }}|${{ secrets.B }}|${{ secrets.C }}|${{ secrets.D }}'}
          run: echo "$ALL" > "$OUT/all"
    )"),
                                  {"--secret", "A", "--secret-file", "secrets"});
    CHECK_EXIT(done, 0);
    CHECK(project.read("all") == "from-environment|plain|two\nlines\n|a\\n#b");
}

TEST_CASE("a bad secret file is named by line and not quoted") {
    const Project project;
    project.write("secrets", "A=1\nhunter2\n");
    const Done done = project.run(with_steps("- run: 'true'"), {"--secret-file", "secrets"});
    CHECK_EXIT(done, 2);
    CHECK_THAT(done.errors, has("secrets:2:") && !has("hunter2"));
}
