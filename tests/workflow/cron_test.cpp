#include "ciorch/workflow/cron.hpp"

#include <ctime>

#include "ciorch/workflow/load.hpp"

#include "support/project.hpp"
#include "support/property.hpp"

using namespace ciorch;
using namespace ciorch::test;

namespace {

constexpr Timestamp one_minute = 60'000;

Timestamp utc_time(const std::string& text) {
    std::tm time{};
    REQUIRE(strptime(text.c_str(), "%Y-%m-%dT%H:%M", &time) != nullptr);
    return timegm(&time) * 1000;
}

/// In UTC, joined by spaces.
std::string due_times(const workflow::Schedule& schedule, const std::string& after, int count) {
    Strings times;
    for (Timestamp time = utc_time(after); count-- > 0;) {
        time = value_or_throw(workflow::next_due(schedule, time)).value();
        times.push_back(format_timestamp(time).substr(0, 16));
    }
    return join(times, " ");
}

std::string lint_schedule(const std::string& schedule) {
    const std::string text = "on: {schedule: [" + schedule + "]}\njobs: {a: {runs-on: x, steps: [{run: x}]}}\n";
    return workflow::load_workflow("w.yml", text).render_diagnostics();
}

}  // namespace

TEST_CASE("a cron line is due at the times that its fields name") {
    const auto [line, expected] = GENERATE(table<std::string, std::string>({
        {"* * * * *", "2026-01-01T00:01 2026-01-01T00:02 2026-01-01T00:03"},
        {"0 0 * * *", "2026-01-02T00:00 2026-01-03T00:00 2026-01-04T00:00"},
        {" 2,10  4 * * *\n", "2026-01-01T04:02 2026-01-01T04:10 2026-01-02T04:02"},
        {"20/25 * * * *", "2026-01-01T00:20 2026-01-01T00:45 2026-01-01T01:20"},
        {"0 9-17/8 * * *", "2026-01-01T09:00 2026-01-01T17:00 2026-01-02T09:00"},
        {"0 0 */15 * *", "2026-01-16T00:00 2026-01-31T00:00 2026-02-01T00:00"},
        {"0 0 1 mar,DEC *", "2026-03-01T00:00 2026-12-01T00:00 2027-03-01T00:00"},
        {"0 0 * * MON-tue", "2026-01-05T00:00 2026-01-06T00:00 2026-01-12T00:00"},
        {"0 0 * * SAT-SUN", "2026-01-03T00:00 2026-01-04T00:00 2026-01-10T00:00"},
        {"0 0 6 * 0", "2026-01-04T00:00 2026-01-06T00:00 2026-01-11T00:00"},
        {"0 0 31 * *", "2026-01-31T00:00 2026-03-31T00:00 2026-05-31T00:00"},
        {"5/18446744073709551615 0 * * *", "2026-01-01T00:05 2026-01-02T00:05 2026-01-03T00:05"},
    }));
    CHECK(due_times({line}, "2026-01-01T00:00", 3) == expected);
}

TEST_CASE("a rare day is found, and one that never comes is not") {
    CHECK(due_times({"0 0 29 2 *"}, "2096-02-29T00:00", 1) == "2104-02-29T00:00");
    CHECK_FALSE(workflow::next_due({"0 0 30 2 *"}, 0).value().has_value());
}

TEST_CASE("a schedule follows its time zone through daylight saving") {
    if (!has_back_end(workflow::has_time_zones(), "tzdata")) return;
    const std::string zone = "America/New_York";
    CHECK(due_times({"30 2 * * *", zone}, "2026-03-07T00:00", 3) ==
          "2026-03-07T07:30 2026-03-08T07:00 2026-03-09T06:30");
    CHECK(due_times({"0,30 2,3 * * *", zone}, "2026-03-08T00:00", 3) ==
          "2026-03-08T07:00 2026-03-08T07:30 2026-03-09T06:00");
    CHECK(due_times({"30 1 * * *", zone}, "2026-11-01T00:00", 2) == "2026-11-01T05:30 2026-11-02T06:30");
    CHECK(due_times({"30 1 * * *", zone}, "2026-11-01T06:10", 1) == "2026-11-02T06:30");
    CHECK(due_times({"0 12 1 7 *", zone}, "2050-01-01T00:00", 1) == "2050-07-01T16:00");
    CHECK(due_times({"0 0 * * MON", "Asia/Kathmandu"}, "2026-01-01T00:00", 1) == "2026-01-04T18:15");
}

TEST_CASE("lint and next_due refuse the same cron lines") {
    const auto [line, message] = GENERATE(table<std::string, std::string>({
        {"@daily", "5 fields, not 1"},
        {"60 * * * *", "'60' is not a valid minute (0-59)"},
        {"*/0 * * * *", "'*/0' is not a valid minute"},
        {"1,,2 * * * *", "'' is not a valid minute"},
        {"0 1-2-3 * * *", "'1-2-3' is not a valid hour"},
        {"0 0 0 * *", "day of the month (1-31)"},
        {"0 0 * MON *", "'MON' is not a valid month"},
        {"0 0 * * 7", "day of the week (0-6)"},
    }));
    CHECK_THAT(lint_schedule("{cron: '" + line + "'}"), has("error") && has(message));
    CHECK_THROWS_WITH(value_or_throw(workflow::next_due({line}, 0)), has(message));
}

TEST_CASE("a time zone is an IANA name and never a path") {
    if (!has_back_end(workflow::has_time_zones(), "tzdata")) return;
    CHECK(lint_schedule("{cron: '0 0 * * *', timezone: Etc/GMT+5}").empty());
    const std::string zone =
        GENERATE("Europe/Atlantis", "Europe", "localtime", "Europe/../UTC", "/usr/share/zoneinfo/UTC");
    CHECK_THAT(lint_schedule("{cron: '0 0 * * *', timezone: " + zone + "}"), has("error: unknown time zone '" + zone));
    CHECK_FALSE(workflow::next_due({"0 0 * * *", zone}, 0).has_value());
}

TEST_CASE("the next due time is the first minute that the C library's calendar matches") {
    CHECK(rc::check([] {
        const auto number = [](std::size_t end) { return static_cast<int>(any_below(end)); };
        const int step = number(59) + 1;
        const int hour = number(24);
        const int date = number(31) + 1;
        const int weekday = number(7);
        const auto matches = [&](Timestamp time) {
            const std::time_t seconds = time / 1000;
            std::tm utc{};
            gmtime_r(&seconds, &utc);
            return utc.tm_min % step == 0 && utc.tm_hour == hour && (utc.tm_mday == date || utc.tm_wday == weekday);
        };
        const auto after = static_cast<Timestamp>(any_below(4'000'000'000'000));
        Timestamp expected = ((after / one_minute) + 1) * one_minute;
        while (!matches(expected)) expected += one_minute;
        const std::string line = fmt::format("*/{} {} {} * {}", step, hour, date, weekday);
        RC_ASSERT(workflow::next_due({line}, after).value().value() == expected);
    }));
}
