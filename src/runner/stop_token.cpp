#include "stop_token.hpp"

#include <algorithm>

#include "ciorch/os/event_loop.hpp"

namespace ciorch::runner {

void StopToken::limit(Duration time) {
    deadline_ = os::monotonic_now() + time;
}

void StopToken::stop(Stop cause) {
    if (stop_ <= Stop::cancelled) stop_ = std::max(stop_, cause);
}

Stop StopToken::check() {
    const Stop above = parent_ == nullptr ? Stop::none : parent_->check();
    if (above > Stop::cancelled) stop(Stop::dismissed);
    if (above == Stop::cancelled && !std::exchange(has_seen_cancel_, true) && !is_wanted_()) stop(Stop::cancelled);
    if (deadline_ && os::monotonic_now() >= *deadline_) stop(Stop::timed_out);
    return stop_;
}

std::optional<Duration> StopToken::deadline() const {
    const auto above = parent_ == nullptr ? std::nullopt : parent_->deadline();
    return above && (!deadline_ || *above < *deadline_) ? above : deadline_;
}

}  // namespace ciorch::runner
