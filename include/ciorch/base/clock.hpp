#pragma once

#include "ciorch/base/units.hpp"

namespace ciorch {

/// Where the store, the coordinator and the server get the time, so that a test can supply its own. For any thread.
class Clock {
public:
    virtual ~Clock() = default;
    /// The time of day, which may jump either way.
    virtual Timestamp now() const = 0;
    /// From an arbitrary start. It never jumps.
    virtual Duration monotonic() const = 0;
};

const Clock& system_clock();

}  // namespace ciorch
