#include "ciorch/os/platform.hpp"

#include "support/project.hpp"

using namespace ciorch;
using namespace ciorch::test;

namespace {

/// Leaves three kinds of stray process, which keep $OUT/alive locked, and lists them in $OUT/pids.
constexpr std::string_view strays = R"(
    - name: strays
      run: |
        exec 9> "$OUT/alive"; flock 9
        sleep 100 > /dev/null 2>&1 & echo $! >> pids
        nohup sleep 100 > /dev/null 2>&1 & echo $! >> pids
        (env -i setsid sleep 100 > /dev/null 2>&1 & echo $! >> pids)
        mv pids "$OUT/pids"
)";

/// Only Linux finds an orphan that has left its session.
std::string start_strays() {
    return dedent(os::environment_variable("CIORCH_TEST_ON_HOST").empty() ? std::string(strays)
                                                                          : replace_all(strays, " setsid", ""));
}

void check_nothing_is_left(const Project& project) {
    CHECK(nonblank_lines(project.read("pids")).size() == 3);
    CHECK(project.is_unlocked("alive"));
    CHECK(os::list_folder(project.state() / "work").empty());
}

std::string conclusion_of_last(const Project& project) {
    return project.ciorch({"show", "last", "--json"}).json()["conclusion"].string();
}

}  // namespace

TEST_CASE("a job's processes live until it ends and no longer") {
    const Project project(GENERATE(Setting::host, Setting::automatic));
    CHECK_EXIT(project.run(with_steps(start_strays() + R"(- run: kill -0 $(cat "$OUT/pids"))")), 0);
    check_nothing_is_left(project);
}

TEST_CASE("Ctrl-C signals the whole group and runs what asks to run") {
    const Project project(GENERATE(Setting::host, Setting::automatic));
    Running running = project.start(with_steps(start_strays() + dedent(R"(
        - run: bash -c 'trap "" TERM; trap "echo caught > \"$OUT/child\"; exit" INT; echo up > "$OUT/ready"; while sleep 0.05; do :; done'; true
        - run: echo ran > "$OUT/next"
        - {if: always(), run: 'echo ${{ job.status }} > "$OUT/always"'}
    )")) + "  after: {runs-on: linux, needs: job, steps: [{run: 'echo ran > \"$OUT/next\"'}]}\n"
           "  notify: {runs-on: linux, needs: job, if: cancelled(), steps: [{run: 'echo ${{ needs.job.result }} > "
           "\"$OUT/notify\"'}]}\n");
    project.await("ready");
    running.signal(os::Signal::interrupt);
    CHECK(running.wait().code == 130);
    CHECK(project.read("child") + project.read("next") + " " + project.read("always") + " " + project.read("notify") ==
          "caught cancelled cancelled");
    CHECK(conclusion_of_last(project) == "cancelled");
    check_nothing_is_left(project);
}

TEST_CASE("a second Ctrl-C stops at once") {
    const Project project(GENERATE(Setting::host, Setting::automatic));
    Running running = project.start(with_steps(start_strays() + dedent(R"(
        - {if: always(), run: 'trap "" INT TERM; echo up > "$OUT/ready"; flock "$OUT/ready" sleep 1000'}
        - {if: always(), run: 'echo ran > "$OUT/next"'}
    )")));
    project.await("ready");
    running.signal(os::Signal::interrupt);
    eventually([&] { return running.output().contains("again"); });
    running.signal(os::Signal::interrupt);
    CHECK(running.wait().code == 130);
    CHECK(project.read("next").empty());
    CHECK(project.is_unlocked("ready"));
    check_nothing_is_left(project);
}

TEST_CASE("killing ciorch leaves no process and no green run") {
    const Project project(GENERATE(Setting::host, Setting::automatic));
    Running running = project.start(with_steps(start_strays() + "- run: sleep 1000"));
    project.await("pids");
    running.signal(os::Signal::kill);
    running.wait();
    eventually([&] { return os::list_folder(project.state() / "work").empty(); });
    check_nothing_is_left(project);
    CHECK(conclusion_of_last(project) == "cancelled");
}

TEST_CASE("a job whose worker is killed fails and leaves nothing") {
    const Project project(Setting::host);  // in a sandbox no step can kill it
    const Done done = project.run(with_steps(start_strays() + "- run: kill -9 $PPID; sleep 1000"));
    CHECK_EXIT(done, 1);
    CHECK(done.conclusions() == "job:failure");
    check_nothing_is_left(project);
}

TEST_CASE("a step that ignores signals is killed after the grace period") {
    const Done done = Project().run(with_steps(R"(
        - timeout-minutes: 0.01
          run: trap 'echo got INT' INT; trap 'echo got TERM' TERM; while :; do sleep 0.05 || :; done
        - {if: always(), run: 'true'}
    )"));
    CHECK(done.steps() == "failure success");
    CHECK_THAT(done.output, has("[job] got INT\n") && has("[job] got TERM\n") && has("timed out"));
}

TEST_CASE("a step that exits well when its time is up still fails") {
    const Done done =
        Project().run(with_steps("- {timeout-minutes: 0.005, run: 'trap \"exit 0\" INT; sleep 100 & wait'}"));
    CHECK_EXIT(done, 1);
    CHECK(done.steps() == "failure");
}

TEST_CASE("a job that overruns while ciorch is suspended is no success") {
    const Project project;
    project.write("w.yml", with_jobs(R"(
        job:
          runs-on: linux
          timeout-minutes: 0.02
          steps: [{run: 'touch "$OUT/ready"; sleep 1.5; touch "$OUT/done"'}]
    )"));
    project.shell(R"(
        "$CIORCH" run w.yml --env OUT --allow-write "$OUT" > log 2>&1 &
        until [ -e "$OUT/ready" ]; do sleep 0.01; done; kill -STOP $!
        for _ in {1..100}; do [ -e "$OUT/done" ] || sleep 0.05; done
        sleep 0.3; kill -CONT $!; wait $! || true
    )");
    CHECK(conclusion_of_last(project) == "cancelled");
}

TEST_CASE("a job past its time is cancelled") {
    const Done done = Project().run(with_jobs(R"(
        job:
          runs-on: linux
          timeout-minutes: 0.01
          steps: [{run: sleep 100, continue-on-error: true}, {run: 'true'}, {if: always(), run: 'true'}]
    )"));
    CHECK_EXIT(done, 1);
    CHECK(done.steps() == "cancelled skipped success");
    CHECK_THAT(done.cell("job")["reason"].string(), has("timed out"));
}
