#include "ciorch/base/encoding.hpp"

#include "support/project.hpp"

using namespace ciorch;
using namespace ciorch::test;

TEST_CASE("lint tells errors from warnings and from unreadable files") {
    const Project project;
    project.write(".github/workflows/warns.yml", with_steps("- {run: x, env: {V: 3.10}}"));
    CHECK_EXIT(project.ciorch({"lint"}), 0);
    project.write(".github/workflows/fails.yml", with_steps("- rnu: x"));
    const Done done = project.ciorch({"lint", "--json"});
    CHECK_EXIT(done, 1);
    const expr::Value first = done.json().items().at(0);
    CHECK(fmt::format("{}:{}:{}", first["file"].string(), first["line"].to_string(), first["severity"].string()) ==
          ".github/workflows/fails.yml:6:error");
    CHECK_EXIT(project.ciorch({"lint", "missing.yml"}), 2);
}

TEST_CASE("lint for GitHub counts what only ciorch takes") {
    const Project project;
    const std::string axis = "[1, 2, 3, 4, 5, 6, 7]";
    project.write("w.yml", with_jobs(fmt::format("a: {{runs-on: x, strategy: {{matrix: {{a: {0}, b: {0}, c: {0}}}}}, "
                                                 "steps: [{{run: x, timeout-minutes: 0.5}}]}}",
                                                 axis)));
    CHECK_EXIT(project.ciorch({"lint", "w.yml"}), 0);
    const Done done = project.ciorch({"lint", "w.yml", "--github"});
    CHECK_EXIT(done, 1);
    CHECK_THAT(done.output, has("343 cells") && has("whole minutes"));
}

TEST_CASE("lint for GitHub names each key of ciorch's own") {
    const Project project;
    const auto [key, text] =
        GENERATE(table<std::string, std::string>({{"conda", "conda: {packages: [python]}"},
                                                  {"resources", "resources: {gpus: 1}"},
                                                  {"build", "container: {build: {context: ci}}"}}));
    project.write("w.yml", with_steps("- run: x") + "    " + text + "\n");
    CHECK_EXIT(project.ciorch({"lint", "w.yml"}), 0);
    const Done done = project.ciorch({"lint", "w.yml", "--github"});
    CHECK_EXIT(done, 1);
    CHECK_THAT(done.output, has("w.yml:8:") && has(key + "'") && has("GitHub"));
}

TEST_CASE("eval prints JSON and refuses what it cannot evaluate") {
    const Project project;
    project.write("context.json", R"({"matrix": {"os": ["a", "b"]}})");
    CHECK(project.ciorch({"eval", "--context", "context.json", "${{ join(matrix.os, '+') }}"}).output == "\"a+b\"\n");
    CHECK(project.ciorch({"eval", "--", "-1"}).output == "-1\n");
    CHECK_EXIT(project.ciorch({"eval", "matrix.os"}), 2);
    CHECK_EXIT(project.ciorch({"eval", "1 +"}), 2);
}

TEST_CASE("plan shows cells and edges and reasons and runs nothing") {
    const Project project;
    project.write("w.yml", with_jobs(R"(
        build: {runs-on: linux, strategy: {matrix: {cxx: [g++, 'a"b']}}, steps: [{uses: no/such@v1}]}
        test: {runs-on: linux, needs: build, strategy: {matrix: '${{ fromJSON(needs.build.outputs.m) }}'}, steps: [{run: x}]}
        nightly: {runs-on: linux, if: github.event_name == 'schedule', steps: [{run: x}]}
    )"));
    const expr::Value plan = project.ciorch({"plan", "w.yml", "--json"}).json();
    const expr::Array& jobs = plan["jobs"].items();
    REQUIRE(jobs.size() == 4);
    CHECK(jobs[0]["cell"].string() == "build/cxx=g++");
    CHECK(jobs[0]["runs_on"].items().at(0).string() == "linux");
    CHECK(jobs[2]["deferred"].truthy());
    CHECK(jobs[2]["needs"].items().size() == 2);
    CHECK_THAT(project.ciorch({"plan", "w.yml"}).output,
               has("2 cells and 1 deferred job") && has("skipped: its condition is false"));
    CHECK_THAT(project.ciorch({"plan", "w.yml", "--mermaid"}).output, has("w0j0 --> w0j1") && has("a#34;b"));
    CHECK_FALSE(os::exists(project.state()));
}

TEST_CASE("with no file the event and the changes choose the workflows") {
    const Project project;
    const auto add = [&](const std::string& path, const std::string& on) {
        project.write(
            path, fmt::format("on: {}\njobs: {{job: {{runs-on: linux, steps: [{{name: say, run: 'echo ran {}'}}]}}}}",
                              on, path));
    };
    add(".github/workflows/all.yml", "push");
    add(".ciorch/workflows/all.yml", "push");
    add(".github/workflows/docs.yml", "{push: {paths: ['docs/**']}}");
    add(".github/workflows/pr.yml", "pull_request");
    project.commit();
    project.write("src/a", "");
    project.commit();
    const Done done = project.ciorch({"run"});
    CHECK_EXIT(done, 0);
    CHECK_THAT(done.output, has("ran .ciorch/workflows/all.yml") && !has("ran .github"));
    CHECK_THAT(done.errors, has("docs.yml is not triggered") && has("pr.yml is not triggered"));

    project.write("docs/a", "");
    CHECK_THAT(project.ciorch({"run"}).output,
               has("ran .github/workflows/docs.yml") && has("ran .ciorch/workflows/all.yml"));
    CHECK_EXIT(project.ciorch({"run", "--report", "../r.json"}), 2);
    CHECK_THAT(project.ciorch({"run", "--event", "pull_request"}).output,
               has("ran .github/workflows/pr.yml") && !has("all.yml"));
}

TEST_CASE("inputs have their types and are checked") {
    const std::string workflow = R"(
        run-name: on ${{ inputs.device }}
        on:
          workflow_dispatch:
            inputs: {fast: {type: boolean}, device: {type: choice, options: [cpu, gpu], required: true}}
        jobs: {job: {runs-on: linux, steps: [{run: "echo ${{ inputs.fast == true }} ${{ github.event.inputs.fast == 'true' }} ${{ vars.V }}"}]}}
    )";
    const Project project;
    const Done done = project.run(workflow, {"--input", "fast=true", "--input", "device=gpu", "--var", "V=a,b"});
    CHECK_THAT(done.output, has("[job] true true a,b"));
    CHECK(done.report["title"].string() == "on gpu");
    CHECK_THAT(project.run(workflow).errors, has("'device' is required"));
    CHECK_THAT(project.run(workflow, {"--input", "device=tpu"}).errors, has("cpu, gpu"));
    CHECK_THAT(project.run(workflow, {"--input", "devcie=cpu"}).errors, has("did you mean 'device'"));
}

TEST_CASE("bad usage ends in exit code 2 and names its cause") {
    const auto [option, value, cause] = GENERATE(table<std::string, std::string, std::string>({
        {"--event", "psuh", "did you mean 'push'"},
        {"--payload", "missing.json", "missing.json"},
        {"--parallel", "0", "--parallel"},
        {"--secret", "UNSET", "UNSET"},
        {"--var", "novalue", "NAME=VALUE"},
        {"--input", "a=b", "--input"},
        {"--platform", "ubuntu", "LABELGLOB=IMAGE"},
        {"--isolation", "chroot", "auto, sandbox or host"},
        {"--allow-write", "missing", "--allow-write: there is no /"},
        {"--allow-read", "/", "all of /"},
        {"--gpu-ids", "0,0", "twice"},
        {"--action", "a/b=missing", "not a folder"},
        {"--max-log", "lots", "not a size"},
        {"--no-such", "option", "--no-such"},
    }));
    const Done done = Project().run(with_steps("- run: 'true'"), {option, value});
    CHECK_EXIT(done, 2);
    CHECK_THAT(done.errors, has(cause));
}

TEST_CASE("a workflow runs the same however it was saved") {
    const std::string text = with_steps("- run: |\n    echo one\n    echo two");
    const std::string windows = replace_all(text, "\n", "\r\n");
    std::string wide = "\xFF\xFE";
    for (const char c : windows) wide += std::string{c, '\0'};
    for (const std::string& saved : {"\xEF\xBB\xBF" + windows, wide})
        CHECK_THAT(Project().run(saved).output, has("[job] one\n[job] two\n"));
}

TEST_CASE("the example workflows are valid and the matrix example passes") {
    const Project project;
    const Path examples = Path(CIORCH_SOURCE_DIR) / "workflows";
    CHECK(project.ciorch({"lint", examples}).all().empty());
    CHECK_EXIT(project.ciorch({"run", examples / "matrix.yml"}), 0);
}

TEST_CASE("a terminal gets live progress in place of the log") {
    if (!has_program("script")) return;
    const Project project;
    project.write("w.yml", with_steps("- {name: Train, run: 'echo early; echo epoch 7; sleep 0.6'}"));
    const std::string screen = project.shell(R"(TERM=xterm script -qec '"$CIORCH" run w.yml' /dev/null)");
    CHECK_THAT(screen, has("running  job") && has("Train") && has("epoch 7") && has("1 running") && has("1 success") &&
                           !has("[job]"));
}

TEST_CASE("a reader that stalls holds up no job and loses no output") {
    const Project project;
    project.write("w.yml", with_jobs(R"(
        loud: {runs-on: linux, steps: [{name: count, run: seq 1500000}]}
        last: {runs-on: linux, needs: loud, steps: [{run: touch "$OUT/done"}]}
    )"));
    CHECK(project.shell(R"(
        "$CIORCH" run w.yml --env OUT --allow-write "$OUT" | { until [ -e "$OUT/done" ]; do sleep 0.02; done; cat; } > log
        sed -n 's/^.loud. \([0-9]*\)$/\1/p' log | cmp - <(seq 1500000) && echo whole
    )") == "whole");
}

TEST_CASE("a matrix choice may be meant for one of several workflows") {
    const Project project;
    project.write(".github/workflows/a.yml",
                  with_jobs("t: {runs-on: linux, strategy: {matrix: {lr: [3e-5, 1]}}, steps: [{run: 'true'}]}"));
    project.write(".github/workflows/b.yml", with_jobs(R"(
        list: {runs-on: linux, outputs: {all: '[1]'}, steps: [{run: 'true'}]}
        test: {runs-on: linux, needs: list, strategy: {matrix: {n: '${{ fromJSON(needs.list.outputs.all) }}'}}, steps: [{run: 'true'}]}
    )"));
    const Done done = project.ciorch({"run", "--matrix", "lr=3e-5"});
    CHECK_EXIT(done, 0);
    CHECK_THAT(done.output, has("t (3E-05)") && !has("/ t (1)]"));
    CHECK_EXIT(project.ciorch({"run", "--matrix", "lr=7"}), 2);
}

TEST_CASE("a run goes on when nobody reads its output") {
    const Project project;
    project.write("w.yml", with_steps("- run: seq 200000\n- run: exit 1"));
    CHECK(project.shell(R"("$CIORCH" run w.yml | head -c 1 > /dev/null || echo $?)") == "1");
}

TEST_CASE("a step to skip that is not there is a warning") {
    const auto [glob, is_idle] = GENERATE(table<std::string, bool>({
        {"Deploy", false},
        {"Depoly", true},
        {"Install 2", false},
        {"Uninstall*", true},
        {"Run true", false},
        {"actions/cache@*", false},
        {"actions/cache", true},
        {"Collect reports", true},
    }));
    const Done done = Project().run(with_steps(R"(
        - {name: Deploy, run: 'true'}
        - {name: 'Install ${{ 2 }}', run: 'true'}
        - run: 'true'
        - {uses: actions/cache@v4, if: false, with: {path: a, key: a}}
    )"),
                                    {"--skip-step", glob});
    CHECK_EXIT(done, 0);
    CHECK(done.errors.contains(fmt::format("--skip-step '{}' matches no step", glob)) == is_idle);
}

TEST_CASE("settings are checked without a start") {
    const std::string command = GENERATE(as<std::string>(), "serve", "agent");
    const Project project;
    project.write("good.yml", command == "serve" ? "listen: 127.0.0.1:0" : "labels: [a]");
    project.write("bad.yml", "lables: [a]");
    CHECK_EXIT(project.ciorch({command, "--check", "--config", "good.yml"}), 0);
    const Done bad = project.ciorch({command, "--check", "--config", "bad.yml"});
    CHECK_EXIT(bad, 2);
    CHECK_THAT(bad.errors, has("bad.yml: lables: unknown key"));
}

TEST_CASE("a value is read from a standard input that cannot be opened again") {
    const Project project;
    const std::string output = project.shell(fmt::format(
        R"(perl -MSocket -e 'socketpair(A, B, AF_UNIX, SOCK_STREAM, 0); print A q({{"a": 7}}); close A;
           open STDIN, "<&B"; exec @ARGV' {} eval --context /dev/stdin a)",
        shell_quoted(CIORCH_PROGRAM)));
    CHECK(output == "7");
}

TEST_CASE("administration waits for a server that has the state and no socket") {
    const std::string tokens = Project().shell(R"(
        "$CIORCH" token create --role viewer --name first > /dev/null
        exec 9>> "$CIORCH_HOME/server/daemon.lock" && flock 9
        sleep 0.5 &
        exec 9>&-
        "$CIORCH" token list
    )");
    CHECK_THAT(tokens, has("first"));
}

TEST_CASE("the flags that name a server go over its variables") {
    Project project;
    project.env()["CIORCH_SERVER"] = "of-the-variable";
    for (const char* words : {"runs", "show 1", "cancel 1", "export 1", "token list", "agents", "agents drain a"}) {
        INFO(words);
        Strings command = split(words, ' ');
        CHECK_THAT(project.ciorch(command).errors, has("'of-the-variable'"));
        append(command, {"--server", "of-the-flag"});
        CHECK_THAT(project.ciorch(command).errors, has("'of-the-flag'"));
    }
    CHECK_THAT(project.ciorch({"agents", "--server", "of-the-flag", "drain", "a"}).errors, has("'of-the-flag'"));

    // An empty one stands for this machine's state.
    for (const char* words : {"runs", "token list", "repo list"}) {
        INFO(words);
        Strings command = split(words, ' ');
        append(command, {"--server", ""});
        CHECK_EXIT(project.ciorch(command), 0);
    }

    project.env()["CIORCH_CA_FILE"] = "of-the-variable.pem";
    CHECK_THAT(project.ciorch({"agents", "--server", "https://127.0.0.1:1", "--ca-file", "of-the-flag.pem"}).errors,
               has("of-the-flag.pem"));
}
