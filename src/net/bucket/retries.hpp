#pragma once

#include <thread>

#include "ciorch/net/signed_transfer.hpp"
#include "ciorch/os/event_loop.hpp"

namespace ciorch::net {

/// Repeats what throws BucketError: for `outage_time` after its first failure, and in any case twice if it fails
/// quickly, since S3 answers an occasional 500 or 503.
inline void keep_trying(Duration outage_time, const std::function<void(bool is_repeat)>& attempt) {
    constexpr int quick_tries = 3;
    const Duration start = os::monotonic_now();
    std::optional<Duration> deadline;
    Duration pause(50);
    for (int tries = 1;; ++tries) {
        try {
            attempt(tries > 1);
            return;
        } catch (const BucketError&) {
            const Duration now = os::monotonic_now();
            if (!deadline) deadline = now + outage_time;
            const bool is_quick = tries < quick_tries && now - start < std::chrono::seconds(5);
            if (!is_quick && now >= *deadline) throw;
        }
        std::this_thread::sleep_for(std::exchange(pause, std::min(2 * pause, Duration(2000))));
    }
}

}  // namespace ciorch::net
