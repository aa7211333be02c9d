#include "ciorch/store/expiry_clock.hpp"

#include "support/catch.hpp"

using namespace ciorch;

namespace {

constexpr Timestamp day_number(double days) {
    return static_cast<Timestamp>(days * 24 * 3600 * 1000);
}

store::ExpiryClock clock_after(const std::vector<double>& days) {
    store::ExpiryClock clock;
    for (const double each : days) clock.observe(day_number(each));
    return clock;
}

}  // namespace

TEST_CASE("a jump of the clock adds to no age until it is a week old") {
    const auto [readings, ninety_days_ago] = GENERATE(table<std::vector<double>, double>({
        {{1000}, 910},
        {{1000, 1001, 1002}, 912},
        {{1000, 1400}, 910},
        {{1000, 1400, 1401}, 911},
        {{1000, 1400, 1000.5}, 910.5},
        {{1000, 1400, 1200}, 910},
        {{1000, 1400, 1406, 1407}, 1311},
        {{1000, 1030, 1060}, 940},
        {{1000, 500, 1000}, 410},
    }));
    CHECK(clock_after(readings).days_ago(90) == day_number(ninety_days_ago));
}

TEST_CASE("what came after a jump ages as usual") {
    const store::ExpiryClock clock = clock_after({1000, 1400, 1401});
    CHECK(clock.days_ago(0) == day_number(1401));
    CHECK(clock.days_ago(0.5) == day_number(1400.5));
    CHECK(clock.with_jumps(7) == 407);
    CHECK(clock.without_jumps() == day_number(1001));
    CHECK(clock.days_ago(1e300) <= 0);
}
