#include "ciorch/expr/codec.hpp"

#include <cstdint>
#include <limits>

#include "ciorch/expr/json.hpp"

#include "support/catch.hpp"

using namespace ciorch;
using namespace ciorch::expr;

TEMPLATE_TEST_CASE("an integer in a record comes back whole or is refused", "", int, std::int64_t, std::uint64_t) {
    using Limits = std::numeric_limits<TestType>;
    const auto read = [](std::string_view json) { return decode<TestType>(value_or_throw(parse_json(json))); };
    for (const TestType number : {Limits::min(), TestType{7}, Limits::max()})
        CHECK(read(to_json(encode(number))) == number);
    for (const char* json : {"1e20", "-1e20", R"("seven")", "[]"}) CHECK_THROWS_WITH(read(json), has("not a number"));
    if (!Limits::is_signed) CHECK_THROWS_WITH(read("-1"), has("not a number from 0"));
}
