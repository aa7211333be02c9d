#include "ciorch/workflow/action.hpp"

#include "support/project.hpp"

using namespace ciorch;

TEST_CASE("an action file is read as leniently as on GitHub") {
    const auto action = value_or_throw(workflow::load_action("action.yml", test::dedent(R"(
        surprise: {nested: [1]}
        description: costs ${{ a lot
        inputs:
          bare:
          typed: {type: boolean, default: true, required: 'yes'}
        outputs:
        runs: {using: Node20, main: main.js, post: post.js, post-if: success(), env: {A: b}}
    )")));
    CHECK(action.kind == workflow::Action::Kind::javascript);
    CHECK(action.node_version == 20);
    CHECK(action.inputs.size() == 2);
    CHECK(action.post_condition.source == "success()");
    CHECK(action.pre_condition.source == "always()");
}

TEST_CASE("an action file that cannot run names its fault") {
    const auto fault = [](const std::string& runs) {
        return workflow::load_action("action.yml", "runs: " + runs).error();
    };
    CHECK_THAT(fault("{using: composite, steps: [{run: x}]}"), has("action.yml:1:") && has("needs 'shell'"));
    CHECK_THAT(fault("{using: composite, steps: [{uses: a/b@c, timeout-minutes: 1}]}"),
               has("not allowed in a composite"));
    CHECK_THAT(fault("{using: composite, steps: [{shell: sh, run: '${{ secrets.X }}'}]}"), has("'secrets' context"));
    CHECK_THAT(fault("{using: composite, steps: [], pre: a.sh}"), has("'pre' is not allowed"));
    CHECK_THAT(fault("{using: composite, steps: [], post: a.sh}"), has("'post' is not allowed"));
    CHECK_THAT(fault("{using: node20}"), has("needs 'main'"));
    CHECK_THAT(fault("{using: python}"), has("'python'"));
}
