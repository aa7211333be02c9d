#include "watch.hpp"

#include <algorithm>

#include "ciorch/os/event_loop.hpp"

namespace ciorch::runner {

void Watch::limit(Duration time) {
    deadline_ = os::monotonic_now() + time;
}

void Watch::stop(Stop reason) {
    if (stop_ <= Stop::cancelled) stop_ = std::max(stop_, reason);
}

Stop Watch::check() {
    const Stop above = parent_ == nullptr ? Stop::none : parent_->check();
    if (above > Stop::cancelled) stop(Stop::dismissed);
    if (above == Stop::cancelled && !std::exchange(has_seen_cancel_, true) && !is_wanted_()) stop(Stop::cancelled);
    if (deadline_ && os::monotonic_now() >= *deadline_) stop(Stop::timed_out);
    return stop_;
}

std::optional<Duration> Watch::deadline() const {
    const auto above = parent_ == nullptr ? std::nullopt : parent_->deadline();
    return above && (!deadline_ || *above < *deadline_) ? above : deadline_;
}

}  // namespace ciorch::runner
