#pragma once

#include <map>
#include <mutex>
#include <set>

#include "ciorch/net/http.hpp"
#include "ciorch/store/home.hpp"

namespace ciorch::server {

/// Tells the streams of events which runs the store has more of. For any thread.
class RunFeed {
public:
    /// Gives the runs that have changed since it was made or last called, and has `wake` called when another does.
    using Subscription = std::function<std::set<store::RunId>(const net::Wake& wake)>;
    static constexpr store::RunId all_runs = 0;

    /// It ends with the last copy of the result.
    Subscription subscribe(store::RunId run);
    void note(store::RunId run);
    /// For when somebody may have lost the right to read.
    void wake_all();

private:
    struct Subscriber {
        std::set<store::RunId> changed;
        net::Wake wake;
    };

    std::mutex mutex_;
    std::multimap<store::RunId, Subscriber> subscribers_;
};

}  // namespace ciorch::server
