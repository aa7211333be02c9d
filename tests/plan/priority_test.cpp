#include "ciorch/plan/planner.hpp"
#include "ciorch/plan/portability.hpp"

#include "support/catch.hpp"

using namespace ciorch;

namespace {

workflow::LoadedWorkflow with_priority(std::string_view priority, std::string_view values = "0") {
    return workflow::load_workflow("w.yml", fmt::format(R"(on: push
jobs:
  job:
    runs-on: linux
    strategy: {{matrix: {{level: [{}]}}}}
    priority: {}
    steps: [{{run: x}}]
)",
                                                        values, priority));
}

/// Each cell's priority, or why it fails.
Strings priorities(const workflow::LoadedWorkflow& loaded) {
    INFO(loaded.render_diagnostics());
    REQUIRE(loaded.workflow);
    plan::MatrixFilter filter;
    Strings found;
    for (const plan::Cell& cell : plan::Planner(loaded.workflow, {}, {}, filter).plan(0).cells) {
        if (cell.verdict) CHECK(cell.verdict->conclusion == Conclusion::failure);
        found.push_back(cell.verdict ? cell.verdict->reason : std::to_string(cell.priority));
    }
    return found;
}

}  // namespace

TEST_CASE("a priority is a whole number or an expression for each cell") {
    CHECK(priorities(with_priority("-3")) == Strings{"-3"});
    CHECK(priorities(with_priority("${{ matrix.level }}", "10, '-2', ''")) == Strings{"10", "-2", "0"});
}

TEST_CASE("a bad priority fails only its cell") {
    const std::string bad = GENERATE("high", "1.5", "true", "1e30", "[1]");
    const Strings found = priorities(with_priority("${{ matrix.level }}", bad + ", 7"));
    CHECK_THAT(found.at(0), has("'priority' must be"));
    CHECK(found.at(1) == "7");
}

TEST_CASE("a priority is not for GitHub") {
    workflow::LoadedWorkflow loaded = with_priority("0");
    plan::check_for_github(loaded);
    CHECK_THAT(loaded.render_diagnostics(), has("'priority' is ciorch's own"));
}

TEST_CASE("a call of a workflow has no priority") {
    const auto loaded =
        workflow::load_workflow("w.yml", "on: push\njobs: {a: {uses: o/r/.github/workflows/w.yml@v1, priority: 1}}");
    CHECK_THAT(loaded.render_diagnostics(), has("'priority' is not allowed"));
}
