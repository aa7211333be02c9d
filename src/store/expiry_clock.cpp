#include "ciorch/store/expiry_clock.hpp"

#include <algorithm>
#include <ranges>

namespace ciorch::store {
namespace {

constexpr Timestamp day_length = Duration(std::chrono::days(1)).count();
constexpr Timestamp time_to_confirm = 7 * day_length;

}  // namespace

void ExpiryClock::observe(Timestamp time) {
    if (now != 0) jumps.push_back({now, time});
    now = time;
    for (ClockJump& jump : jumps) jump.to = std::min(jump.to, now);
    std::erase_if(jumps, [&](const ClockJump& jump) {
        return jump.to - jump.from <= day_length || now - jump.to >= time_to_confirm;
    });
}

Timestamp ExpiryClock::days_ago(double days) const {
    // Nothing is from before 1970, and any more would overflow.
    Timestamp time = now - static_cast<Timestamp>(std::min(days * day_length, static_cast<double>(now)));
    for (const ClockJump& jump : std::views::reverse(jumps)) {
        if (time < jump.to) time -= jump.to - jump.from;
    }
    return time;
}

double ExpiryClock::with_jumps(double days) const {
    return std::max(days, static_cast<double>(now - days_ago(days)) / day_length);
}

Timestamp ExpiryClock::without_jumps() const {
    Timestamp time = now;
    for (const ClockJump& jump : jumps) time -= jump.to - jump.from;
    return time;
}

}  // namespace ciorch::store
