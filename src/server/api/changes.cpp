#include "changes.hpp"

namespace ciorch::server {

void Changes::note(store::RunId run) {
    constexpr std::size_t most_kept = 100'000;
    const std::scoped_lock lock(mutex_);
    runs_.push_back(run);
    if (runs_.size() > most_kept) runs_.pop_front();
    ++count_;
    changed_.notify_all();
}

std::uint64_t Changes::position() const {
    const std::scoped_lock lock(mutex_);
    return count_;
}

std::set<store::RunId> Changes::await(std::uint64_t& position, Duration patience) const {
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, patience, [&] { return count_ > position; });
    const auto fresh = std::min<std::uint64_t>(count_ - std::exchange(position, count_), runs_.size());
    return {runs_.end() - static_cast<std::ptrdiff_t>(fresh), runs_.end()};
}

}  // namespace ciorch::server
