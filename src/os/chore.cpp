#include "ciorch/os/chore.hpp"

namespace ciorch::os {

Chore::Chore(std::function<Duration()> work)
    : thread_([this, work = std::move(work)] {
          while (true) {
              const Duration pause = work();
              std::unique_lock lock(mutex_);
              changed_.wait_for(lock, pause, [this] { return is_woken_ || is_ending_; });
              if (is_ending_) return;
              is_woken_ = false;
          }
      }) {}

Chore::~Chore() {
    {
        const std::scoped_lock lock(mutex_);
        is_ending_ = true;
    }
    changed_.notify_one();
    thread_.join();
}

void Chore::wake() {
    const std::scoped_lock lock(mutex_);
    is_woken_ = true;
    changed_.notify_one();
}

}  // namespace ciorch::os
