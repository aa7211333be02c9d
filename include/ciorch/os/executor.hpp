#pragma once

#include <functional>
#include <memory>

#include "ciorch/base/units.hpp"

namespace ciorch::os {

/// Something that runs work: an event loop, or a pool of threads.
class Executor {
public:
    using Callback = std::function<void()>;

    virtual ~Executor() = default;
    /// For any thread. Work begins in the order of these calls.
    virtual void post(Callback work) = 0;
};

/// One that runs all its work on one thread, and has timers.
class TimedExecutor : public Executor {
public:
    /// The callback is never called once its handle is gone. A callback may drop its own handle.
    using Handle = std::shared_ptr<void>;

    /// For its own thread.
    [[nodiscard]] virtual Handle after(Duration delay, Callback callback) = 0;
};

}  // namespace ciorch::os
