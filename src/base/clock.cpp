#include "ciorch/base/clock.hpp"

namespace ciorch {
namespace {

class SystemClock final : public Clock {
public:
    Timestamp now() const override { return timestamp_now(); }

    Duration monotonic() const override {
        return std::chrono::duration_cast<Duration>(std::chrono::steady_clock::now().time_since_epoch());
    }
};

}  // namespace

const Clock& system_clock() {
    static const SystemClock clock;
    return clock;
}

}  // namespace ciorch
