// Virtual time.
#pragma once

#include <functional>
#include <string_view>

#include "ciorch/base/clock.hpp"
#include "ciorch/os/executor.hpp"

namespace ciorch::simulation::timeline {

void reset(bool is_traced);
Duration now();
/// What is due at the same time happens in the order of these calls.
void after(Duration delay, std::function<void()> event);
/// Jumps to the next event. False when there is none.
bool step();
/// Prints it with the time, in a traced simulation.
void trace(std::string_view text);

}  // namespace ciorch::simulation::timeline

namespace ciorch::simulation {

class VirtualClock final : public Clock {
public:
    Timestamp now() const override;
    Duration monotonic() const override { return timeline::now(); }
};

class VirtualLoop final : public os::TimedExecutor {
public:
    void post(Callback work) override { timeline::after({}, std::move(work)); }
    Handle after(Duration delay, Callback callback) override;
};

}  // namespace ciorch::simulation
