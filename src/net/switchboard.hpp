#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "socket_pump.hpp"

namespace ciorch::net {

/// Pumps any number of WebSockets on a few threads, which it starts as they are needed. For any thread.
class Switchboard {
public:
    Switchboard();
    /// Closes the sockets, and waits until each listener has heard of that.
    ~Switchboard();

    void add(std::shared_ptr<SocketPump> socket, SocketListener listener);

private:
    class Operator;

    std::mutex mutex_;
    std::vector<std::unique_ptr<Operator>> operators_;
    std::size_t added_ = 0;
};

}  // namespace ciorch::net
