#include "ciorch/plan/demand.hpp"

#include "support/catch.hpp"

using namespace ciorch;

TEST_CASE("a label asks for memory as 'resources' does") {
    CHECK(plan::demand_of(Strings{"mem=32G"}, {}).resources.memory == std::uint64_t{32} << 30U);
    CHECK_THROWS_WITH(plan::demand_of(Strings{"mem=32"}, {}), has("mem=32") && has("like 32G"));
}
