#pragma once

#include "ciorch/coordinator/bisect.hpp"

namespace ciorch::coordinator {

struct Judgement {
    Rating rating = Rating::skip;
    /// As in BisectStep.
    std::string evidence;
};

/// What makes a commit good or bad. All of it throws Error.
class Criterion {
public:
    virtual ~Criterion() = default;

    /// Throws unless the two commits are as they are said to be, today.
    virtual void check_ends(const std::string& good, const std::string& bad) = 0;
    virtual Judgement judge(const std::string& commit) = 0;
};

/// By a test, by a metric, or else by the step in which the cell has failed. The references must outlive it.
std::unique_ptr<Criterion> make_criterion(const Bisection& bisection, Trials& trials, const store::RunRecord& run,
                                          const store::CellRecord& cell);

}  // namespace ciorch::coordinator
