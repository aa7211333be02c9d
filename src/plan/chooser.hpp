#pragma once

#include <map>
#include <unordered_set>

#include "ciorch/plan/planner.hpp"

namespace ciorch::plan {

/// Which cells of one job are to run, by its strategy, the command line, and what the jobs that `match` it will need.
class Planner::Chooser {
public:
    struct Choice {
        /// Evaluated.
        expr::Value strategy;
        ExpandedMatrix matrix;
        std::vector<bool> chosen;
        /// The keys of `--matrix` that applied to this job or to those that need it.
        std::set<std::string> filter_keys;
    };

    /// `root` is the job that is being planned.
    Chooser(const Planner& planner, std::size_t root) : planner_(planner), root_(root) {}

    /// Throws Error.
    Choice choose(std::size_t job, const workflow::Job& variant, const expr::Scope& scope, MatrixFilter& filter);

private:
    /// The counterparts that one job asks for, as project() gives them.
    struct CounterpartRequest {
        Strings axes;
        std::unordered_set<std::string> keys;
    };

    struct DependentRequests {
        std::vector<CounterpartRequest> matched;
        /// Whether a job needs all cells, or does not know yet which.
        bool wants_all = false;
        /// The axes of the matching jobs whose cells are not known yet, each with the keys that a sample has so far.
        std::vector<CounterpartRequest> open;
        std::set<std::string> filter_keys;
    };

    DependentRequests requests_for(std::size_t job);
    const std::optional<Choice>& look_ahead(std::size_t job);
    /// For MatrixReduction::is_required.
    static std::function<bool(const expr::Value&)> required_by(const DependentRequests& requests);
    static void add_counterparts(const CounterpartRequest& request, const std::vector<bool>& filtered, Choice& choice);
    void narrow(std::size_t job, const DependentRequests& requests, Choice& choice) const;

    const Planner& planner_;
    std::size_t root_;
    std::map<std::size_t, std::optional<Choice>> ahead_;
};

/// Whether an expression may read `needs.ID`.
bool mentions_need(const expr::Mentions& mentions, std::string_view id);

template <class... Sources>
expr::Mentions mentions_of(const Sources&... sources) {
    expr::Mentions mentions;
    (sources.collect(mentions), ...);
    return mentions;
}

}  // namespace ciorch::plan
