#include "support/project.hpp"

using namespace ciorch;
using namespace ciorch::test;

TEST_CASE("rows that a filter leaves out of a pull request are not missing") {
    const Project project;
    project.write("ci.yml", R"(
        on: [push, pull_request]
        jobs:
          bench:
            runs-on: linux
            strategy: {matrix: {n: [1, 2]}}
            reports: {tables: [{name: t, path: t.csv, keys: [k], metrics: {s: {better: lower}}}]}
            steps: [run: 'printf "k,s\nx,1\n" > t.csv']
    )");
    project.commit();
    CHECK_EXIT(project.ciorch({"run", "ci.yml"}), 0);
    CHECK_EXIT(project.ciorch({"run", "ci.yml", "--event=pull_request", "--matrix=n=1"}), 0);
    const Done results = project.ciorch({"export", "2", "--format", "json"});
    CHECK(results.json()["tables"].items().at(0)["baseline"].to_number() == 1);
    CHECK_THAT(results.output, !has("missing"));
}

TEST_CASE("a failure behind another call of the same workflow is a new one") {
    const Project project;
    project.write(".github/workflows/called.yml",
                  "{on: workflow_call, jobs: {work: {runs-on: linux, steps: [run: 'false']}}}");
    project.run(with_jobs("cpu: {uses: ./.github/workflows/called.yml}"));
    project.run(with_jobs("cpu: &call {uses: ./.github/workflows/called.yml}\ngpu: *call"));
    const Done compared = project.ciorch({"compare", "1", "2"});
    CHECK_EXIT(compared, 1);
    CHECK_THAT(compared.output, has("gpu/work: failure here"));
}
