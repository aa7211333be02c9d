#include "support/project.hpp"

using namespace ciorch;
using namespace ciorch::test;

namespace {

/// Three cells upload part-1, part-2 and other-3, and then `steps` run. Returns the files that they leave.
std::string files_after(const Project& project, const std::string& steps) {
    const Done done = project.run(with_jobs(dedent(R"(
        make:
          runs-on: linux
          strategy: {matrix: {name: [part-1, part-2, other-3]}}
          steps:
            - run: mkdir -p out/sub; touch out/sub/${{ matrix.name }}.txt out/.hidden out/skip.tmp
            - {uses: actions/upload-artifact@v4, with: {name: '${{ matrix.name }}', path: "out\n!**/*.tmp"}}
        take:
          needs: make
          runs-on: linux
          steps: [)") + steps + R"(, {run: 'find * -type f | sort > "$OUT/files"'}])"));
    CHECK_EXIT(done, 0);
    return join(nonblank_lines(project.read("files")), " ");
}

std::string downloaded(const std::string& version, const std::string& inputs) {
    return files_after(Project(), fmt::format("{{uses: actions/download-artifact@{}, with: {{{}}}}}", version, inputs));
}

}  // namespace

TEST_CASE("artifacts are downloaded by name or pattern or all together") {
    CHECK(downloaded("v4", "name: part-1, path: here") == "here/sub/part-1.txt");
    CHECK(downloaded("v1", "name: part-1") == "part-1/sub/part-1.txt");
    CHECK(downloaded("v4", "") == "other-3/sub/other-3.txt part-1/sub/part-1.txt part-2/sub/part-2.txt");
    CHECK(downloaded("v4", "pattern: '{part,none}-*', merge-multiple: true") == "sub/part-1.txt sub/part-2.txt");
    CHECK(downloaded("v4", "pattern: '!part-*'") == "other-3/sub/other-3.txt");
    CHECK(downloaded("d3f86a106a0bac45b974a628896c90dbdf5c8093", "pattern: '@(none|part-2)'") ==
          "part-2/sub/part-2.txt");
    CHECK(downloaded("v5", "pattern: '!part-{1..2}'") == "sub/other-3.txt");
    CHECK(downloaded("v5", "pattern: 'part-!(1)'") == "sub/part-2.txt");
    CHECK(downloaded("v3", "pattern: none").starts_with("other-3/"));
    CHECK(downloaded("v5", "pattern: other-*") == "sub/other-3.txt");
    CHECK(downloaded("v8", "name: part-1, skip-decompress: true") == "part-1.zip");
}

TEST_CASE("artifacts are merged and listed and unpacked by the command") {
    const Project project;
    CHECK(files_after(project,
                      "{uses: actions/upload-artifact/merge@v4, with: {pattern: part-*, separate-directories: true, "
                      "delete-merged: true}}, "
                      "{uses: actions/download-artifact@v4, with: {name: merged-artifacts}}") ==
          "part-1/sub/part-1.txt part-2/sub/part-2.txt");
    CHECK(project.ciorch({"artifacts", "last", "--json"}).json().items().size() == 2);
    CHECK_EXIT(project.ciorch({"artifacts", "last", "--to", "got"}), 0);
    CHECK(project.shell("cd got; find * -type f | sort | xargs") ==
          "merged-artifacts/part-1/sub/part-1.txt merged-artifacts/part-2/sub/part-2.txt other-3/sub/other-3.txt");

    project.shell(R"(sed -i 's/"expires_at":[0-9]*/"expires_at":1/' "$CIORCH_HOME"/runs/1/artifacts/*.json)");
    CHECK_EXIT(project.ciorch({"gc"}), 0);
    CHECK(project.shell(R"(find "$CIORCH_HOME/runs" -name '*.data')").empty());
}

TEST_CASE("an upload is named from the common folder of its patterns") {
    const Project project;
    const Done done = project.run(with_steps(R"(
        - run: mkdir -p a/b a/c; echo 1 > a/b/one; echo 2 > a/c/.two; chmod +x a/b/one; ln -s one a/b/link
        - {uses: actions/upload-artifact@v4, with: {name: both, path: "a/b\na/c/*", include-hidden-files: true}}
        - {id: single, uses: actions/upload-artifact@v4, with: {name: single, path: a/b/one, retention-days: 1}}
        - {uses: actions/upload-artifact@v7, with: {path: a/b/one, archive: false}}
        - {uses: actions/download-artifact@v5, with: {artifact-ids: '${{ steps.single.outputs.artifact-id }}', path: by-id}}
        - run: test -f by-id/one
    )"));
    CHECK_EXIT(done, 0);
    project.ciorch({"artifacts", "last", "--to", "."});
    CHECK(project.shell("find * -type f ! -executable | sort | xargs") ==
          "both/b/link both/b/one both/c/.two one/one single/one");
}

TEST_CASE("a name that is taken fails or overwrites or merges by version") {
    const auto twice = [](const std::string& version, const std::string& inputs) {
        const Project project;
        const Done done =
            project.run(with_steps(fmt::format("- run: touch a b\n- {{uses: actions/upload-artifact@{0}, with: {{path: "
                                               "a}}}}\n- {{uses: actions/upload-artifact@{0}, with: {{path: b, {1}}}}}",
                                               version, inputs)));
        project.ciorch({"artifacts", "last", "--to", "."});
        return done.conclusions() + " " + project.shell("ls artifact | xargs");
    };
    CHECK(twice("v4", "") == "job:failure a");
    CHECK(twice("v4", "overwrite: true") == "job:success b");
    CHECK(twice("v3.1.2", "") == "job:success a b");
}

TEST_CASE("bad artifact input fails the step with its cause") {
    const auto [step, cause] = GENERATE(table<std::string, std::string>({
        {"upload-artifact@v4, with: {path: f, name: ../up}", "not a valid artifact name"},
        {"upload-artifact@v4, with: {path: f, name: ..}", "not a valid artifact name"},
        {"upload-artifact@v4, with: {path: none, if-no-files-found: error}", "no file matches none"},
        {"upload-artifact@v4, with: {path: .h, if-no-files-found: error}", "include-hidden-files"},
        {"upload-artifact@v4, with: {path: big}", "--max-artifacts"},
        {"upload-artifact@v4", "'path' is required"},
        {"upload-artifact@v4, with: {path: ../*}", "cannot hold '..'"},
        {"download-artifact@v5, with: {artifact-ids: first}", "list of numbers"},
        {"upload-artifact@v4, with: {path: 12*}", "'12:30' does"},
        {"download-artifact@v4, with: {name: none}", "no artifact 'none'"},
        {"download-artifact@v4, with: {run-id: 77, github-token: x}", "no run 77"},
    }));
    const Done done = Project().run(
        with_steps("- run: touch f .h 12:30; head -c 99999 /dev/urandom > big\n- {uses: actions/" + step + "}"),
        {"--max-artifacts", "10K"});
    CHECK(done.steps() == "success failure");
    CHECK_THAT(done.cell("job")["reason"].string(), has(cause));
}

TEST_CASE("an earlier run's artifact is downloaded unless it is damaged") {
    const Project project;
    project.run(with_steps("- run: echo weights > f\n- {uses: actions/upload-artifact@v4, with: {path: f}}"));
    const std::string take = with_steps(
        "- {uses: actions/download-artifact@v4, with: {name: artifact, run-id: 1, github-token: x}}\n- run: cat f");
    CHECK_THAT(project.run(take).output, has("[job] weights"));
    project.shell(R"(truncate -s -1 "$CIORCH_HOME"/runs/1/artifacts/*.data)");
    CHECK_THAT(project.run(take).cell("job")["reason"].string(), has("damaged"));
}

TEST_CASE("releases of upload-artifact before 3.2 and 4.4 take hidden files") {
    const Project project;
    const Strings taking{"v3.1.3", "v4.3.6", "834a144ee995460fba8ed112a2fc961b36a5ec5a"};
    const Strings leaving{"v3", "v4.4.0", "v4", "main"};
    std::string steps = "- run: mkdir d; touch d/.hidden d/plain";
    for (const Strings& versions : {taking, leaving}) {
        for (const auto& version : versions)
            steps += fmt::format("\n- {{uses: actions/upload-artifact@{0}, with: {{name: {0}, path: d}}}}", version);
    }
    CHECK_EXIT(project.run(with_steps(steps)), 0);
    project.ciorch({"artifacts", "last", "--to", "."});
    for (const auto& version : taking) CHECK(project.shell("ls -A " + version) == ".hidden\nplain");
    for (const auto& version : leaving) CHECK(project.shell("ls -A " + version) == "plain");
}

TEST_CASE("a download keeps the mode of a file that it overwrites") {
    CHECK_EXIT(Project().run(with_steps(R"(
        - run: echo new > tool
        - {uses: actions/upload-artifact@v4, with: {path: tool, retention-days: 1.5}}
        - run: echo old > tool; chmod +x tool
        - {uses: actions/download-artifact@v4, with: {name: artifact}}
        - run: grep new tool; test -x tool
    )")),
               0);
}
