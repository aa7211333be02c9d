#include "ciorch/os/event_loop.hpp"

#include <future>
#include <thread>

#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>

#include "ciorch/base/clock.hpp"
#include "ciorch/os/fd.hpp"

#include "event_sources.hpp"

namespace ciorch::os {

Duration monotonic_now() {
    return system_clock().monotonic();
}

EventLoop::EventLoop() : context_(std::make_unique<Context>()) {}
EventLoop::~EventLoop() = default;

EventLoop::Handle EventLoop::after(Duration delay, Callback callback) {
    if (delay <= Duration::zero()) {  // with no system call
        auto handle = std::make_shared<Callback>(std::move(callback));
        post([weak = std::weak_ptr(handle)] {
            if (const auto alive = weak.lock()) (*alive)();
        });
        return handle;
    }
    return await_events(std::make_shared<asio::steady_timer>(context_->io, delay), std::move(callback), false);
}

void EventLoop::post(Callback work) {
    asio::post(context_->io, std::move(work));
}

void EventLoop::call(const Callback& callback) {
    std::packaged_task<void()> task(std::cref(callback));
    std::future<void> done = task.get_future();
    asio::post(context_->io, [task = std::move(task)]() mutable { task(); });
    done.get();
}

void EventLoop::run_during(const Callback& work) {
    bool is_done = false;
    const auto keep_running = asio::make_work_guard(context_->io);
    const std::jthread other([&] {
        work();
        post([&] { is_done = true; });
    });
    try {
        run_until([&] { return is_done; });
    } catch (const std::exception&) {
        std::terminate();  // the other thread may be waiting for the loop, and could never be joined
    }
}

void EventLoop::run_until(const std::function<bool()>& done) {
    context_->io.restart();
    while (!done()) {
        if (context_->io.run_one() == 0) throw Error("internal error: waiting with nothing to wait for");
    }
}

}  // namespace ciorch::os
