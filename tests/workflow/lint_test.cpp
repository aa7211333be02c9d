#include "ciorch/workflow/load.hpp"

#include "support/project.hpp"
#include "support/property.hpp"

using namespace ciorch;
using namespace ciorch::test;

namespace {

std::string problems(std::string_view text, const std::string& name = "w.yml") {
    return workflow::load_workflow(name, dedent(text)).render_diagnostics();
}

}  // namespace

TEST_CASE("all problems are reported in one pass with their lines") {
    const std::string found = problems(R"(
        on: psuh
        jobs:
          test:
            runs-on: ubuntu-latest
            needs: biuld
            steps:
              - run: echo ${{ matirx.os }}
                shel: bash
          build: {runs-on: x, steps: [{run: make}]}
    )");
    CHECK_THAT(found, has("w.yml:1:5: error") && has("did you mean 'push'") && has("did you mean 'build'"));
    CHECK_THAT(found, has("w.yml:7:19: error") && has("did you mean 'matrix'") && has("did you mean 'shell'"));
    CHECK_THAT(found, has(" 5 |     needs: biuld\n"));
}

TEST_CASE("mistakes in a job's environment are named") {
    const auto [keys, message] = GENERATE(table<std::string, std::string>({
        {"resources: {gpus: 1.5}", "resources.gpus"},
        {"resources: {memory: 32}", "like 32G"},
        {"resources: {gpu: 1}", "did you mean 'gpus'"},
        {"priority: 1.5", "'priority' must be a whole number"},
        {"priority: 1e12", "'priority' must be from"},
        {"priority: high", "a number"},
        {"priority: '${{ steps.a.outputs.b }}'", "steps"},
        {"conda: {channels: [a]}", "'packages' or 'file'"},
        {"container: {env: {A: b}}", "'image' or 'build'"},
        {"container: {image: a, build: {}}", "'build'"},
    }));
    CHECK_THAT(problems(with_jobs("job: {runs-on: x, steps: [{run: x}], " + keys + "}")), has("error") && has(message));
}

TEST_CASE("a cycle of needs is named") {
    CHECK_THAT(problems(with_jobs(R"(
        a: {runs-on: x, needs: c, steps: [{run: x}]}
        b: {runs-on: x, needs: a, steps: [{run: x}]}
        c: {runs-on: x, needs: b, steps: [{run: x}]}
    )")),
               has("a -> c -> b -> a"));
}

TEST_CASE("likely mistakes are warnings") {
    const std::string found = problems(with_jobs(R"(
        test:
          runs-on: x
          strategy: {matrix: {python: [3.9, 3.10]}}
          steps:
            - run: echo ${{ matrix.pyhton }} "${{ github.event.pull_request.title }}"
    )"));
    CHECK_THAT(found,
               has("3.10 is read as the number 3.1") && has("did you mean 'python'") && has("pull_request.title"));
    CHECK_THAT(found, !has("error"));
}

TEST_CASE("files that are no workflows are recognised") {
    CHECK_THAT(problems("pipeline {\n  agent any\n  stages {\n  }\n}\n", "Jenkinsfile"), has("Jenkins"));
    CHECK_THAT(problems("My nightly build\n" + with_steps("- run: x")), has("w.yml:1:1: error") && has("title"));
    CHECK_THAT(problems(""), has("empty"));
}

TEST_CASE("YAML that yaml-cpp would misread is refused") {
    const std::string text =
        GENERATE(as<std::string>(), ",", "[a],", with_steps("- run: 'open"), with_steps("- run: x\n  if: !a && b"),
                 with_steps("- run: x\n  run: y"), with_steps("- run: \xFF"), with_steps("- run: x") + "dangling",
                 with_steps("- run: x") + "---\non: push",
                 "on: [push,,pull_request]\njobs: {a: {runs-on: x, steps: [{run: x}]}}");
    INFO(text);
    CHECK_THAT(problems(text), has("error"));
}

TEST_CASE("YAML that yaml-cpp would refuse is read") {
    const std::string text =
        GENERATE(as<std::string>(), with_steps("- run: x") + "\t\n", with_steps("- run: x") + "\t# note\n",
                 with_steps("- {run: curl http://x/y?z=1}"), replace_all(with_steps("- run: x"), "\n", "\r"),
                 with_steps("- &same {run: x}\n- *same"));
    CHECK(problems(text).empty());
}

TEST_CASE("a block scalar in a list keeps its text behind an anchor or a tag") {
    const auto loaded = workflow::load_workflow("w.yml", with_jobs(R"(
        a:
          steps: [{run: x}]
          runs-on:
            - &text |
              one

                two
            - !!str >-2
              three
            - *text
    )"));
    REQUIRE(loaded.workflow);
    Strings labels;
    for (const expr::Value& label : loaded.workflow->jobs.at(0).runs_on.source.items())
        labels.push_back(label.string());
    CHECK(labels == Strings{"one\n\n  two\n", "three", "one\n\n  two\n"});
}

TEST_CASE("input past a limit is refused by name") {
    std::string bomb = "on: push\nenv:\n  a0: &a0 [x, x, x, x, x, x, x, x, x, x]\n";
    for (int i = 1; i < 12; ++i)
        bomb += fmt::format("  a{0}: &a{0} [{1}]\n", i, join(Strings(10, fmt::format("*a{}", i - 1)), ", "));
    CHECK_THAT(problems(bomb), has("limit"));
    CHECK_THAT(problems("on: " + std::string(10'000, '[') + std::string(10'000, ']')), has("100"));
    CHECK_THAT(problems(std::string(workflow::largest_file + 1, '#')), has("limit"));

    std::string axes;
    for (int i = 0; i < 8; ++i) axes += fmt::format("k{}: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9], ", i);
    CHECK_THAT(problems(with_jobs("a: {runs-on: x, steps: [{run: x}], strategy: {matrix: {" + axes + "}}}")),
               has("limit"));
}

TEST_CASE("the values of ciorch's own keys are checked") {
    const auto [keys, message] = GENERATE(table<std::string, std::string>({
        {"retry: 11", "retry"},
        {"strategy: {matrix: {n: [1]}, sample: some}", "pairwise"},
        {"needs: [{job: b, match: [m]}], strategy: {matrix: {n: [1]}}", "'match' names 'm'"},
        {"reports: {junti: a.xml}", "junit"},
        {"reports: {tables: [{name: t, path: p, metrics: {m: {better: more}}}]}", "higher"},
        {"reports: {tables: [{name: t, path: p, metrics: {m: {better: lower, tolerance: lots}}}]}", "tolerance"},
    }));
    CHECK_THAT(problems(with_jobs("b: {runs-on: x, steps: [run: x]}\na: {runs-on: x, steps: [run: x], " + keys + "}")),
               has(message));
}

TEST_CASE("a damaged workflow either loads or gets an error") {
    const std::string whole = with_jobs(
        "a:\n  runs-on: [x]\n  if: ${{ 1 }}\n  strategy: {matrix: {k: &k [1], include: [{k: *k}]}}\n  steps:\n    - "
        "run: |\n        x\n");
    CHECK(rc::check([&] {
        std::string text = whole;
        for (int i = 0; i < 3; ++i)
            text.replace(any_below(text.size()), any_below(3), (*text_over(":-[]{},&*!|'\"$ \n\t?")).substr(0, 2));
        const auto loaded = workflow::load_workflow("w.yml", text);
        RC_ASSERT(static_cast<bool>(loaded.workflow) != loaded.diagnostics.has_errors());
    }));
}
