#pragma once

// What the portable part of EventLoop shares with each system's own.

#include <boost/asio/io_context.hpp>

#include "ciorch/os/event_loop.hpp"

namespace ciorch::os {

namespace asio = boost::asio;

struct EventLoop::Context {
    asio::io_context io{1};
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
EventLoop::Handle await_events(std::shared_ptr<Source> source, EventLoop::Callback callback, bool repeats) {
    arm(source, std::make_shared<EventLoop::Callback>(std::move(callback)), repeats);
    return source;
}

}  // namespace ciorch::os
