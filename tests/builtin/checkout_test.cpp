#include "support/project.hpp"

using namespace ciorch;
using namespace ciorch::test;

namespace {

/// What `script` prints after a checkout with these inputs.
std::string after_checkout(const Project& project, const std::string& inputs, const std::string& script,
                           const Strings& arguments = {}) {
    const Done done = project.run(
        with_steps(fmt::format("- {{uses: actions/checkout@v4, with: {{{}}}}}\n- run: |\n    ({}) > \"$OUT/seen\"",
                               inputs, script)),
        arguments);
    CHECK_EXIT(done, 0);
    return join(nonblank_lines(project.read("seen")), " ");
}

void make_history(const Project& project) {
    project.shell(R"(
        git init -q; mkdir a b; touch a/f b/f
        for n in 1 2 3; do echo $n > n; git add -A; git commit -qm "commit $n"; git tag v$n; done
        git branch old v1
    )");
}

}  // namespace

TEST_CASE("a checkout is the working tree as it was at the start and leaves it alone") {
    const Project project;
    project.shell(R"(
        git init -q; echo old > changed; touch removed; echo ignored > .gitignore; git add -A; git commit -qm one
        echo new > changed; rm removed; touch ignored 'un tracked' staged; git add staged; chmod +x changed; ln -s changed link
    )");
    const std::string listing = "find . -printf '%p %s %T@\\n' | sort | grep -v '^./changed '";
    const std::string before = project.shell(listing);
    const Done done = project.run(with_steps(R"(
        - run: echo later > "$OUT/../project/changed"
        - uses: actions/checkout@11bd71901bbe5b1630ceea73d27597364c9af683
        - run: echo $(ls) $(cat link) $(git status --porcelain) $(git branch --show-current) > "$OUT/seen"; test -x changed; test $(git rev-parse HEAD) = $GITHUB_SHA
    )"));
    CHECK_EXIT(done, 0);
    CHECK(project.read("seen") == "changed link staged un tracked new main");
    CHECK(project.shell(listing) == before);
}

TEST_CASE("the workspace's path is plain whatever the project's folder is called") {
    const Project project;
    project.shell(R"(mkdir 'my $project'; cd my*; echo "on: push
jobs: {a: {runs-on: linux, steps: [{run: 'cd \$GITHUB_WORKSPACE; echo \$GITHUB_REPOSITORY'}]}}" > w.yml)");
    CHECK_THAT(project.shell(R"(cd my*; "$CIORCH" run w.yml)"), has("[a] local/my--project\n"));
}

TEST_CASE("checkout takes a ref and a depth and tags and a path") {
    const Project project;
    make_history(project);
    CHECK(after_checkout(project, "", "git rev-list --count HEAD; git tag; git log -1 --format=%s") == "1 commit 3");
    CHECK(after_checkout(project, "fetch-depth: 2", "git rev-list --count HEAD") == "2");
    CHECK(after_checkout(project, "fetch-tags: true", "git tag") == "v1 v2 v3");
    CHECK(after_checkout(project, "fetch-depth: 0", "git rev-list --count HEAD; git tag; git show origin/old:n") ==
          "3 v1 v2 v3 1");
    CHECK(after_checkout(project, "ref: old, path: in/here", "cd in/here; cat n; git branch --show-current") ==
          "1 old");
    CHECK(after_checkout(project, "ref: v2", "cat n") == "2");
    CHECK(after_checkout(project, "ref: '" + project.shell("git rev-parse v1") + "'", "cat n") == "1");
    CHECK(after_checkout(project, "sparse-checkout: a", "ls") == "a n");
    CHECK(after_checkout(project, "", "echo $GITHUB_REF $GITHUB_HEAD_REF; cat n", {"--event", "pull_request"}) ==
          "refs/pull/1/merge main 3");
    for (const char* inputs : {"ref: nowhere", "path: ../out", "fetch-depth: deep", "lfs: maybe"}) {
        CHECK(project.run(with_steps(fmt::format("- {{uses: actions/checkout@v4, with: {{{}}}}}", inputs))).steps() ==
              "failure");
    }
}

TEST_CASE("checkout works in a worktree and a shallow clone and with no commit or no git") {
    const Project project;
    const std::string layout = GENERATE(as<std::string>(), "git -C ../origin worktree add -q ../project old",
                                        "git clone -q --depth 1 \"file://$PWD/../origin\" .",
                                        "git clone -q ../origin .; git checkout -q --detach", "git init -q", "true");
    INFO(layout);
    make_history(project);
    project.shell("mkdir ../origin; mv .git * ../origin; " + layout + "; echo mine > n");
    const std::string inputs = GENERATE("", "fetch-depth: 0");
    CHECK(after_checkout(project, inputs, "cat n; git status --porcelain; git log --oneline > /dev/null") == "mine");
}

TEST_CASE("uncommitted changes keep the commit's message and include marked files") {
    const Project project;
    make_history(project);
    project.shell(
        "git update-index --skip-worktree n; git update-index --assume-unchanged a/f; echo marked | tee n > a/f");
    CHECK(after_checkout(project, "",
                         "cat n a/f; git log -1 --format=%s; echo ${{ github.event.head_commit.message }}") ==
          "marked marked commit 3 commit 3");
}

TEST_CASE("a pull request is tested as merged into its base") {
    const Project project;
    make_history(project);
    project.shell("git checkout -q old; touch one; git add one; git commit -qm one; touch two");
    const Strings event{"--event", "pull_request"};
    CHECK(after_checkout(project, "fetch-depth: 2", "cat n; git diff --name-only HEAD^1 HEAD", event) == "3 one two");
    CHECK(after_checkout(project, "ref: '${{ github.event.pull_request.head.sha }}'", "cat n", event) == "1");
    project.shell("echo conflict > n");
    CHECK_THAT(project.run(with_steps("- uses: actions/checkout@v4"), event).errors,
               has("without merging it into main"));
}

TEST_CASE("a partial clone gets what it lacks from its remote") {
    const Project project;
    make_history(project);
    project.shell(R"(
        echo far > b/f; git commit -qam four; git config uploadpack.allowFilter true; mkdir ../origin; mv .git * ../origin
        git clone -q --filter=blob:none --sparse "file://$PWD/../origin" .
    )");
    const std::string inputs = GENERATE("fetch-depth: 3", "fetch-depth: 0");
    CHECK(after_checkout(project, inputs, "cat b/f; git show HEAD~2:n") == "far 2");
}

TEST_CASE("checkout fetches another repository and keeps its token out of the log") {
    const Project project;
    project.shell(
        "mkdir -p ../remotes/team/data; cd ../remotes/team/data; git init -q -b trunk; echo remote > f; git add f; git "
        "commit -qm one");
    const Strings server{"--github-url", "file://" + (project.root().parent_path() / "remotes").string(), "--secret",
                         "GITHUB_TOKEN=sesame"};
    CHECK(after_checkout(project, "repository: team/data",
                         "cat f; git branch --show-current; grep -c AUTHORIZATION .git/config",
                         server) == "remote trunk 1");
    CHECK(after_checkout(project, "repository: team/data, persist-credentials: false",
                         "grep -c AUTHORIZATION .git/config || true", server) == "0");
}

TEST_CASE("submodules come with their uncommitted changes") {
    const Project project;
    project.shell(R"(
        for name in deep sub; do git init -q ../$name; echo $name > ../$name/f; git -C ../$name add f; git -C ../$name commit -qm one; done
        git -C ../sub submodule -q add ../deep deep; git -C ../sub commit -qm two
        git init -q; git submodule -q add ../sub sub; git submodule -q update --init --recursive; git commit -qm one
        echo edited > sub/f
    )");
    CHECK(after_checkout(project, "", "ls sub").empty());
    CHECK(after_checkout(project, "submodules: true", "cat sub/f; ls sub/deep") == "edited");
    CHECK(after_checkout(project, "submodules: recursive", "cat sub/f sub/deep/f") == "edited deep");
}

TEST_CASE("large files are pointers unless lfs is asked for") {
    if (!has_program("git-lfs")) return;
    const Project project;
    project.shell(
        "git init -q; git lfs install; git lfs track '*.bin'; echo committed > a.bin; git add -A; git commit -qm one; "
        "echo new > b.bin");
    CHECK(after_checkout(project, "", "head -c 7 a.bin") == "version");
    CHECK(after_checkout(project, "", "git lfs pull -I a.bin; cat a.bin") == "committed");
    CHECK(after_checkout(project, "lfs: true", "cat a.bin b.bin") == "committed new");
}
