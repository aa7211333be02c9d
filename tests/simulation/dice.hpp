#pragma once

#include <random>
#include <vector>

#include "ciorch/base/units.hpp"

namespace ciorch::simulation {

/// It uses no distribution of the standard library, so a seed means the same everywhere.
class Dice {
public:
    explicit Dice(std::uint64_t seed) : engine_(seed) {}

    std::size_t below(std::size_t count) { return engine_() % count; }
    bool one_in(std::size_t count) { return below(count) == 0; }
    Duration up_to(Duration most) { return Duration(below(most.count() + 1)); }

    template <class T>
    T any_of(const std::vector<T>& choices) {
        return choices[below(choices.size())];
    }

private:
    std::mt19937_64 engine_;
};

}  // namespace ciorch::simulation
