#pragma once

#include <functional>
#include <memory>

#include "ciorch/base/units.hpp"

namespace ciorch::os {

/// Time on a clock that never jumps.
Duration monotonic_now();

/// Runs callbacks on one thread. An exception from a callback leaves run().
class EventLoop {
public:
    using Callback = std::function<void()>;
    /// The callback is never called once its handle is gone. A callback may drop its own handle.
    using Handle = std::shared_ptr<void>;

    EventLoop();
    ~EventLoop();

    /// Calls back whenever `fd` can be read. It makes `fd` non-blocking, and `fd` must outlive the handle.
    [[nodiscard]] Handle watch(int fd, Callback callback);
    [[nodiscard]] Handle after(Duration delay, Callback callback);
    /// Ctrl-C, SIGTERM, and SIGHUP unless that is ignored.
    [[nodiscard]] Handle on_interrupt(Callback callback);

    /// From another thread: has the loop run `callback`, and waits for that. An exception goes to the caller.
    void call(const Callback& callback);

    void run_until(const std::function<bool()>& done);

private:
    struct Context;
    std::unique_ptr<Context> context_;
};

}  // namespace ciorch::os
