#include "support/project.hpp"

using namespace ciorch;
using namespace ciorch::test;

namespace {

/// Says what it found as "hit=[CACHE-HIT] had=[CONTENT]", and then writes `content`.
std::string caching(const std::string& inputs, const std::string& content, const std::string& rest = "") {
    return with_steps(fmt::format(R"(
        - {{id: cache, uses: actions/cache@v4, with: {{path: "deps\n~/.tool", {}}}}}
        - name: use
          run: |
            echo "hit=[${{{{ steps.cache.outputs.cache-hit }}}}] had=[$(cat deps/link ~/.tool/f 2> /dev/null | xargs)]"
            mkdir -p deps ~/.tool; echo {} | tee deps/f > ~/.tool/f; ln -sf f deps/link
        {}
    )",
                                  inputs, content, rest));
}

std::string found_by(const Project& project, const std::string& workflow, const Strings& arguments = {}) {
    project.shell("rm -rf ~/.tool");
    const Done done = project.run(workflow, arguments);
    const auto start = done.output.find("hit=");
    INFO(done.all());
    REQUIRE(start != std::string::npos);
    return done.output.substr(start, done.output.find('\n', start) - start);
}

}  // namespace

TEST_CASE("a cache is saved at the end and restored by key or restore key") {
    const Project project;
    CHECK(found_by(project, caching("key: k-1", "one")) == "hit=[] had=[]");
    CHECK(found_by(project, caching("key: k-1", "changed")) == "hit=[true] had=[one one]");
    CHECK(found_by(project, caching("key: k-2, restore-keys: k-", "two")) == "hit=[false] had=[one one]");
    CHECK(found_by(project, caching("key: k-3, restore-keys: k-, lookup-only: true", "x", "- run: exit 1")) ==
          "hit=[false] had=[]");
    CHECK(found_by(project, caching("key: k-3, restore-keys: k-", "x", "- run: exit 1")) ==
          "hit=[false] had=[two two]");
    CHECK_EXIT(project.run(caching("key: none, fail-on-cache-miss: true", "x")), 1);
    CHECK_EXIT(project.run(caching("key: 'a,b'", "x")), 1);
}

TEST_CASE("a branch reads the default branch's caches and not the other way") {
    const Project project;
    project.commit();
    found_by(project, caching("key: shared", "main"));
    project.shell("git checkout -qb feature");
    CHECK(found_by(project, caching("key: shared", "x")) == "hit=[true] had=[main main]");
    found_by(project, caching("key: own", "feature"));
    project.shell("git checkout -q main");
    CHECK(found_by(project, caching("key: own", "x")) == "hit=[] had=[]");
}

TEST_CASE("cache-mode limits restoring and saving") {
    const Project project;
    found_by(project, "cache-mode: read\n" + caching("key: k", "unsaved"));
    CHECK(found_by(project, "cache-mode: write-only\n" + caching("key: k", "saved")) == "hit=[] had=[]");
    CHECK(found_by(project, "cache-mode: none\n" + caching("key: k", "x")) == "hit=[] had=[]");
    CHECK(found_by(project, "cache-mode: read\n" + caching("key: k", "x")) == "hit=[true] had=[saved saved]");
}

TEST_CASE("restore and save work apart and many cells may race for one key") {
    const Done done = Project().run(with_jobs(R"(
        save:
          runs-on: linux
          strategy: {matrix: {n: [1, 2, 3, 4, 5, 6]}}
          steps:
            - run: mkdir d; echo ${{ matrix.n }} | tee d/a > d/b
            - {uses: actions/cache/save@v4, with: {path: d, key: k-1}}
        restore:
          needs: save
          runs-on: linux
          steps:
            - {id: it, uses: actions/cache/restore@v3, with: {path: d, key: k-2, restore-keys: k-}}
            - run: cmp d/a d/b; echo "${{ steps.it.outputs.cache-primary-key }} gave ${{ steps.it.outputs.cache-matched-key }}"
    )"));
    CHECK_EXIT(done, 0);
    CHECK_THAT(done.output, has("k-2 gave k-1") && !has("warning"));
}

TEST_CASE("a cell has the same paths in every run") {
    const Project project;
    const std::string workflow = with_steps(R"(- run: echo $GITHUB_WORKSPACE $RUNNER_TEMP >> "$OUT/paths")");
    project.run(workflow);
    project.run(workflow);
    CHECK(project.shell(R"(uniq -c "$OUT/paths" | awk '{print $1}')") == "2");
}

TEST_CASE("another cell gets a cache of absolute paths, and a virtual environment only at the same path") {
    const bool has_same_paths = GENERATE(false, true);
    if (has_same_paths && !has_sandbox()) return;
    const Project project(has_same_paths ? Setting::sandbox : Setting::host);
    const std::string workflow = with_jobs(R"(
        job:
          runs-on: linux
          strategy: {max-parallel: 1, matrix: {n: [1, 2]}}
          steps:
            - {id: wheels, uses: actions/cache@v4, with: {path: '${{ runner.temp }}/wheels', key: wheels}}
            - {id: venv, uses: actions/cache@v4, with: {path: .venv, key: venv}}
            - run: |
                echo "$(ls "$RUNNER_TEMP")/${{ steps.venv.outputs.cache-hit }}" >> "$OUT/hits"
                mkdir -p .venv "$RUNNER_TEMP/wheels"; touch .venv/pyvenv.cfg
    )");
    project.run(workflow);
    project.run(workflow);
    CHECK(project.read("hits") == fmt::format("/\nwheels/{}\nwheels/true\nwheels/true", has_same_paths ? "true" : ""));
}

TEST_CASE("a save that fails only warns") {
    const std::string inputs =
        GENERATE("path: ., key: ''", "path: ../up, key: k", "path: /sys/kernel/uevent_seqnum, key: k");
    const Done done = Project().run(with_steps("- {uses: actions/cache/save@v4, with: {" + inputs + "}}"));
    CHECK_EXIT(done, 0);
    CHECK_THAT(done.output, has("warning: the cache is not saved"));
}

TEST_CASE("an entry that cannot be restored is a miss, which some releases report as false") {
    const Done done = Project().run(with_steps(R"(
        - run: touch f
        - {uses: actions/cache/save@v4, with: {path: f, key: k}}
        - run: rm f; mkdir -p f/in-the-way
        - {id: now, uses: actions/cache/restore@v4, with: {path: f, key: k}}
        - {id: then, uses: actions/cache/restore@v4.1.0, with: {path: f, key: k}}
        - run: echo "hits [${{ steps.now.outputs.cache-hit }}] [${{ steps.then.outputs.cache-hit }}]"
    )"));
    CHECK_EXIT(done, 0);
    CHECK_THAT(done.output, has("warning: the cache is not restored") && has("hits [] [false]"));
}

TEST_CASE("a corrupt cache is a miss and gc drops what is past the limits") {
    const Project project;
    found_by(project, caching("key: k", "one"));
    project.shell(R"(truncate -s -5 "$CIORCH_HOME"/caches/*/*.data)");
    CHECK(found_by(project, caching("key: k", "two")) == "hit=[] had=[]");
    CHECK_EXIT(project.ciorch({"gc"}), 0);
    CHECK(found_by(project, caching("key: k", "x")) == "hit=[true] had=[two two]");
    CHECK_EXIT(project.ciorch({"gc", "--max-cache", "1"}), 0);
    CHECK(found_by(project, caching("key: k", "x"), {"--max-cache", "10"}) == "hit=[] had=[]");
    CHECK_THAT(project.ciorch({"show", "last"}).output, has("larger than the cap"));
}

TEST_CASE("a full disk fails an upload, only warns of a cache, and leaves the store sound") {
    Project project;
    if (!can_mount(project)) return;
    const std::string upload = GENERATE(as<std::string>(), "actions/cache/save@v4, with: {path: d, key: k}",
                                        "actions/upload-artifact@v4, with: {path: d}");
    project.write("big.yml", with_steps("- run: head -c $SIZE /dev/urandom > d\n- {uses: " + upload + "}"));
    const std::string output = project.shell(R"(
        unshare -Urm bash -ec '
          mkdir "$CIORCH_HOME"; mount -t tmpfs -o size=8m none "$CIORCH_HOME"
          # In a sandbox, the check of the disk could stop the job before the upload meets the limit.
          "$CIORCH" run big.yml --isolation host --env SIZE=5M || echo "first gave $?"
          "$CIORCH" run big.yml --env SIZE=1M && "$CIORCH" runs'
    )");
    CHECK_THAT(output, has("No space left on device") && has("\nsuccess  2") &&
                           has(upload.contains("cache") ? "\nsuccess  1" : "\nfailure  1"));
}
