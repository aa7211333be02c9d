#include <set>

#include "ciorch/expr/json.hpp"
#include "ciorch/plan/matrix.hpp"

#include "support/project.hpp"
#include "support/property.hpp"

using namespace ciorch;
using namespace ciorch::test;

namespace {

using Settings = std::set<std::string>;

/// Each value alone too.
Settings pairs_among(const std::vector<plan::Combination>& combinations) {
    Settings pairs;
    for (const plan::Combination& each : combinations) {
        for (const auto& [axis, value] : each.leaves()) {
            for (const auto& [other_axis, other_value] : each.leaves())
                pairs.insert(fmt::format("{}={} {}={}", axis, value, other_axis, other_value));
        }
    }
    return pairs;
}

Strings texts_of(const std::vector<plan::Combination>& combinations) {
    Strings texts;
    for (const plan::Combination& each : combinations) texts.push_back(expr::to_json(each.values));
    return texts;
}

}  // namespace

TEST_CASE("a pairwise sample has every allowed pair and only allowed cells") {
    CHECK(rc::check([] {
        expr::Object matrix;
        const std::size_t axes = 2 + any_below(4);
        for (std::size_t axis = 0; axis < axes; ++axis) {
            expr::Array values;
            for (const std::size_t size = 2 + any_below(3); values.size() < size;) values.emplace_back(values.size());
            matrix.set(fmt::format("k{}", axis), std::move(values));
        }
        expr::Array excluded;
        for (std::size_t left = any_below(3); left > 0; --left)
            excluded.emplace_back(expr::Object{{"k0", any_below(2)}, {fmt::format("k{}", 1 + any_below(axes - 1)), 1}});
        if (!excluded.empty()) matrix.set("exclude", std::move(excluded));
        matrix.set("include", expr::Array{expr::Object{{"k0", "extra"}}});
        const auto banned_sum = static_cast<double>(1 + any_below(4));
        const auto where = [&](const expr::Value& values) {
            return values["k0"].to_number() + values["k1"].to_number() != banned_sum;
        };

        const auto all = plan::expand_matrix(matrix, {where}).combinations;
        const plan::ExpandedMatrix sample = plan::expand_matrix(matrix, {where, true});
        RC_ASSERT(sample.allowed == all.size());
        RC_ASSERT(pairs_among(sample.combinations) == pairs_among(all));
        const Strings allowed = texts_of(all);
        for (const std::string& text : texts_of(sample.combinations)) RC_ASSERT(contains(allowed, text));
        RC_ASSERT(sample.combinations.back().values["k0"].string() == "extra");
        RC_ASSERT(texts_of(sample.combinations) == texts_of(plan::expand_matrix(matrix, {where, true}).combinations));
    }));
}

TEST_CASE("eight axes of three values become at most 18 cells") {
    expr::Object matrix;
    for (int axis = 0; axis < 8; ++axis) matrix.set(fmt::format("k{}", axis), expr::Array{1, 2, 3});
    const plan::ExpandedMatrix sample = plan::expand_matrix(matrix, {.is_pairwise = true});
    CHECK(sample.allowed == 6561);
    CHECK(sample.combinations.size() <= 18);
    CHECK(pairs_among(sample.combinations).size() == (8 * 3) + (8 * 7 * 9));
}

TEST_CASE("plans and results say that a job is a sample") {
    const Project project;
    const std::string workflow = with_jobs(R"(
        test:
          runs-on: linux
          strategy:
            sample: ${{ github.event_name == 'schedule' && 'all' || 'pairwise' }}
            matrix: {a: [1, 2], b: [1, 2], c: [1, 2]}
          steps: [run: 'true']
    )");
    project.write("ci.yml", workflow);
    CHECK_THAT(project.ciorch({"plan", "ci.yml"}).output, has("a pairwise sample: 4 of 8 cells"));
    CHECK(project.ciorch({"plan", "ci.yml", "--json"}).json()["jobs"].items().at(0)["sample"]["total"].to_number() ==
          8);
    const Done sample = project.run(workflow);
    CHECK_THAT(sample.output, has("'test' is a pairwise sample: 4 of its 8 cells"));
    CHECK(expr::to_json(sample.report["samples"]) == R"([{"job":"test","cells":4,"total":8}])");
    const Done whole = project.run(workflow, {"--event", "schedule"});
    CHECK(whole.report["jobs"].items().size() == 8);
    CHECK(whole.report["samples"].items().empty());
}

TEST_CASE("a sample keeps the cells that a matching job needs") {
    const std::string values = GENERATE("[1, 2]", "'${{ fromJSON(needs.list.outputs.c) }}'");
    const Done done = Project().run(replace_all(with_jobs(R"(
        list: {runs-on: linux, outputs: {c: '[1, 2]'}, steps: [run: 'true']}
        build:
          runs-on: linux
          strategy: {sample: pairwise, matrix: {a: [1, 2], b: [1, 2], c: [1, 2]}}
          steps: [run: 'true']
        test:
          runs-on: linux
          needs: [list, {job: build, match: [a, b, c]}]
          strategy: {matrix: {a: [1], b: [1], c: VALUES}}
          steps: [run: 'true']
    )"),
                                                "VALUES", values));
    CHECK_EXIT(done, 0);
    CHECK_THAT(done.conclusions(), has("test/a=1,b=1,c=1:success test/a=1,b=1,c=2:success"));
}

TEST_CASE("where filters after exclude and include and may leave no cell") {
    const std::string workflow = with_jobs(R"(
        test:
          runs-on: linux
          strategy:
            matrix: {n: [1, 2, 3], exclude: [{n: 1}], include: [{n: 3, nightly: true}, {n: 4}]}
            where: github.event_name == 'schedule' || !matrix.nightly
          steps: [run: 'true']
        none:
          runs-on: linux
          strategy: {matrix: {n: [1]}, where: matrix.n > 1}
          steps: [run: 'true']
    )");
    const Done done = Project().run(workflow);
    CHECK(done.conclusions() == "none:skipped test/n=2:success test/n=4:success");
    CHECK_THAT(done.cell("none")["reason"].string(), has("'where' leaves no cell"));
    CHECK_THAT(Project().run(workflow, {"--event", "schedule"}).conclusions(), has("test/n=3:success"));
}

TEST_CASE("lint points from a matrix in a job's if to where and lists what GitHub would refuse") {
    const Project project;
    project.write("if.yml",
                  with_jobs("a: {runs-on: linux, if: matrix.n == 1, strategy: {matrix: {n: [1]}}, steps: [run: x]}"));
    CHECK_THAT(project.ciorch({"lint", "if.yml"}).all(), has("strategy.where"));
    project.write("own.yml", with_jobs(R"(
        a:
          runs-on: linux
          retry: 1
          strategy: {matrix: {n: [1]}, where: matrix.n, sample: all}
          reports: {junit: a.xml}
          steps: [{uses: actions/download-artifact@v4, with: {workflow: b.yml}}]
        b:
          runs-on: linux
          needs: [{job: a, match: [n]}]
          strategy: {matrix: {n: [1]}}
          steps: [run: 'echo ${{ toJSON(needs.a.cells) }}']
    )"));
    CHECK_EXIT(project.ciorch({"lint", "own.yml"}), 0);
    const Done done = project.ciorch({"lint", "--github", "own.yml"});
    CHECK_EXIT(done, 1);
    for (const char* key :
         {"retry", "strategy.where", "strategy.sample", "reports", "workflow", "needs.match", "needs.JOB.cells"})
        CHECK_THAT(done.all(), has(fmt::format("'{}' is ciorch's own", key)));
}
