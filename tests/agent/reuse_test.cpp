#include <random>

#include "support/conda_project.hpp"
#include "support/team.hpp"
#include "support/with_engine.hpp"

using namespace ciorch;
using namespace ciorch::test;

namespace {

constexpr std::string_view build_and_test = R"yaml(
    build:
      runs-on: linux
      reuse: {paths: [src, '!src/*.md']}
      outputs: {size: '${{ steps.build.outputs.size }}'}
      steps:
      - uses: actions/checkout@v4
      - id: build
        run: |
          cat src/*.c > program
          echo "size=$(wc -c < program)" >> "$GITHUB_OUTPUT"
          echo '# Built' >> "$GITHUB_STEP_SUMMARY"
      - {uses: actions/upload-artifact@v4, with: {name: program, path: program}}
    test:
      needs: build
      runs-on: linux
      reuse: {paths: ['tests/**']}
      reports: {junit: tests.xml}
      steps:
      - uses: actions/checkout@v4
      - {uses: actions/download-artifact@v4, with: {name: program}}
      - run: |
          echo "<testsuite><testcase name='works'/></testsuite>" > tests.xml
          ! grep -qFf tests/forbidden program
    last:
      needs: [build, test]
      runs-on: linux
      steps:
      - {uses: actions/download-artifact@v4, with: {name: program}}
      - run: echo "got $(cat program | tr -d '\n') of ${{ needs.build.outputs.size }}"
)yaml";

void write_sources(const Project& project) {
    project.write("src/a.c", "one");
    project.write("tests/forbidden", "bug");
    project.write("README", "");
}

/// The keys of the cells that were reused, joined by spaces.
std::string reused_in(const Done& done) {
    Strings keys;
    for (const expr::Value& cell : done.report["jobs"].items()) {
        if (cell["reused_from"].truthy()) keys.push_back(cell["cell"].string());
    }
    return join(keys, " ");
}

std::string why_run(const Done& done, std::string_view cell = "job") {
    return done.cell(cell)["not_reused"].string();
}

std::string reusable_job(std::string_view keys) {
    return with_jobs(fmt::format("job: {{runs-on: linux, reuse: {{paths: [README]}}, {}}}", keys));
}

}  // namespace

TEST_CASE("a job is reused with its outputs, artifacts and reports until something that it depends on changes") {
    const Setting setting = GENERATE(Setting::host, Setting::users_sandbox);
    if (!allows(setting)) return;
    const Project project(setting);
    write_sources(project);
    const std::string workflow = with_jobs(build_and_test);
    CHECK(why_run(project.run(workflow), "build") == "it has no earlier result in a trusted run");

    project.write("README", "more");
    project.write("src/notes.md", "more");
    for (int round = 0; round < 2; ++round) {
        const Done done = project.run("\n# A comment moves the jobs.\n" + dedent(workflow));
        CHECK_EXIT(done, 0);
        CHECK(reused_in(done) == "build test");
        CHECK(done.cell("build")["reused_from"].to_number() == 1);
        CHECK(done.cell("build")["steps"].items().at(0)["summary"].string() == "# Built\n");
        CHECK_THAT(done.output, has("got one of 3") && has("reused from run 1") && has("but 2 cells got reused"));
    }
    CHECK_THAT(project.ciorch({"show", "3", "--all"}).output, has("works"));

    project.write("tests/forbidden", "bug\nfault");
    const Done tested = project.run(workflow);
    CHECK(reused_in(tested) == "build");
    CHECK_THAT(project.ciorch({"why", "4", "test"}).output,
               has("not reused: since run 3, this has changed: the file tests/forbidden."));

    project.write("src/a.c", "bug");
    const Done broken = project.run(workflow);
    CHECK(broken.conclusions() == "build:success last:skipped test:failure");
    CHECK_THAT(why_run(broken, "test"), has("the artifact program"));
    CHECK(why_run(project.run(workflow), "test") == "in run 5, it did not pass");

    project.write("src/a.c", "one");
    CHECK(project.run(workflow).cell("build")["reused_from"].to_number() == 1);
    CHECK(reused_in(project.run(workflow, {"--no-reuse"})).empty());
    CHECK(reused_in(project.rerun({"last"})).empty());
}

TEST_CASE("after random edits, a run with reuse has the verdicts and outputs of a fresh one") {
    const Project project;
    write_sources(project);
    const Project fresh;
    const std::string workflow = with_jobs(build_and_test);
    std::size_t reuses = 0;
    std::minstd_rand random(Catch::rngSeed());
    const auto any_of = [&](const Strings& choices) { return choices[random() % choices.size()]; };
    for (int edit = 0; edit < 30; ++edit) {
        const std::string file = any_of({"src/a.c", "src/b.c", "src/notes.md", "tests/forbidden", "README"});
        const std::string text = any_of({"one", "two", "bug", ""});
        os::remove_tree(project.root() / file);
        if (!text.empty()) project.write(file, text + "\n");
        fresh.shell(fmt::format("rm -rf ./* && cp -r {}/. .", shell_quoted(project.root().native())));
        const Done with = project.run(workflow);
        const Done without = fresh.run(workflow, {"--no-reuse"});
        INFO("edit " << edit << ": " << file << " is '" << text << "'\n" << with.all() << without.all());
        REQUIRE(with.conclusions() == without.conclusions());
        REQUIRE(with.cell("build")["outputs"]["size"].string() == without.cell("build")["outputs"]["size"].string());
        reuses += reused_in(with).empty() ? 0 : 1;
    }
    CHECK(reuses > 0);
}

TEST_CASE("a job is not reused when a value or file that it names has changed") {
    const Project project;
    project.write("README", "");
    project.write("check.sh", "true");
    project.write("local/action.yml", "runs: {using: composite, steps: [{run: 'true', shell: sh}]}");
    project.commit();
    const auto refusal_after = [&](std::string_view step, const std::function<void()>& change,
                                   const Strings& arguments = {}) {
        const std::string workflow = reusable_job(fmt::format("steps: [uses: actions/checkout@v4, {}]", step));
        const Strings usual{"--var", "V=1", "--secret", "S=first-value", "--env", "E=1"};
        CHECK_EXIT(project.run(workflow, usual), 0);
        CHECK(reused_in(project.run(workflow, usual)) == "job");
        change();
        Strings changed = usual;
        append(changed, arguments);
        return why_run(project.run(workflow, changed));
    };
    const auto commit = [&] { project.commit(); };
    CHECK(refusal_after("run: echo constant", commit).empty());
    CHECK_THAT(refusal_after("run: 'echo ${{ github.sha }}'", commit), has("github.sha"));
    CHECK_THAT(refusal_after("run: echo $GITHUB_SHA", commit), has("github.sha"));
    CHECK_THAT(refusal_after("run: 'echo ${{ github.event.after }}'", commit), has("github.event.after"));
    CHECK_THAT(refusal_after("run: 'echo ${{ vars.V }}'", [] {}, {"--var", "V=2"}), has("vars.V"));
    CHECK_THAT(refusal_after("run: 'echo ${{ secrets.S }}'", [] {}, {"--secret", "S=other-value"}), has("secrets.S"));
    CHECK_THAT(refusal_after("run: echo $E", [] {}, {"--env", "E=2"}), has("env.E"));
    CHECK_THAT(refusal_after("run: sh ./check.sh", [&] { project.write("check.sh", ":"); }), has("the file check.sh"));
    CHECK_THAT(refusal_after("uses: ./local", [&] { project.write("local/more", ""); }), has("the file local/more"));
    CHECK_THAT(refusal_after("run: ls", [&] { project.shell("chmod +x README"); }), has("the file README"));
    CHECK_THAT(why_run(project.run(reusable_job("steps: [run: pwd]"))), has("the job's definition"));
}

TEST_CASE("a job's files include those that it names in any folder or by an expression, and the targets of links") {
    const auto [keys, file] = GENERATE(table<std::string, std::string>(
        {{R"(steps: [run: 'echo "$GITHUB_WORKSPACE/tools/check.sh"'])", "tools/check.sh"},
         {"steps: [{run: echo ./check.sh, working-directory: .}]", "tools/check.sh"},
         {R"(steps: [run: 'echo "my check.sh"'])", "my check.sh"},
         {"strategy: {matrix: {v: [a]}}, steps: [run: 'echo envs/${{ matrix.v }}.yml']", "envs/a.yml"},
         {"steps: [run: 'true']", "behind/the/link"}}));
    const Project project;
    project.shell("ln -s behind README");
    for (const std::string& each : {file, std::string("other")}) project.write(each, "first");
    const auto refusal = [&, &keys = keys] {
        return project.run(reusable_job(keys)).report["jobs"].items().at(0)["not_reused"].string();
    };
    refusal();
    project.write("other", "second");
    CHECK(refusal().empty());
    project.write(file, "second");
    CHECK_THAT(refusal(), has("the file " + file));
}

TEST_CASE("a job is not reused when it checks out a branch, has timed out, or has another timeout") {
    const Project project;
    project.write("README", "");
    project.commit();
    project.shell("git branch other");
    const std::string elsewhere = reusable_job("steps: [{uses: actions/checkout@v4, with: {ref: other}}]");
    CHECK_EXIT(project.run(elsewhere), 0);
    CHECK_THAT(why_run(project.run(elsewhere)), has("it checks out a branch"));

    const auto with_timeout = [](std::string_view minutes) {
        return with_jobs(
            fmt::format("job: {{runs-on: linux, reuse: {{paths: [.]}}, timeout-minutes: {}, "
                        R"(steps: [run: '! rm "$OUT/slow" || sleep 600']}})",
                        minutes));
    };
    project.run(with_timeout("5"));
    CHECK(reused_in(project.run(with_timeout("5"))) == "job");
    CHECK_THAT(why_run(project.run(with_timeout("0.05"))), has("the job's definition"));
    project.shell(R"(touch "$OUT/slow")");
    CHECK_THAT(project.run(with_timeout("0.05"), {"--no-reuse"}).output, has("timed out"));
    CHECK_THAT(why_run(project.run(with_timeout("0.05"))), has("it did not pass"));
}

TEST_CASE("a job is not reused after a failure or a flaky pass with the same inputs, or when its artifact is gone") {
    const Project project;
    project.write("README", "");
    const std::string workflow = reusable_job(R"(retry: 1, steps: [
        run: 'touch file; ! rm "$OUT/once" && ! ls "$OUT/always"', {uses: actions/upload-artifact@v4, with: {path: file}}])");
    project.run(workflow);
    project.shell(R"(touch "$OUT/always")");
    CHECK_EXIT(project.run(workflow, {"--no-reuse"}), 1);
    project.shell(R"(mv "$OUT/always" "$OUT/once")");
    CHECK(project.run(workflow).cell("job")["flaky"].truthy());
    CHECK(why_run(project.run(workflow)) == "in run 3, it was flaky");
    project.shell(R"(rm -r "$CIORCH_HOME/runs/4/artifacts")");
    CHECK_THAT(why_run(project.run(workflow)), has("artifacts have expired"));
    CHECK(reused_in(project.run(workflow)) == "job");
}

TEST_CASE("a pattern of reuse that matches no file is a warning, and the job runs") {
    const Project project;
    const std::string workflow = reusable_job("steps: [run: 'true']");
    project.write("other", "");
    project.run(workflow);
    CHECK_THAT(project.run(workflow).output,
               has("warning:") && has("the pattern 'README' of reuse.paths matches no file"));
    CHECK_THAT(project.run(reusable_job("environment: live, steps: [run: 'true']")).errors, has("cannot have 'reuse'"));
}

TEST_CASE("a job is not reused when a remote action or a program of the machine has changed") {
    Project project;
    project.write("README", "");
    project.env()["CIORCH_ACTIONS_URL"] = project.home() / "forge";
    project.env()["PATH"] += ":" + (project.out() / "bin").native();
    const auto release = [&] {
        project.shell(R"(mkdir -p "$OUT/bin" ~/forge/lab/tool && cd ~/forge/lab/tool && git init -q -b main &&
            echo "runs: {using: composite, steps: [{run: 'true', shell: sh}]}" > action.yml && git add . && git commit -q --allow-empty -m more)");
    };
    release();
    const std::string workflow = reusable_job("steps: [uses: lab/tool@main]");
    CHECK_EXIT(project.run(workflow), 0);
    CHECK(reused_in(project.run(workflow)) == "job");
    release();
    project.ciorch({"gc", "--action-days", "0"});
    CHECK_THAT(why_run(project.run(workflow)), has("the action lab/tool@main"));
    project.shell(R"(touch "$OUT/bin/python")");
    CHECK_THAT(why_run(project.run(workflow)), has("the machine or its packages"));
}

TEST_CASE("behind shims, another version or package of Python prevents reuse, and a new shell does not") {
    Project project;
    project.write("README", "");
    project.env()["PATH"] += ":" + (project.home() / "manager/shims").native();
    project.shell(R"(
        mkdir -p ~/manager/{shims,{versions,installs/python}/3.12/{bin,lib/python3.12/site-packages}}
        touch ~/manager/shims/python
    )");
    const std::string workflow = reusable_job("steps: [run: 'true']");
    CHECK_EXIT(project.run(workflow), 0);
    project.shell("cd ~/manager/shims; rm python; touch python");
    CHECK(reused_in(project.run(workflow)) == "job");
    for (const std::string file : {"versions/3.12/bin/pytest", "version", "../.tool-versions",
                                   "versions/3.12/lib/python3.12/site-packages/six.py",
                                   "installs/python/3.12/lib/python3.12/site-packages/six.py"}) {
        CAPTURE(file);
        project.shell("touch ~/manager/" + file);
        CHECK_THAT(why_run(project.run(workflow)), has("the machine or its packages"));
    }
}

TEST_CASE("a job is not reused when conda would give it other packages") {
    if (!has_program("micromamba")) return;
    const CondaProject project;
    project.write("README", "");
    project.backdate_channel();
    const std::string workflow = reusable_job("conda: {packages: [tool]}, steps: [run: tool]");
    CHECK_EXIT(project.run(workflow), 0);
    const Done reused = project.run(workflow);
    CHECK(reused_in(reused) == "job");
    CHECK(reused.cell("job")["environments"].items().size() == 1);
    project.publish("tool", "2.0");
    CHECK_THAT(why_run(project.run(workflow)), has("a conda environment"));
}

TEST_CASE("a job is not reused when its image's tag has moved") {
    if (!has_engine()) return;
    const WithEngine project;
    project.write("README", "");
    const std::string tag = "ciorch-test/moving-" + os::random_hex(4);
    const std::string workflow = reusable_job(fmt::format("container: {}, steps: [run: 'true']", tag));
    project.shell("docker tag ciorch-test/busybox " + tag);
    CHECK_EXIT(project.run(workflow), 0);
    CHECK(reused_in(project.run(workflow)) == "job");
    project.shell("docker tag ciorch-test/glibc " + tag);
    CHECK_THAT(why_run(project.run(workflow)), has("the image " + tag));
    CHECK_THAT(project.ciorch({"why", "last", "job"}).output, has("\n  the image " + tag));
    project.shell("docker rmi " + tag);
}

TEST_CASE("a reused table is compared again when its baseline is another") {
    const Project project;
    const std::string workflow = with_jobs(R"(
        job:
          runs-on: linux
          reuse: {paths: [speed.csv]}
          reports: {tables: [{name: speed, path: speed.csv, keys: [Model], metrics: {Speed: {better: higher}}}]}
          steps: [uses: actions/checkout@v4]
    )");
    project.write(".github/workflows/ci.yml", workflow);
    const auto run_with = [&](int speed) {
        project.write("speed.csv", fmt::format("Model,Speed\nbert,{}\n", speed));
        project.commit();
        return project.ciorch({"run"});
    };
    CHECK_EXIT(run_with(100), 0);
    CHECK_THAT(run_with(100).output, has("reused from run 1"));
    CHECK_THAT(run_with(100).output, has("reused from run 1"));
    CHECK_EXIT(run_with(200), 0);
    CHECK_EXIT(run_with(100), 1);
}

TEST_CASE("a server reuses a member's result on any of its agents' runs, and never a fork's or a working tree's") {
    if (!has_sandbox()) return;
    Team team(Setting::sandbox);
    team.start_server({"--no-agent"});
    team.start_agent("one");
    team.add_repository();
    write_sources(team);
    team.workflow("on: [push, pull_request, workflow_dispatch]\njobs:\n  " +
                  replace_all(dedent(build_and_test), "\n", "\n  "));
    team.push_quietly();
    team.must({"approve", run_of(team.propose(1, true)).to_string()});
    CHECK_EXIT(team.await_run(1), 0);
    team.env()["CIORCH_TOKEN"] = team.token("developer");
    team.must({"run", "--server", team.url(), "--repo", Team::repository});
    CHECK(why_run(team.await_run(run_of(team.push())), "build") == "it has no earlier result in a trusted run");

    const Done reused = team.await_run(run_of(team.push()));
    CHECK(reused_in(reused) == "build test");
    CHECK_THAT(reused.output, has("got one of 3"));
    CHECK(reused.report["reused"].to_number() == 2);
    team.must({"dispatch", Team::repository, "ci.yml", "--no-reuse"});
    CHECK(why_run(team.await_run(5), "build") == "--no-reuse was given");
}
