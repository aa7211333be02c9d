#include "bucket_upkeep.hpp"

namespace ciorch::server {

Duration BucketUpkeep::work() {
    try {
        bucket_.probe();
        bucket_.move_logs(settings_.log_idle_time);
        if (clock_.monotonic() >= next_removal_) {
            if (const std::size_t count = bucket_.remove_unused_objects(settings_.object_retention); count > 0)
                log::info("retention has removed {} from the bucket", count_of(count, "object"));
            next_removal_ = clock_.monotonic() + std::min<Duration>(settings_.object_retention, std::chrono::hours(1));
        }
        problem_.set({});
    } catch (const std::exception& error) {
        problem_.set(error.what());
        return std::chrono::seconds(1);  // uploads wait until a call has worked
    }
    return std::clamp<Duration>(std::min(settings_.log_idle_time, settings_.object_retention), std::chrono::seconds(1),
                                std::chrono::seconds(5));
}

}  // namespace ciorch::server
