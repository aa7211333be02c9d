// The input is a cron line, a line with a time zone, and bytes that choose the time.
#include "ciorch/workflow/cron.hpp"

#include <functional>

#include "targets.hpp"

namespace ciorch::fuzz {

void try_cron(std::string_view input) {
    constexpr Timestamp minute = 60'000;
    constexpr Timestamp year = minute * 60 * 24 * 365;
    workflow::Schedule schedule;
    schedule.cron = take_line(input);
    schedule.timezone = take_line(input);
    const Timestamp after = (30 * year) + static_cast<Timestamp>(std::hash<std::string_view>()(input) % (50 * year));

    const auto due = workflow::next_due(schedule, after);
    require(due.has_value() == (workflow::check_cron(schedule.cron) && workflow::check_time_zone(schedule.timezone)),
            "lint takes the schedules that the server takes");
    if (!due || !*due) return;
    require(**due > after && **due % minute == 0, "it is due at a whole minute that is yet to come");
    for (const Timestamp meanwhile : {after + ((**due - after) / 2), **due - 1})
        require(workflow::next_due(schedule, meanwhile) == due, "asking again in the meantime gives the same time");
}

}  // namespace ciorch::fuzz
