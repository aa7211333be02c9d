#pragma once

#include <algorithm>
#include <list>
#include <memory>

#include "ciorch/store/log_index.hpp"
#include "ciorch/store/run_store.hpp"

namespace ciorch::server {

/// Keeps the indexes of the logs that were last looked at. For any thread.
class LogIndexes {
public:
    std::shared_ptr<store::LogIndex> of(const store::RunStore& store, store::RunId run, std::size_t serial) {
        constexpr std::size_t most_kept = 64;
        const std::scoped_lock lock(mutex_);
        const auto found =
            std::ranges::find_if(kept_, [&](const Kept& each) { return each.run == run && each.serial == serial; });
        if (found == kept_.end()) {
            kept_.push_front({run, serial, std::make_shared<store::LogIndex>(store.log(run, serial))});
        } else {
            kept_.splice(kept_.begin(), kept_, found);
        }
        if (kept_.size() > most_kept) kept_.pop_back();
        return kept_.front().index;
    }

private:
    struct Kept {
        store::RunId run;
        std::size_t serial;
        std::shared_ptr<store::LogIndex> index;
    };

    std::mutex mutex_;
    std::list<Kept> kept_;
};

}  // namespace ciorch::server
