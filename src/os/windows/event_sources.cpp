#include "../event_sources.hpp"

#include <csignal>

#include <boost/asio/signal_set.hpp>
#include <boost/asio/windows/object_handle.hpp>

#include "win32.hpp"

namespace ciorch::os {
namespace {

class WatchedPipe {
public:
    WatchedPipe(asio::io_context& context, int fd)
        : pipe_(handle_of(fd)), event_(context, handle_of(make_event().release())) {}

    template <class Handler>
    void async_wait(Handler handler) {
        watch_.emplace(pipe_, event_.native_handle());
        event_.async_wait(std::move(handler));
    }

private:
    HANDLE pipe_;
    asio::windows::object_handle event_;
    std::optional<PipeWatch> watch_;
};

}  // namespace

EventLoop::Handle EventLoop::watch(int fd, Callback callback) {
    set_nonblocking(fd);
    return await_events(std::make_shared<WatchedPipe>(context_->io, fd), std::move(callback), true);
}

EventLoop::Handle EventLoop::on_interrupt(Callback callback) {
    return await_events(std::make_shared<asio::signal_set>(context_->io, SIGINT, SIGTERM, SIGBREAK),
                        std::move(callback), true);
}

}  // namespace ciorch::os
