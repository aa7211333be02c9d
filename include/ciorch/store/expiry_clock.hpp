#pragma once

#include <vector>

#include <boost/describe/class.hpp>

#include "ciorch/base/units.hpp"

namespace ciorch::store {

struct ClockJump {
    Timestamp from = 0;
    Timestamp to = 0;
};
BOOST_DESCRIBE_STRUCT(ClockJump, (), (from, to))

/// Measures the age of what may be removed. More than a day between two readings of the system's clock is a jump: the
/// clock is wrong, or ciorch was not running. Nothing tells which, so a jump adds to no age until it is a week old, and
/// never if the clock is set back before that. The member names are the stored format.
struct ExpiryClock {
    /// The latest reading; 0 for none.
    Timestamp now = 0;
    /// Those that do not count yet, oldest first.
    std::vector<ClockJump> jumps;

    void observe(Timestamp time);
    /// What is from this time or before has that age.
    Timestamp days_ago(double days) const;
    /// That age with the jumps in it, for code that asks the system's clock.
    double with_jumps(double days) const;
    /// `now`, had there been no jump.
    Timestamp without_jumps() const;
};
BOOST_DESCRIBE_STRUCT(ExpiryClock, (), (now, jumps))

}  // namespace ciorch::store
