#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "ciorch/base/units.hpp"

namespace ciorch::runner {

enum class Stop : std::uint8_t {
    none,
    /// The job is cancelled. Steps inside may go on if their own conditions hold.
    cancelled,
    /// By a `cancel` step.
    dismissed,
    timed_out,
};

/// Says when a running step has to stop. Tokens nest as the steps of composite actions do, under one for the job.
class StopToken {
public:
    StopToken() = default;
    /// `is_wanted` is asked once, if a cancel arrives while the step runs.
    StopToken(StopToken& parent, std::function<bool()> is_wanted)
        : parent_(&parent), is_wanted_(std::move(is_wanted)), has_seen_cancel_(parent.check() == Stop::cancelled) {}

    void limit(Duration time);
    void stop(Stop cause);

    Stop check();
    /// What check() last found.
    Stop reason() const { return stop_; }
    /// When check() may next change by itself.
    std::optional<Duration> deadline() const;

private:
    StopToken* parent_ = nullptr;
    std::function<bool()> is_wanted_;
    bool has_seen_cancel_ = false;
    std::optional<Duration> deadline_;
    Stop stop_ = Stop::none;
};

}  // namespace ciorch::runner
