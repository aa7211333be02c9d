#pragma once

#include "ciorch/os/event_loop.hpp"

namespace ciorch::cli {

/// Runs the loop for that long, or until an event has made `done` true.
inline void run_for(os::EventLoop& loop, Duration time, const std::function<bool()>& done = {}) {
    bool is_due = false;
    const auto timer = loop.after(time, [&] { is_due = true; });
    loop.run_until([&] { return is_due || (done && done()); });
}

/// The same for a `done` that may come true with no event, and so is asked at each interval too.
inline void poll_for(os::EventLoop& loop, Duration time, Duration interval, const std::function<bool()>& done) {
    const Duration deadline = os::monotonic_now() + time;
    while (!done() && os::monotonic_now() < deadline) run_for(loop, interval, done);
}

}  // namespace ciorch::cli
