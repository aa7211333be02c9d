#include "run_feed.hpp"

namespace ciorch::server {

RunFeed::Subscription RunFeed::subscribe(store::RunId run) {
    const std::scoped_lock lock(mutex_);
    const auto place = subscribers_.emplace(run, Subscriber());
    const std::shared_ptr<Subscriber> subscriber(&place->second, [this, place](Subscriber*) {
        const std::scoped_lock ending(mutex_);
        subscribers_.erase(place);
    });
    return [this, subscriber](const net::Wake& wake) {
        const std::scoped_lock taking(mutex_);
        subscriber->wake = wake;
        return std::exchange(subscriber->changed, {});
    };
}

void RunFeed::note(store::RunId run) {
    const std::scoped_lock lock(mutex_);
    for (const store::RunId key : {run, all_runs}) {
        for (auto [each, end] = subscribers_.equal_range(key); each != end; ++each) {
            auto& [changed, wake] = each->second;
            if (changed.empty() && wake) wake();
            changed.insert(run);
        }
    }
}

void RunFeed::wake_all() {
    const std::scoped_lock lock(mutex_);
    for (const auto& [run, subscriber] : subscribers_) {
        if (subscriber.wake) subscriber.wake();
    }
}

}  // namespace ciorch::server
