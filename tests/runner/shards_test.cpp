#include "support/team.hpp"

using namespace ciorch;
using namespace ciorch::test;

namespace {

std::string sharded_job(int shards, std::string_view keys, std::string_view script) {
    return with_jobs(
        fmt::format("job:\n  runs-on: linux\n  strategy: {{shards: {}, fail-fast: false}}\n  {}\n  steps:\n  - uses: "
                    "actions/checkout@v4\n  - run: {}\n",
                    shards, keys, script));
}

/// Tests append "NAME SHARD" to $OUT/ran. Gives the shard of each, and fails for one that has run twice.
StringMap take_shards(const Project& project) {
    StringMap shards;
    for (const std::string& line : nonblank_lines(project.read("ran")))
        CHECK(shards.emplace(line.substr(0, line.rfind(' ')), line.substr(line.rfind(' ') + 1)).second);
    os::remove_tree(project.out() / "ran");
    return shards;
}

std::ptrdiff_t count_beside(const StringMap& shards, const std::string& test) {
    return std::ranges::count(shards, shards.at(test), &StringMap::value_type::second) - 1;
}

bool has_pytest() {
    return has_back_end(os::capture({{"/usr/bin/python3", "-c", "import pytest"}}).status.ok(), "pytest");
}

constexpr std::string_view python_tests = R"py(
    import os, subprocess, sys, time, pytest

    def note(name):
        with open(os.environ["OUT"] + "/ran", "a") as file:
            file.write(name + " " + os.environ["CIORCH_SHARD_INDEX"] + "\n")

    def test_slow():
        note("slow")
        time.sleep(1.5)

    @pytest.mark.parametrize("name", ["a", "b", "c", "d", "e", "f g", "é\n"])
    def test_quick(name):
        note(repr(name))
        assert name != os.environ.get("BAD")
)py";
constexpr std::string_view run_pytest = "/usr/bin/python3 -m pytest --junitxml=tests.xml";

}  // namespace

TEST_CASE("shards run each pytest test once, split by their durations, and show as one cell") {
    if (!has_pytest()) return;
    const Setting setting = GENERATE(Setting::host, Setting::users_sandbox);
    if (!allows(setting)) return;
    const Project project(setting);
    project.write("test_all.py", python_tests);
    const std::string workflow = sharded_job(3, "reports: {junit: tests.xml}", run_pytest);
    const Done first = project.run(workflow);
    CHECK_EXIT(first, 0);
    CHECK(take_shards(project).size() == 8);
    CHECK(first.conclusions() == "job:success");
    CHECK(first.cell("job")["reports"]["passed"].to_number() == 8);
    CHECK(first.cell("job")["shards"].items().size() == 3);
    CHECK_THAT(first.output, has("(in 3 shards)") && has("(1 cell: 1 success)"));

    const Done second = project.run(workflow, {"--env", "BAD=c"});
    CHECK(second.conclusions() == "job:failure");
    CHECK_THAT(second.cell("job")["reason"].string(), Catch::Matches(".* \\(shard . of 3\\)"));
    const StringMap shards = take_shards(project);
    CHECK(shards.size() == 8);
    CHECK(count_beside(shards, "slow") == 0);
    CHECK_THAT(project.ciorch({"tests", "2", "job"}).output, has("test_quick[c]"));

    // The shard that runs again has the tests that it had.
    CHECK_EXIT(project.rerun({"2", "--failed", "--env", "BAD=none"}), 0);
    const StringMap repeated = take_shards(project);
    CHECK(std::ssize(repeated) == count_beside(shards, "'c'") + 1);
    CHECK(std::ranges::includes(shards, repeated));
    CHECK_EXIT(project.rerun({"3", "--cell", "job"}), 0);
    CHECK(take_shards(project).size() == 8);

    project.write("test_new.py", "from test_all import note\ndef test_new(): note('new')\n");
    CHECK_EXIT(project.run(sharded_job(12, "reports: {junit: tests.xml}", run_pytest)), 0);
    CHECK(take_shards(project).size() == 9);
}

TEST_CASE("a test that runs pytest itself has all its tests, and no tests at all still fail") {
    if (!has_pytest()) return;
    const Project project;
    project.write("inner/check.py", "def test_a(): pass\ndef test_b(): pass\ndef test_c(): pass\n");
    project.write("test_outer.py", R"py(
        import os, subprocess, sys
        def test_outer():
            env = dict(os.environ, PYTHONPATH="")
            assert b"3 passed" in subprocess.check_output([sys.executable, "-m", "pytest", "inner/check.py"], env=env)
    )py");
    CHECK_EXIT(project.run(sharded_job(2, "", run_pytest)), 0);
    CHECK_EXIT(project.run(sharded_job(2, "", std::string(run_pytest) + " -k nothing")), 1);
}

TEST_CASE("pytest has all its tests in a step of one shard, and where it does not find the plugin") {
    if (!has_pytest()) return;
    const Project project;
    project.write("test_all.py", replace_all(python_tests, "1.5", "0"));
    const std::string once = fmt::format("\n  - {{if: strategy.shard == 2, run: {}}}", run_pytest);
    CHECK_EXIT(project.run(sharded_job(2, "", fmt::format("OUT=$RUNNER_TEMP {}{}", run_pytest, once))), 0);
    CHECK(take_shards(project).size() == 8);
    const Done unsplit = project.run(sharded_job(2, "", fmt::format("PYTHONPATH=. {}", run_pytest)));
    CHECK_EXIT(unsplit, 0);
    CHECK(nonblank_lines(project.read("ran")).size() == 16);
    CHECK_THAT(unsplit.output, has("warning: each shard has done all the work"));
}

TEST_CASE("shards share no concurrency group or artifact, and are one entry of needs.JOB.cells") {
    const Project project;
    const Done done = project.run(with_jobs(R"yaml(
        job:
          runs-on: linux
          strategy: {shards: 3, fail-fast: false}
          concurrency: one
          steps: [{run: '[ $CIORCH_SHARD_INDEX != 2 ]'}]
        later:
          runs-on: linux
          needs: job
          if: always()
          strategy: {shards: 2, max-parallel: 1}
          steps:
          - run: echo "results ${{ join(needs.job.cells.*.result) }}." | tee file
          - {uses: actions/upload-artifact@v4, with: {path: file, overwrite: true}}
    )yaml"));
    CHECK(map_items(done.cell("job")["shards"].items(), [](const auto& each) { return each["conclusion"].string(); }) ==
          Strings{"success", "failure", "success"});
    CHECK_THAT(done.output, has("results failure.") && has("put ${{ strategy.shard }} in the name"));
    CHECK_THAT(project.ciorch({"why", "last", "job/shard=2"}).output, has("job in run 1: failure"));
}

TEST_CASE("a run counts the shards of a cell as one cell") {
    const Project project;
    const Done done = project.run(with_jobs(R"(
        tolerated: {runs-on: linux, strategy: {shards: 3}, continue-on-error: true, steps: [run: 'false']}
        mac: {runs-on: macos-latest, strategy: {shards: 2}, steps: [run: 'true']}
    )"),
                                  {"--skip-platform", "macos-*"});
    CHECK_EXIT(done, 0);
    CHECK(done.report["tolerated"].to_number() == 1);
    CHECK(done.report["left_out"].to_number() == 1);
}

TEST_CASE("shards run each CTest test once, with its filters and fixtures") {
    if (!has_program("ctest")) return;
    const Project project;
    project.write("note", "echo \"$1 $CIORCH_SHARD_INDEX\" >> \"$OUT/ran\"; [ -f ready ] && sleep \"$2\"\n");
    project.write("CMakeLists.txt", R"cmake(
        cmake_minimum_required(VERSION 3.20)
        project(p NONE)
        include(CTest)
        add_test(NAME prepare COMMAND touch ready)
        set_tests_properties(prepare PROPERTIES FIXTURES_SETUP files)
        foreach(test "left-out;0" "slow;1.5" "a;0" "b c;0" "d;0" "e;0")
          list(GET test 0 name)
          add_test(NAME ${name} COMMAND sh ${CMAKE_SOURCE_DIR}/note ${test})
          set_tests_properties(${name} PROPERTIES FIXTURES_REQUIRED files)
        endforeach()
    )cmake");
    const std::string options = GENERATE("--no-tests=error", "-Q -j", "-T Test");
    const auto workflow = [&](int shards) {
        return sharded_job(shards, "reports: {junit: build/tests.xml}\n  defaults: {run: {shell: 'bash -el {0}'}}",
                           "cmake -B build && ctest --test-dir build -E left-out --output-junit tests.xml " + options);
    };
    CHECK_EXIT(project.run(workflow(8)), 0);
    CHECK(take_shards(project).size() == 5);
    CHECK_EXIT(project.run(workflow(2)), 0);
    const StringMap shards = take_shards(project);
    CHECK(shards.size() == 5);
    CHECK(count_beside(shards, "slow") == 0);
}

TEST_CASE("ciorch_shard splits a file of names for any tool, by the times of its JUnit report") {
    const Project project;
    os::write_file(project.root() / "names",
                   GENERATE(as<std::string>(), "slow\na\nb c\nd\ne\n", "\xEF\xBB\xBFslow\r\na\r\n\r\nb c\r\nd\r\ne"));
    project.write("tool", R"sh(
        echo '<testsuite>'
        while read -r name; do
            echo "$name $CIORCH_SHARD_INDEX" >> "$OUT/ran"
            echo "<testcase classname='$name' name='works' time='$([ "$name" = slow ] && echo 9 || echo 1)'/>"
        done
        echo '</testsuite>'
    )sh");
    const std::string workflow =
        sharded_job(2, "reports: {junit: tests.xml}", "cp names a=b; ciorch_shard a=b | sh tool > tests.xml");
    CHECK_EXIT(project.run(workflow), 0);
    CHECK(take_shards(project).size() == 5);
    CHECK_EXIT(project.run(workflow), 0);
    CHECK(count_beside(take_shards(project), "slow") == 0);
}

TEST_CASE("shards that have not found the same tests fail, and those that split nothing say so") {
    const Project project;
    const Done different = project.run(sharded_job(2, "", "echo test-${{ strategy.shard }} | ciorch_shard"));
    CHECK_EXIT(different, 1);
    CHECK_THAT(different.cell("job")["reason"].string(), has("have not found the same tests"));
    CHECK_THAT(project.run(sharded_job(2, "", "'true'")).output, has("warning: each shard has done all the work"));
    for (const auto& [shards, keys, message] :
         {std::tuple{0, "", "from 1 to 256"},
          {2, "reuse: {paths: [a]}", "cannot have 'reuse'"},
          {2, "reports: {tables: [{name: t, path: t.csv}]}", "cannot have 'reports.tables'"}}) {
        const Done refused = project.run(sharded_job(shards, keys, "'true'"));
        CHECK_EXIT(refused, 2);
        CHECK_THAT(refused.errors, has(message));
    }
}

TEST_CASE("a server runs shards on its agents, and shows them as one cell of the matrix") {
    Team team;
    team.start_server({"--no-agent"});
    team.start_agent("first");
    team.add_repository();
    team.workflow(with_jobs(R"yaml(
        job:
          runs-on: linux
          strategy: {shards: 2, fail-fast: false, matrix: {v: [1, 2]}}
          steps:
          - run: for name in $(printf 'a\nb\nc\nd\n' | ciorch_shard); do echo "has $name"; [ "$name-${{ matrix.v }}" != c-2 ]; done
    )yaml"));
    const expr::Value run = run_of(team.push());
    const Done done = team.await_run(run);
    CHECK(done.conclusions() == "job/v=1:success job/v=2:failure");
    CHECK_THAT(done.report["attribution"].items().at(0)["text"].string(), has("v=2"));
    CHECK(team.get(fmt::format("/runs/{}/overview", run.to_string()))["cells"].items().size() == 2);
    team.env()["CIORCH_TOKEN"] = team.token("viewer");
    CHECK_THAT(team.must({"show", run.to_string(), "--server", team.url()}), has("2 cells"));
    CHECK_THAT(team.must({"logs", run.to_string(), "job/v=1", "--server", team.url()}),
               has("has a") && has("has b") && has("has c") && has("has d"));
}
