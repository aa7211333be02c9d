#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

#include "ciorch/base/units.hpp"

namespace ciorch::os {

/// A thread that does some work at once, then when it is woken, and when the pause that the work returns has passed.
class Chore {
public:
    /// `work` must not throw.
    explicit Chore(std::function<Duration()> work);
    Chore(const Chore&) = delete;
    Chore& operator=(const Chore&) = delete;
    /// Waits for the work that is being done.
    ~Chore();

    /// From any thread. Work that is being done is done once more.
    void wake();

private:
    std::mutex mutex_;
    std::condition_variable changed_;
    bool is_woken_ = false;
    bool is_ending_ = false;
    std::thread thread_;
};

}  // namespace ciorch::os
