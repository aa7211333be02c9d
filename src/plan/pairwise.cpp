#include "pairwise.hpp"

#include <algorithm>
#include <random>

namespace ciorch::plan {
namespace {

using Numbers = std::vector<std::size_t>;

/// How often each pair of values occurs among some combinations.
class PairCounts {
public:
    explicit PairCounts(const Numbers& sizes) : sizes_(sizes), digits_(sizes.size()) {
        std::size_t pairs = 0;
        for (std::size_t a = 0; a < sizes.size(); ++a) {
            for (std::size_t b = 0; b < a; ++b) pairs += sizes[a] * sizes[b];
        }
        counts_.resize(pairs);
    }

    void add(std::size_t number, int times) {
        for_each_pair(number, [times](int& count) { count += times; });
    }

    /// How many of its pairs occur that often.
    std::size_t pairs_with(std::size_t number, int times) {
        std::size_t pairs = 0;
        for_each_pair(number, [&](int count) { pairs += count == times ? 1 : 0; });
        return pairs;
    }

private:
    template <class Visitor>
    void for_each_pair(std::size_t number, Visitor visit) {
        for (std::size_t axis = sizes_.size(); axis-- > 0; number /= sizes_[axis])
            digits_[axis] = number % sizes_[axis];
        std::size_t start = 0;
        for (std::size_t a = 0; a < sizes_.size(); ++a) {
            for (std::size_t b = 0; b < a; start += sizes_[a] * sizes_[b++])
                visit(counts_[start + (digits_[a] * sizes_[b]) + digits_[b]]);
        }
    }

    const Numbers& sizes_;
    Numbers digits_;
    std::vector<int> counts_;
};

/// Always takes a candidate that adds the most pairs. What one adds can only fall, so each waits under the last count.
Numbers cover_greedily(const Numbers& sizes, Numbers candidates) {
    PairCounts counts(sizes);
    std::vector<Numbers> by_gain(sizes.size() * (sizes.size() - 1) / 2);
    by_gain.push_back(std::move(candidates));
    Numbers chosen;
    for (; by_gain.size() > 1; by_gain.pop_back()) {
        for (const std::size_t number : by_gain.back()) {
            if (const std::size_t gain = counts.pairs_with(number, 0); gain == by_gain.size() - 1) {
                counts.add(number, 1);
                chosen.push_back(number);
            } else if (gain > 0) {
                by_gain[gain].push_back(number);
            }
        }
    }
    Numbers needed;
    for (const std::size_t number : chosen) {
        if (counts.pairs_with(number, 1) > 0) {
            needed.push_back(number);
        } else {
            counts.add(number, -1);
        }
    }
    return needed;
}

}  // namespace

std::set<std::size_t> cover_pairs(const Numbers& sizes, const Numbers& allowed) {
    Numbers varying = sizes;
    std::erase(varying, 1);
    if (varying.size() <= 2 || allowed.empty()) return {allowed.begin(), allowed.end()};

    // Other orders break ties in other ways. A large matrix gets fewer of them.
    const std::size_t tries = std::min<std::size_t>(100'000 / allowed.size(), 16);
    Numbers best = cover_greedily(varying, allowed);
    Numbers order = allowed;
    for (std::size_t seed = 1; seed <= tries; ++seed) {
        std::mt19937_64 random(seed);
        // Not std::shuffle, which differs among libraries.
        for (std::size_t i = order.size(); i > 1; --i) std::swap(order[i - 1], order[random() % i]);
        if (Numbers other = cover_greedily(varying, order); other.size() < best.size()) best = std::move(other);
    }
    return {best.begin(), best.end()};
}

}  // namespace ciorch::plan
