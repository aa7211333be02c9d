#include "timeline.hpp"

#include <map>

#include "ciorch/os/event_loop.hpp"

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

namespace ciorch {

Timestamp timestamp_now() {
    constexpr Timestamp beginning = 1'700'000'000'000;
    return beginning + simulation::timeline::now().count();
}

Duration os::monotonic_now() {
    return simulation::timeline::now();
}

struct os::EventLoop::Context {};

os::EventLoop::EventLoop() = default;
os::EventLoop::~EventLoop() = default;

// NOLINTNEXTLINE(readability-convert-member-functions-to-static)
os::EventLoop::Handle os::EventLoop::after(Duration delay, Callback callback) {
    auto handle = std::make_shared<Callback>(std::move(callback));
    simulation::timeline::after(delay, [weak = std::weak_ptr(handle)] {
        if (const auto alive = weak.lock()) (*alive)();
    });
    return handle;
}

}  // namespace ciorch
