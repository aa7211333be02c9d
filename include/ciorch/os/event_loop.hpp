#pragma once

#include <functional>
#include <memory>

#include "ciorch/os/executor.hpp"

namespace ciorch::os {

/// Time on a clock that never jumps.
Duration monotonic_now();

/// Runs callbacks on one thread. An exception from a callback leaves run().
class EventLoop final : public TimedExecutor {
public:
    EventLoop();
    ~EventLoop() override;

    /// Calls back whenever `fd` can be read. It makes `fd` non-blocking, and `fd` must outlive the handle.
    [[nodiscard]] Handle watch(int fd, Callback callback);
    [[nodiscard]] Handle after(Duration delay, Callback callback) override;
    /// Ctrl-C, SIGTERM, and SIGHUP unless that is ignored.
    [[nodiscard]] Handle on_interrupt(Callback callback);

    void post(Callback work) override;
    /// From another thread: has the loop run `callback`, and waits for that. An exception goes to the caller.
    void call(const Callback& callback);

    void run_until(const std::function<bool()>& done);
    /// Runs the loop until `work`, which may wait for the loop, has ended on another thread.
    void run_during(const Callback& work);

private:
    struct Context;
    std::unique_ptr<Context> context_;
};

}  // namespace ciorch::os
