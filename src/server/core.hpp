#pragma once

#include <thread>

#include "ciorch/coordinator/coordinator.hpp"
#include "ciorch/server/daemon.hpp"

#include "catalog.hpp"
#include "counters.hpp"

namespace ciorch::server {

/// What the daemon's threads share.
struct Core {
    const Settings& settings;
    Catalog& catalog;
    store::Store& store;
    Counters& counters;
    const Tell& tell;
    os::EventLoop& loop;
    /// Only in the loop.
    coordinator::Coordinator& coordinator;
    coordinator::Observer& observer;

    const store::Home& home() const { return store.home(); }

    /// From another thread.
    template <class Work>
    auto in_loop(const Work& work) const {
        decltype(work()) result{};
        loop.call([&] { result = work(); });
        return result;
    }
};

inline std::string page_of_run(const Core& core, store::RunId run) {
    return fmt::format("{}/runs/{}", core.settings.public_url, run);
}

}  // namespace ciorch::server
