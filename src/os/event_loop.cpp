#include "ciorch/os/event_loop.hpp"

#include <csignal>
#include <future>
#include <thread>

#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>

#include "ciorch/base/clock.hpp"
#include "ciorch/os/fd.hpp"

namespace ciorch::os {
namespace {

namespace asio = boost::asio;

struct BorrowedDescriptor {
    BorrowedDescriptor(asio::io_context& context, int fd) : descriptor(context, fd) {}
    BorrowedDescriptor(const BorrowedDescriptor&) = delete;
    BorrowedDescriptor& operator=(const BorrowedDescriptor&) = delete;
    ~BorrowedDescriptor() { descriptor.release(); }

    template <class Handler>
    void async_wait(Handler handler) {
        descriptor.async_wait(asio::posix::descriptor_base::wait_read, std::move(handler));
    }

    asio::posix::stream_descriptor descriptor;
};

template <class Source>
void arm(const std::shared_ptr<Source>& source, const std::shared_ptr<EventLoop::Callback>& callback, bool repeats) {
    source->async_wait([weak = std::weak_ptr(source), callback, repeats](boost::system::error_code error, auto...) {
        if (error || weak.expired()) return;
        (*callback)();
        if (const auto alive = weak.lock(); alive && repeats) arm(alive, callback, repeats);
    });
}

template <class Source>
EventLoop::Handle start(std::shared_ptr<Source> source, EventLoop::Callback callback, bool repeats) {
    arm(source, std::make_shared<EventLoop::Callback>(std::move(callback)), repeats);
    return source;
}

}  // namespace

Duration monotonic_now() {
    return system_clock().monotonic();
}

struct EventLoop::Context {
    asio::io_context io{1};
};

EventLoop::EventLoop() : context_(std::make_unique<Context>()) {}
EventLoop::~EventLoop() = default;

EventLoop::Handle EventLoop::watch(int fd, Callback callback) {
    set_nonblocking(fd);
    return start(std::make_shared<BorrowedDescriptor>(context_->io, fd), std::move(callback), true);
}

EventLoop::Handle EventLoop::after(Duration delay, Callback callback) {
    if (delay <= Duration::zero()) {  // with no system call
        auto handle = std::make_shared<Callback>(std::move(callback));
        post([weak = std::weak_ptr(handle)] {
            if (const auto alive = weak.lock()) (*alive)();
        });
        return handle;
    }
    return start(std::make_shared<asio::steady_timer>(context_->io, delay), std::move(callback), false);
}

EventLoop::Handle EventLoop::on_interrupt(Callback callback) {
    auto signals = std::make_shared<asio::signal_set>(context_->io, SIGINT, SIGTERM);
    struct sigaction hangup{};
    if (sigaction(SIGHUP, nullptr, &hangup) == 0 && hangup.sa_handler != SIG_IGN) signals->add(SIGHUP);
    return start(std::move(signals), std::move(callback), true);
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
