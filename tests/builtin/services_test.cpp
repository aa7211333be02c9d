#include "support/project.hpp"

using namespace ciorch;
using namespace ciorch::test;

namespace {

Path toolkit() {
    return Path(CIORCH_SOURCE_DIR) / "tests/builtin/toolkit";
}

bool has_toolkit() {
    return has_program("node") && has_program("zstd") &&
           has_back_end(os::exists(toolkit() / "node_modules/@actions"), "npm ci in tests/builtin/toolkit");
}

/// `TOOLKIT` in the workflow stands for a step's `uses` of the test action.
Done run_with_toolkit(const Project& project, const std::string& workflow) {
    project.shell(fmt::format("ln -sfn '{}' \"$OUT/toolkit\"", toolkit().string()));
    // Through a link, so that no job copies node_modules.
    project.shell("mkdir -p action; ln -sfn \"$OUT/toolkit\" action/it");
    return project.run(replace_all(workflow, "TOOLKIT", "uses: test/toolkit/it@v1"),
                       {"--action", "test/toolkit=action", "--allow-read", toolkit()});
}

}  // namespace

TEST_CASE("a cache saved by either route is restored by the other") {
    if (!has_toolkit()) return;
    const std::string server = GENERATE("https://github.com", "https://gitea.example");
    const Done done = run_with_toolkit(Project(), with_steps(replace_all(R"(
        - run: mkdir ~/d; echo one > ~/d/größe; chmod 750 ~/d/größe; ln -s größe ~/d/link
        - {TOOLKIT, with: {do: save, name: a-1, path: ~/d, server: SERVER}}
        - {TOOLKIT, with: {do: save, name: a-1, path: ~/d, server: SERVER}}
        - run: rm -r ~/d
        - {uses: actions/cache/restore@v4, with: {key: a-1, path: ~/d, fail-on-cache-miss: true}}
        - run: echo first $(cat ~/d/link) $(stat -c %a ~/d/größe); echo two > ~/d/link
        - {uses: actions/cache/save@v4, with: {key: b-1, path: ~/d}}
        - run: rm -r ~/d
        - {TOOLKIT, with: {do: restore, name: c-1, path: ~/d, server: SERVER}}
        - {TOOLKIT, with: {do: restore, name: b-2, path: ~/d, server: SERVER}}
        - run: echo second $(cat ~/d/link) $(stat -c %a ~/d/größe)
    )",
                                                                         "SERVER", server)));
    CHECK_EXIT(done, 0);
    CHECK_THAT(done.output, has("save gave saved") && has("save gave unsaved") && has("first one 750"));
    CHECK_THAT(done.output, has("restore gave undefined") && has("restore gave b-1") && has("second two 750"));
}

TEST_CASE("uploads that go in blocks arrive whole") {
    if (!has_toolkit()) return;
    // The cache client sends blocks above 128 MiB, and the artifact client above 8 MiB.
    const Done done = run_with_toolkit(Project(), with_steps(R"(
        - run: mkdir c a; head -c 140M /dev/urandom > c/f; head -c 20M /dev/urandom > a/f; cksum c/f a/f > sums
        - {TOOLKIT, with: {do: save, name: big, path: c}}
        - {TOOLKIT, with: {do: upload, name: big, path: a}}
        - run: rm -r c a
        - {uses: actions/cache/restore@v4, with: {key: big, path: c}}
        - {uses: actions/download-artifact@v4, with: {name: big, path: a}}
        - run: cksum c/f a/f | cmp - sums
    )"));
    CHECK_EXIT(done, 0);
}

TEST_CASE("an artifact uploaded by either route is downloaded by the other") {
    if (!has_toolkit()) return;
    const Done done = run_with_toolkit(Project(), with_steps(R"(
        - run: mkdir -p d/sub; echo one > d/sub/größe; touch d/empty; echo raw > 'räw 1.txt'
        - {TOOLKIT, with: {do: upload, name: theirs, path: d}}
        - {TOOLKIT, with: {do: upload-file, path: räw 1.txt}}
        - {uses: actions/upload-artifact@v4, with: {name: ours, path: d}}
        - {uses: actions/download-artifact@v4, with: {name: theirs, path: got/1}}
        - {TOOLKIT, with: {do: download, name: ours, path: got/2}}
        - {TOOLKIT, with: {do: download, name: theirs, path: got/3}}
        - {TOOLKIT, with: {do: download, name: räw 1.txt, path: got/4}}
        - {uses: actions/download-artifact@v8, with: {name: räw 1.txt, path: got/5}}
        - run: for n in 1 2 3; do diff -r d got/$n; done; for n in 4 5; do cmp räw*.txt got/$n/'räw 1.txt'; done
        - {TOOLKIT, with: {do: upload, name: ours, path: d}, continue-on-error: true}
        - {TOOLKIT, with: {do: delete, name: theirs}}
        - {TOOLKIT, with: {do: list}}
    )"));
    CHECK_EXIT(done, 0);
    CHECK_THAT(done.output,
               has("already has an artifact named 'ours'") && has("list gave ours,räw 1.txt") && !has("mismatch"));
}

TEST_CASE("a token is good for its own job only and scripts get none") {
    if (!has_toolkit()) return;
    const Project project;
    const Done done = run_with_toolkit(project, with_jobs(R"(
        job:
          runs-on: linux
          strategy: {max-parallel: 1, matrix: {n: [1, 2]}}
          steps:
            - run: echo children $(grep -ls "^PPid:.$PPID$" /proc/[0-9]*/status | wc -l); echo "FILE=$OUT/token" >> "$GITHUB_ENV"
            - {TOOLKIT, with: {do: keep-token, path: '${{ env.FILE }}'}}
            - run: test -z "$ACTIONS_RUNTIME_TOKEN"
    )"));
    CHECK_EXIT(done, 0);
    CHECK_THAT(done.output, has("[job (2)] keep-token gave 200 401") && has("token ***") &&
                                !has(project.read("token")) && !has("children 2"));
}

TEST_CASE("a value that is masked after the toolkit's first call is masked in its artifacts' names") {
    if (!has_toolkit()) return;
    const Project project;
    const Done done = run_with_toolkit(project, with_steps(R"(
        - run: mkdir a; echo x > a/f; echo VALUE=$(echo late-secret | rev) >> $GITHUB_ENV
        - {TOOLKIT, with: {do: upload, name: first, path: a}}
        - run: echo "::add-mask::$VALUE"
        - {TOOLKIT, with: {do: upload, name: 'of-${{ env.VALUE }}', path: a}}
    )"));
    CHECK_EXIT(done, 0);
    CHECK_THAT(project.ciorch({"artifacts", "last"}).output, has("of-masked-") && !has("terces"));
}
