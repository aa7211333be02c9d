#include "ciorch/workflow/triggers.hpp"

#include "ciorch/expr/json.hpp"
#include "ciorch/workflow/load.hpp"

#include "support/catch.hpp"

using namespace ciorch;

namespace {

bool triggers(const std::string& on, const std::string& event, std::string_view payload,
              const Strings& changed = {"x"}) {
    const auto loaded = workflow::load_workflow("w.yml", "on: " + on + "\njobs: {a: {runs-on: x, steps: [{run: x}]}}");
    REQUIRE(loaded.workflow);
    return !workflow::why_not_triggered(*loaded.workflow,
                                        {event, value_or_throw(expr::parse_json(payload)), [&] { return changed; }});
}

bool push_triggers(const std::string& filters, const std::string& ref, const Strings& changed = {"x"}) {
    return triggers("{push: " + filters + "}", "push", R"({"ref": ")" + ref + "\"}", changed);
}

}  // namespace

TEST_CASE("branch and tag filters") {
    CHECK(push_triggers("{branches: ['rel/**', '!rel/**-alpha']}", "refs/heads/rel/1"));
    CHECK_FALSE(push_triggers("{branches: ['rel/**', '!rel/**-alpha']}", "refs/heads/rel/1-alpha"));
    CHECK_FALSE(push_triggers("{branches-ignore: [main]}", "refs/heads/main"));
    CHECK_FALSE(push_triggers("{branches: ['**']}", "refs/tags/v1"));
    CHECK_FALSE(push_triggers("{tags: ['v*']}", "refs/heads/v1"));
    CHECK(push_triggers("{tags: ['v*'], paths: [src]}", "refs/tags/v1"));
}

TEST_CASE("path filters") {
    const std::string main = "refs/heads/main";
    CHECK(push_triggers("{paths: ['src/**', '!**.md']}", main, {"src/a.md", "src/a.c"}));
    CHECK_FALSE(push_triggers("{paths: ['src/**', '!**.md']}", main, {"src/a.md", "a.c"}));
    CHECK(push_triggers("{paths-ignore: ['docs/**']}", main, {"docs/a", "a.c"}));
    CHECK_FALSE(push_triggers("{paths-ignore: ['docs/**']}", main, {"docs/a"}));
    CHECK_FALSE(push_triggers("{paths: ['**']}", main, {}));
}

TEST_CASE("pull requests have default types and filter on their base") {
    CHECK(triggers("pull_request", "pull_request", R"({"action": "synchronize"})"));
    CHECK_FALSE(triggers("pull_request", "pull_request", R"({"action": "labeled"})"));
    CHECK(triggers("{pull_request: {types: [labeled]}}", "pull_request", R"({"action": "labeled"})"));
    CHECK_FALSE(triggers("{pull_request: {branches: [main]}}", "pull_request",
                         R"({"pull_request": {"base": {"ref": "dev"}}})"));
}

TEST_CASE("a pattern that is not valid is an error in every filter") {
    const std::string filter =
        GENERATE(as<std::string>(), "push: {branches", "push: {tags", "push: {paths-ignore", "workflow_run: {workflows",
                 "image_version: {names", "image_version: {versions");
    const auto loaded =
        workflow::load_workflow("w.yml", "on: {" + filter + ": [C++]}}\njobs: {a: {runs-on: x, steps: [{run: x}]}}");
    CHECK_THAT(loaded.render_diagnostics(), has("invalid pattern 'C++'"));
    CHECK(
        triggers(R"({workflow_run: {workflows: ['C\+\+']}})", "workflow_run", R"({"workflow_run": {"name": "C++"}})"));
}
