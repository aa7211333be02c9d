#pragma once

#include <future>

#include "ciorch/coordinator/coordinator.hpp"
#include "ciorch/os/event_loop.hpp"

namespace ciorch::server {

/// How other threads reach the coordinator. Its loop never blocks, so a call returns soon.
class CoordinatorClient {
public:
    CoordinatorClient(os::EventLoop& loop, coordinator::Coordinator& coordinator)
        : loop_(loop), coordinator_(coordinator) {}

    /// Runs `work` in the loop, and gives its result or its exception.
    template <class Work>
    auto call(const Work& work) const {
        std::packaged_task<decltype(work(coordinator_))()> task([&] { return work(coordinator_); });
        loop_.call([&] { task(); });
        return task.get_future().get();
    }

    /// Waits until the store has been given all that has happened so far, whether or not it could take that.
    void save() const {
        const auto saved = std::make_shared<std::promise<void>>();
        loop_.call([&] { coordinator_.runs().save([saved](bool /*is_saved*/) { saved->set_value(); }); });
        saved->get_future().wait();
    }

private:
    os::EventLoop& loop_;
    coordinator::Coordinator& coordinator_;
};

}  // namespace ciorch::server
