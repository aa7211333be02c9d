#include "../event_sources.hpp"

#include <csignal>

#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/signal_set.hpp>

#include "ciorch/os/fd.hpp"

namespace ciorch::os {

namespace {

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

}  // namespace

EventLoop::Handle EventLoop::watch(int fd, Callback callback) {
    set_nonblocking(fd);
    return await_events(std::make_shared<BorrowedDescriptor>(context_->io, fd), std::move(callback), true);
}

EventLoop::Handle EventLoop::on_interrupt(Callback callback) {
    auto signals = std::make_shared<asio::signal_set>(context_->io, SIGINT, SIGTERM);
    struct sigaction hangup{};
    if (sigaction(SIGHUP, nullptr, &hangup) == 0 && hangup.sa_handler != SIG_IGN) signals->add(SIGHUP);
    return await_events(std::move(signals), std::move(callback), true);
}

}  // namespace ciorch::os
