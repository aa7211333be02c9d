#include "support/project.hpp"

using namespace ciorch;
using namespace ciorch::test;

TEST_CASE("a failed step skips the rest but for those that ask") {
    const Done done = Project().run(with_steps(R"(
        - run: echo the cause; exit 3
        - run: echo never
        - {if: failure(), run: echo on failure}
        - {if: always(), run: 'echo ${{ job.status }}'}
        - {if: cancelled(), run: echo never}
    )"));
    CHECK_EXIT(done, 1);
    CHECK(done.steps() == "failure skipped success success skipped");
    CHECK_THAT(done.cell("job")["reason"].string(), has("exit code 3"));
    CHECK_THAT(done.output, has("[job] failure\n") && has("  | the cause\n") && !has("never\n"));
}

TEST_CASE("whatever keeps a step from running fails it") {
    const std::string step =
        GENERATE(as<std::string>(), "{run: 'false; true'}", "{run: 'false | true', shell: bash}", "{run: kill -9 $$}",
                 "{run: 'true', shell: 'no-such-shell {0}'}", "{run: 'true', shell: perl}",
                 "{run: 'true', working-directory: missing}", R"({run: "echo ${{ fromJSON('{') }}"})",
                 R"({run: 'true', if: "${{ fromJSON('{') }}"})", R"({run: 'true', env: {A: "${{ fromJSON('{') }}"}})",
                 "{run: echo nonsense >> $GITHUB_OUTPUT}", "{run: echo 'a<<END' >> $GITHUB_ENV}",
                 "{run: 'echo ::set-env name=A::b'}", "{uses: ./missing}", "{uses: 'docker://alpine'}");
    INFO(step);
    const Done done = Project().run(with_steps("- " + step));
    CHECK_EXIT(done, 1);
    CHECK(done.steps() == "failure");
    CHECK_THAT(done.output, has("error: "));
}

TEST_CASE("continue-on-error keeps the outcome and changes the conclusion") {
    const Done done = Project().run(with_steps(R"(
        - {id: flaky, run: exit 1, continue-on-error: true}
        - run: echo "is ${{ steps.flaky.outcome }}/${{ steps.flaky.conclusion }}"
    )"));
    CHECK_EXIT(done, 0);
    CHECK_THAT(done.output, has("is failure/success"));
}

TEST_CASE("variables go from the command line to the workflow to the job to the file to the step") {
    const Done done = Project().run(R"(
        on: push
        env: {B: workflow, C: workflow, D: workflow, E: workflow}
        jobs:
          job:
            runs-on: linux
            env: {C: job, D: job, E: job, GITHUB_JOB: forged}
            steps:
              - run: printf 'D=file\nE=file\nF<<END\ntwo\nlines\nEND\nNODE_OPTIONS=x\n' >> "$GITHUB_ENV"
              - env: {E: step}
                run: echo "are $A $B $C $D $E" $F "$GITHUB_JOB [$NODE_OPTIONS]"
    )",
                                    {"--env", "A=option", "--env", "B=option"});
    CHECK_THAT(done.output, has("are option workflow job file step two lines job []"));
}

TEST_CASE("steps see only a few of the caller's variables") {
    Project project;
    project.env().insert({{"AWS_SECRET", "leak"}, {"https_proxy", "proxy"}, {"LC_TIME", "C"}, {"ASKED", "passed"}});
    const Done done = project.run(
        with_steps(R"(- run: echo "are [$AWS_SECRET] $https_proxy $LC_TIME $ASKED $CI $RUNNER_ENVIRONMENT")"),
        {"--env", "ASKED"});
    CHECK_THAT(done.output, has("are [] proxy C passed true self-hosted"));
}

TEST_CASE("defaults choose the shell and the folder") {
    const Done done = Project().run(R"(
        on: push
        defaults: {run: {shell: 'cat {0}', working-directory: a}}
        jobs:
          job:
            runs-on: linux
            defaults: {run: {working-directory: b c}}
            steps:
              - {run: mkdir 'b c', shell: sh, working-directory: .}
              - {run: 'echo "in ${PWD##*/}"', shell: bash}
              - {run: only printed, name: cat}
    )");
    CHECK_EXIT(done, 0);
    CHECK_THAT(done.output, has("[job] in b c\n") && has("[job] only printed\n"));
}

TEST_CASE("commands and files reach the report") {
    const Done done = Project().run(with_steps(R"(
        - id: first
          run: |
            echo '::warning file=a.py,line=3,title=A%2C B::two%0Alines'
            echo '::set-output name=old::way'
            echo '# Results' >> "$GITHUB_STEP_SUMMARY"
            mkdir bin; printf '#!/bin/sh\necho found tool' > bin/tool; chmod +x bin/tool; echo "$PWD/bin" >> "$GITHUB_PATH"
            echo '::stop-commands::token'; echo '::error::not heard'; echo '::token::'; echo '::debug::hidden'
        - run: tool; echo "by ${{ steps.first.outputs.old }}"
    )"));
    CHECK_EXIT(done, 0);
    CHECK_THAT(done.output, has("found tool") && has("by way") && has("[job] ::error::not heard") && !has("hidden\n"));
    const expr::Value job = done.cell("job");
    REQUIRE(job["annotations"].items().size() == 1);
    const expr::Value& warning = job["annotations"].items()[0];
    CHECK(warning["title"].string() + warning["message"].string() + warning["line"].to_string() == "A, Btwo\nlines3");
    CHECK(job["steps"].items()[0]["summary"].string() == "# Results\n");
}

TEST_CASE("a process that outlives its step does not write into a later step's files") {
    const Done done = Project().run(with_steps(R"(
        - run: (until [ -e go ]; do sleep 0.01; done; echo not a setting; touch said) >> "$GITHUB_STEP_SUMMARY" 2>&1 &
        - run: touch go; until [ -e said ]; do sleep 0.01; done
    )"));
    CHECK_EXIT(done, 0);
}

TEST_CASE("the event is in its file and in its context however that is reached") {
    const Project project;
    project.write("event.json", R"({"note": "two\nlines", "n": 7})");
    const std::string script =
        GENERATE("cat \"$GITHUB_EVENT_PATH\"", "echo '\"n\":${{ GitHub.Event.n }}'",
                 "echo '\"n\":${{ github[format('{0}', 'event')].n }}'",
                 "echo '\"n\":${{ fromJSON(toJSON(github)).event.n }}'", "echo '\"n\":${{ (github || 0).event.n }}'");
    CHECK_THAT(project.run(with_steps("- name: it\n  run: |\n    " + script), {"--payload", "event.json"}).output,
               has("\"n\":7"));
}

TEST_CASE("the shell is found whatever PATH the step sets") {
    CHECK_THAT(Project().run(with_steps("- {run: 'echo is $PATH', env: {PATH: /nowhere}}")).output,
               has("[job] is /nowhere"));
}

TEST_CASE("problem matchers turn lines into annotations") {
    const Done done = Project().run(with_steps(R"x(
        - run: |
            touch a.py
            cat > m.json <<'END'
            {"problemMatcher": [{"owner": "lint", "severity": "warning", "pattern": [
              {"regexp": "^(\\S+\\.py)$", "file": 1},
              {"regexp": "^ +(\\d+): (.*)$", "line": 1, "message": 2, "loop": true}]}]}
            END
            echo ::add-matcher::m.json
        - run: |
            printf '\033[1ma.py\033[0m\n  3: first\n  9: second\nother\n  4: no file before it\n'
            echo '::remove-matcher owner=lint::'
            printf 'a.py\n  5: removed\n'
    )x"));
    Strings found;
    const expr::Value job = done.cell("job");
    for (const expr::Value& each : job["annotations"].items()) {
        found.push_back(fmt::format("{} {}:{} {}", each["level"].string(), each["file"].string(),
                                    each["line"].to_string(), each["message"].string()));
    }
    CHECK(found == Strings{"warning a.py:3 first", "warning a.py:9 second"});
}

TEST_CASE("hashFiles hashes the digests of the workspace's files") {
    const Done done = Project().run(with_steps(R"(
        - run: mkdir d; printf 1 > a.lock; printf 2 > d/b.lock; printf 3 > d/skip.lock
        - run: echo "is ${{ hashFiles('**/*.lock', '!**/skip.*') }} [${{ hashFiles('none', '/etc/passwd') }}]"
    )"));
    CHECK_THAT(done.output, has("is 4295f72eeb1e3507b8461e240e3b8d18c1e7bd2f1122b11fc9ec40a65894031a []"));
}

TEST_CASE("output of any shape arrives as lines") {
    const Done done = Project().run(with_steps(R"(
        - run: printf 'a\r\nb\rc\n\xff\0d\nno end'
        - run: head -c 3000000 /dev/zero | tr '\0' x; echo; read -r line || echo no input
    )"));
    CHECK_EXIT(done, 0);
    CHECK(done.output.contains(std::string("[job] a\n[job] b\n[job] c\n[job] \xff") + '\0' + "d\n[job] no end\n"));
    CHECK(done.output.contains("[job] " + std::string(3'000'000, 'x') + "\n[job] no input\n"));
}

TEST_CASE("the stored log keeps the returns of a progress bar") {
    const Project project;
    const Done done = project.run(with_steps(R"(
        - name: bar
          run: printf '1%%\r::add-mask::gone\rgone\r'; sleep 0.1; printf '\nwhole\r\nlast\r'
    )"));
    CHECK_THAT(done.output, has("[job] 1%\n[job] ***\n[job] whole\n[job] last\n[job] success"));
    CHECK_THAT(replace_all(os::read_file(project.state() / "runs/1/0.log").value(), "\r\n", "\n"),
               has("1%\r***\nwhole\nlast\n"));
}

TEST_CASE("a step cannot print the heading of another") {
    const Project project;
    const Done done = project.run(with_steps(R"(
        - name: real
          run: |
            printf '##[step]a\n##[step]b\nbar\r##[step]c\n::group::%%0A##[step]d\nin ##[step]e\n##[step]f'
    )"));
    CHECK_THAT(done.output, has("==> real\n") && has(" ##[step]a\n") && !has("==> a"));
    CHECK_THAT(os::read_file(project.state() / "runs/1/0.log").value(),
               has("\n ##[step]a\n ##[step]b\nbar\r ##[step]c\n##[group]\n ##[step]d\nin ##[step]e\n ##[step]f\n"));
}

TEST_CASE("steps are skipped by name or by uses") {
    const Done done = Project().run(with_steps(R"(
        - uses: no/such-action@v1
        - {name: "Install ${{ 'CUDA' }}", run: exit 1}
        - run: 'true'
    )"),
                                    {"--skip-step", "no/*", "--skip-step", "Install CUDA"});
    CHECK_EXIT(done, 0);
    CHECK(done.steps() == "skipped skipped success");
}

TEST_CASE("a job with a container fails aloud when no engine answers") {
    const Done done = Project().run(with_jobs("job: {runs-on: linux, container: alpine, steps: [{run: 'true'}]}"));
    CHECK_EXIT(done, 1);
    CHECK_THAT(done.cell("job")["reason"].string(), has("container"));
}

TEST_CASE("a step fails however soon its time is up") {
    const Project project;
    const Done done = project.run(with_steps("- {run: sleep 30, timeout-minutes: 0.000001}"));
    CHECK_EXIT(done, 1);
    CHECK_THAT(done.output, has("timed out after"));
}

TEST_CASE("a step whose timeout evaluates to 0 has none") {
    CHECK_EXIT(Project().run(with_steps("- {run: 'true', timeout-minutes: '${{ fromJSON(0) }}'}")), 0);
}

TEST_CASE("a step that fails on a full disk says so") {
    Project project;
    if (!can_mount(project)) return;
    project.write("fill.yml", with_steps("- run: head -c $SIZE /dev/zero > filler; exit 3"));
    const auto output_with = [&](const std::string& size) {
        return project.shell("SIZE=" + size + R"( unshare -Urm bash -ec '
            mkdir -p "$CIORCH_HOME"; mount -t tmpfs -o size=32m none "$CIORCH_HOME"
            ! "$CIORCH" run fill.yml --env SIZE=$SIZE')");
    };
    CHECK_THAT(output_with("24M"), has("exit code 3; the job's disk is full"));
    CHECK_THAT(output_with("1M"), has("exit code 3") && !has("disk is full"));
}
