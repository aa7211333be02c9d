#include "timeline.hpp"

#include <map>

namespace ciorch::simulation::timeline {
namespace {

Duration present;
std::multimap<Duration, std::function<void()>> events;
bool traces = false;

}  // namespace

void reset(bool is_traced) {
    events.clear();
    present = {};
    traces = is_traced;
}

Duration now() {
    return present;
}

void after(Duration delay, std::function<void()> event) {
    events.emplace(present + std::max(delay, Duration()), std::move(event));
}

bool step() {
    if (events.empty()) return false;
    const auto next = events.extract(events.begin());
    present = next.key();
    next.mapped()();
    return true;
}

void trace(std::string_view text) {
    if (traces) fmt::print("{:8} {}\n", present.count(), text);
}

}  // namespace ciorch::simulation::timeline

namespace ciorch::simulation {

Timestamp VirtualClock::now() const {
    constexpr Timestamp beginning = 1'700'000'000'000;
    return beginning + timeline::now().count();
}

os::TimedExecutor::Handle VirtualLoop::after(Duration delay, Callback callback) {
    auto handle = std::make_shared<Callback>(std::move(callback));
    timeline::after(delay, [weak = std::weak_ptr(handle)] {
        if (const auto alive = weak.lock()) (*alive)();
    });
    return handle;
}

}  // namespace ciorch::simulation
