#include <cstdint>
#include <limits>

#include "ciorch/base/json_codec.hpp"

#include "support/catch.hpp"

using namespace ciorch;

TEMPLATE_TEST_CASE("an integer in a record comes back whole or is refused", "", int, std::int64_t, std::uint64_t) {
    using Limits = std::numeric_limits<TestType>;
    const auto read = json::read<TestType>;
    for (const TestType number : {Limits::min(), TestType{7}, Limits::max()})
        CHECK(read(json::write(number)) == number);
    for (const char* json : {"1e20", "-1e20", R"("seven")", "[]"}) CHECK_THROWS_WITH(read(json), has("not a number"));
    if (!Limits::is_signed) CHECK_THROWS_WITH(read("-1"), has("not a number from 0"));
}

TEST_CASE("JSON keeps the order of its members, and reads back as it was written") {
    const std::string text = R"({"z":[1,-2,0.5,{},[]],"a":{"b":null,"B":true},"m":"\u0001é"})";
    CHECK(json::dump(json::parse(text).value()) == text);
    CHECK(json::text(json::parse(R"({"a":1,"a":2})").value(), "a") == "2");
    CHECK(json::member(Json::array(), "a").is_null());
    CHECK_THAT(json::parse(std::string(300, '[')).error(), has("levels deep"));
    CHECK(json::write(std::vector{3.0, 0.25, std::numeric_limits<double>::infinity()}) == R"([3,0.25,"Infinity"])");
    CHECK(json::read<double>(R"("-Infinity")") == -std::numeric_limits<double>::infinity());
}
