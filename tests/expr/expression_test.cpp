#include "ciorch/expr/expression.hpp"

#include "ciorch/expr/json.hpp"

#include "support/property.hpp"

using namespace ciorch;
using namespace ciorch::expr;

namespace {

std::string evaluated(std::string_view text) {
    const Value contexts = value_or_throw(parse_json(R"({"m": {"Os": "linux", "list": [{"n": 1}, {"n": 2}]}})"));
    return to_json(value_or_throw(Expression::parse(text)).evaluate({contexts.members()}));
}

Value any_value(int depth) {
    const std::size_t size = depth == 0 ? 0 : any_below(4);
    Array items;
    Object members;
    for (std::size_t i = 0; i < size; ++i) {
        items.push_back(any_value(depth - 1));
        members.set(*text_over("ab\"\\"), items.back());
    }
    return Array{{}, true, *rc::gen::arbitrary<int>() / 8.0, *text_over("a\"\\\n\x01"), items, members}[any_below(6)];
}

}  // namespace

TEST_CASE("expressions compare and convert as on GitHub") {
    CHECK(evaluated("m.os == 'LINUX'") == "true");
    CHECK(evaluated("'3.10' == 3.1") == "true");
    CHECK(evaluated("null == 0 && '' == false") == "true");
    CHECK(evaluated("m.missing.deeper") == "null");
    CHECK(evaluated("0 || 'fallback'") == R"("fallback")");
    CHECK(evaluated("m.list.*.n") == "[1,2]");
    CHECK(evaluated("format('{0} {{{1}}}', 0.00001, 3.10)") == R"("1E-05 {3.1}")");
    CHECK(evaluated("case(false, fromJSON('{'), true, 'second', 'default')") == R"("second")");
    CHECK_THROWS_WITH(evaluated("fromJSON('{')"), has("JSON"));
    CHECK_THROWS_WITH(evaluated("contians('a', 'b')"), has("did you mean 'contains'"));
}

TEST_CASE("JSON survives a round trip") {
    CHECK(rc::check([] {
        const std::string text = to_json(any_value(3));
        RC_ASSERT(to_json(value_or_throw(parse_json(text))) == text);
    }));
}

TEST_CASE("any text either parses or gets a message") {
    CHECK(rc::check([] {
        const auto parsed = Expression::parse(*text_over("m.*[]()'!=<&|, 1e-"));
        if (!parsed) RC_ASSERT(!parsed.error().empty());
    }));
    CHECK_FALSE(Expression::parse(std::string(10'000, '(') + "1" + std::string(10'000, ')')).has_value());
}
