#include "support/project.hpp"

using namespace ciorch;
using namespace ciorch::test;

namespace {

/// What `script` prints after a checkout with these inputs.
std::string after_checkout(const Project& project, const std::string& inputs, const std::string& script,
                           const Strings& arguments = {}, const std::string& version = "v4") {
    const Done done = project.run(
        with_steps(fmt::format("- {{uses: actions/checkout@{}, with: {{{}}}}}\n- run: |\n    ({}) > \"$OUT/seen\"",
                               version, inputs, script)),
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
    CHECK(after_checkout(project, "fetch-tags: true", "git tag") == "v3");
    CHECK(after_checkout(project, "fetch-tags: true", "git tag", {}, "v6") == "v1 v2 v3");
    CHECK(after_checkout(project, "fetch-tags: true", "git tag", {}, "v3.5.3").empty());
    CHECK(after_checkout(project, "fetch-depth: -1, lfs: no, clean: ''", "git rev-list --count HEAD") == "3");
    CHECK(after_checkout(project, "", "git rev-list --count HEAD; git branch --show-current", {}, "v1") == "3");
    CHECK(after_checkout(project, "fetch-depth: 0", "git rev-list --count HEAD; git tag; git show origin/old:n") ==
          "3 v1 v2 v3 1");
    CHECK(after_checkout(project, "ref: old, path: in/here", "cd in/here; cat n; git branch --show-current") ==
          "1 old");
    CHECK(after_checkout(project, "ref: v2", "cat n") == "2");
    CHECK(after_checkout(project, "ref: '" + project.shell("git rev-parse v1") + "'", "cat n") == "1");
    CHECK(after_checkout(project, "sparse-checkout: a", "ls") == "a n");
    CHECK(after_checkout(project, "", "echo $GITHUB_REF $GITHUB_HEAD_REF; cat n", {"--event", "pull_request"}) ==
          "refs/pull/1/merge main 3");
    for (const char* inputs : {"ref: nowhere", "path: ../out", "repository: lab/"}) {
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
    CHECK(after_checkout(project, "ref: refs/pull/1/head", "cat n; git for-each-ref --format='%(refname)'", event) ==
          "1 refs/remotes/pull/1/head");
    CHECK(after_checkout(project, "", "git fetch -q origin pull/1/head:mine; git show mine:n", event) == "1");
    project.shell("echo conflict > n");
    const Done conflicting = project.run(with_steps("- uses: actions/checkout@v4"), event);
    CHECK_EXIT(conflicting, 2);
    CHECK_THAT(conflicting.errors, has("cannot be merged into main: they conflict"));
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
    CHECK(after_checkout(project, "submodules: recursive", "cat sub/f sub/deep/f sub/.git") ==
          "edited deep gitdir: ../.git/modules/sub");
    const std::string step = "- {uses: actions/checkout@v4, with: {submodules: recursive}}\n";
    CHECK_EXIT(project.run(with_steps(step + step + "- run: test -f sub/deep/f")), 0);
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

TEST_CASE("origin names the repository, fetches from the run's source and cannot be pushed to") {
    const Project project;
    make_history(project);
    project.shell("git remote add origin git@github.com:lab/model.git");
    CHECK(after_checkout(project, "",
                         "git config remote.origin.url; git remote get-url origin; cd a; git fetch -q --unshallow; git "
                         "rev-list --count origin/old; git push origin HEAD:new 2>&1 | head -1") ==
          "https://github.com/lab/model https://github.com/lab/model 1 a local ciorch run cannot push");
    CHECK(after_checkout(project, "",
                         "git init -q --bare $RUNNER_TEMP/other; git remote set-url origin $RUNNER_TEMP/other; git "
                         "ls-remote origin | wc -l") == "0");
    CHECK(after_checkout(project, "ssh-key: unused, ssh-user: bot", "git remote get-url origin") ==
          "bot@github.com:lab/model.git");
}

TEST_CASE("a step finds a submodule whose URL is relative to the remote") {
    const Project project(Setting::host);
    project.shell(R"(
        git init -q ../lab/kernels; cd ../lab/kernels; echo tiled > f; git add f; git commit -qm one; cd - > /dev/null
        git init -q; git remote add origin "$(dirname "$PWD")/lab/solver"; git submodule -q add ../kernels k; git commit -qm one
    )");
    CHECK(after_checkout(project, "", "git submodule -q update --init; cat k/f") == "tiled");
}

TEST_CASE("a checkout with all history needs nothing outside itself") {
    const Project project;
    make_history(project);
    CHECK(after_checkout(project, "fetch-depth: 0", "ls .git/objects/info; git fsck --no-dangling; git show v1:n") ==
          "1");
}

TEST_CASE("a tag keeps its annotation from checkout 6.0.2 on") {
    const Project project;
    make_history(project);
    project.shell("git checkout -q --detach; git commit -qm four --allow-empty; git tag -am release v4");
    const std::string depth = GENERATE("fetch-depth: 0", "fetch-depth: 1");
    CHECK(after_checkout(project, depth, "git cat-file -t v4", {}, "v6") == "tag");
    CHECK(after_checkout(project, depth, "git cat-file -t v4", {}, "v6.0.1") == "commit");
    CHECK(after_checkout(project, depth + ", ref: v4", "git cat-file -t v4") == "tag");
}

TEST_CASE("a second checkout drops the branches and changes of the first, and gives the ref as it was asked for") {
    const Project project;
    make_history(project);
    const Done done = project.run(with_steps(R"(
        - uses: actions/checkout@v4
        - run: git branch mine; git update-ref refs/remotes/origin/old/x HEAD; touch stray .git/index.lock; echo x > n
        - {id: it, uses: actions/checkout@v4, with: {ref: old}}
        - run: echo ${{ steps.it.outputs.ref }} $(cat n) $(ls) $(git branch --format='%(refname)') > "$OUT/seen"
    )"));
    CHECK_EXIT(done, 0);
    CHECK(project.read("seen") == "old 1 a b n refs/heads/old");
}

TEST_CASE("a checkout's token serves later steps, and reaches no artifact, cache or later job") {
    const Project project;
    make_history(project);
    const std::string version = GENERATE("v4", "v6");
    const Done done = project.run(with_jobs(replace_all(R"(
        job:
          runs-on: linux
          steps:
            - uses: actions/checkout@VERSION
            - run: echo $(git config --get-regexp extraheader | wc -l) $(grep -c AUTHORIZATION .git/config) > "$OUT/seen"
            - {uses: actions/upload-artifact@v4, with: {path: ., include-hidden-files: true}}
            - {uses: actions/upload-artifact@v4, with: {name: temp, path: '${{ runner.temp }}'}}
            - {uses: actions/cache/save@v4, with: {path: .git, key: k}}
        later:
          needs: job
          runs-on: linux
          steps:
            - {uses: actions/download-artifact@v4}
            - {uses: actions/cache/restore@v4, with: {path: .git, key: k}}
            - run: grep -q origin .git/config; grep -q origin artifact/.git/config; ! grep -r AUTHORIZATION .
    )",
                                                        "VERSION", version)),
                                  {"--secret", "GITHUB_TOKEN=sesame-123"});
    CHECK_EXIT(done, 0);
    CHECK(project.read("seen") == (version == "v4" ? "1 1" : "1 0"));

    CHECK(project
              .run(with_steps("- uses: actions/checkout@" + version + "\n- run: exit 1"),
                   {"--secret", "GITHUB_TOKEN=sesame-123"})
              .steps() == "success failure success");
    CHECK(project.shell(R"sh(grep -rl "$(printf x-access-token:sesame | base64)" "$CIORCH_HOME" || true)sh").empty());
}

TEST_CASE("ssh-key fetches over SSH from a host whose key is known") {
    if (!has_program("sshd") || !has_program("ssh")) return;
    const Project project(Setting::host);
    // The stand-in for ssh gives the real one a way to a server for this one connection, in place of port 22.
    project.shell(R"sh(
        git init -q "$OUT/lab/data.git"; cd "$OUT/lab/data.git"; echo remote > f; git add f; git commit -qm one; cd "$OUT"
        for name in host user other; do ssh-keygen -q -t ed25519 -N '' -C '' -f $name; done
        cat > sshd_config <<END
        HostKey "$OUT/host"
        AuthorizedKeysFile "$OUT/user.pub"
        StrictModes no
        ForceCommand cd "$OUT" && eval "\$SSH_ORIGINAL_COMMAND"
        END
        [ "$(id -u)" != 0 ] || mkdir -p /run/sshd
        echo "ProxyCommand $(command -v sshd) -i -e -f '$OUT/sshd_config'" > ssh_config
        mkdir bin; printf '#!/bin/sh\nexec %s -F "$OUT/ssh_config" "$@"\n' "$(command -v ssh)" > bin/ssh; chmod +x bin/ssh
    )sh");
    const auto steps_with = [&](const std::string& key, const std::string& host_key) {
        return project
            .run(with_steps(fmt::format(R"(
            - run: echo "$OUT/bin" >> "$GITHUB_PATH"
            - uses: actions/checkout@v4
              with: {{repository: lab/data, ssh-key: '${{{{ secrets.KEY }}}}', ssh-user: {}, ssh-known-hosts: '{}'}}
            - run: grep remote f; git fetch
        )",
                                        project.shell("id -un"),
                                        host_key.empty() ? "" : "forge.invalid " + project.read(host_key + ".pub"))),
                 {"--github-url", "https://forge.invalid", "--secret", "KEY=" + project.read(key)})
            .steps();
    };
    CHECK(steps_with("user", "host") == "success success success success");
    CHECK(steps_with("user", "other") == "success failure skipped success");
    CHECK(steps_with("user", "") == "success failure skipped success");
    CHECK(steps_with("other", "host") == "success failure skipped success");
}
