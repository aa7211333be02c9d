#include "ciorch/plan/matrix.hpp"

#include <set>

#include "ciorch/expr/json.hpp"

#include "support/property.hpp"

using namespace ciorch;

namespace {

/// Single quotes stand for double ones, on both sides.
std::string expanded(std::string_view matrix) {
    Strings cells;
    for (const auto& each :
         plan::expand_matrix(value_or_throw(expr::parse_json(replace_all(matrix, "'", "\"")))).combinations) {
        cells.push_back(replace_all(expr::to_json(each.values), "\"", ""));
    }
    return join(cells, " ");
}

}  // namespace

TEST_CASE("the first axis varies slowest and exclude goes before include") {
    CHECK(expanded("{'a': [1, 2], 'b': ['x', 'y']}") == "{a:1,b:x} {a:1,b:y} {a:2,b:x} {a:2,b:y}");
    CHECK(expanded("{'a': [1, 2], 'exclude': [{'a': '1'}], 'include': [{'a': 1, 'c': 3}]}") == "{a:2} {a:1,c:3}");
}

TEST_CASE("include extends the cells that it matches and appends the rest") {
    CHECK(expanded("{'a': [1, 2], 'include': [{'c': 0}, {'a': 2, 'c': 5}, {'a': 3}, {'a': 3, 'd': 1}]}") ==
          "{a:1,c:0} {a:2,c:5} {a:3} {a:3,d:1}");
}

TEST_CASE("object values are compared leaf by leaf") {
    CHECK(expanded("{'n': [{'v': 1, 'w': 1}, {'v': 2, 'w': 1}], 'exclude': [{'n': {'v': 1}}]}") == "{n:{v:2,w:1}}");
}

TEST_CASE("a matrix that GitHub refuses is refused") {
    CHECK_THROWS_WITH(expanded("{'a': []}"), has("'a'"));
    CHECK_THROWS_WITH(expanded("{'a': [1], 'exclude': [{'b': 1}]}"), has("'b'"));
}

TEST_CASE("a matrix has one cell for each combination that is not excluded") {
    CHECK(rc::check([] {
        expr::Object matrix;
        std::size_t product = 1;
        std::size_t last = 1;
        for (std::size_t axis = 0, axes = 1 + any_below(4); axis < axes; ++axis) {
            expr::Array values;
            for (last = 2 + any_below(5); values.size() < last;) values.emplace_back(values.size());
            product *= last;
            matrix.set(fmt::format("k{}", axis), std::move(values));
        }
        matrix.set("exclude", expr::Array{expr::Object{{matrix.keys().back(), 0}}});
        std::set<std::string> distinct;
        for (const auto& each : plan::expand_matrix(matrix).combinations)
            RC_ASSERT(distinct.insert(expr::to_json(each.values)).second);
        RC_ASSERT(distinct.size() == product - (product / last));
    }));
}
