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
        /// The keys of `--matrix` that have had a say.
        std::set<std::string> filter_keys;
    };

    Chooser(const Planner& planner, std::size_t job) : planner_(planner), root_(job) {}

    /// Throws Error.
    Choice choose(const workflow::Job& variant, const expr::Scope& scope, MatrixFilter& filter) {
        return choose(root_, variant, scope, filter);
    }

private:
    /// The counterparts that one job asks for, as project() gives them.
    struct Pull {
        Strings axes;
        std::unordered_set<std::string> keys;
    };

    struct Pulls {
        std::vector<Pull> matched;
        /// Whether a job needs all cells, or cannot tell yet which.
        bool wants_all = false;
        /// The axes of those that match and cannot tell yet, each with the keys that a sample has so far.
        std::vector<Pull> open;
        std::set<std::string> filter_keys;
    };

    Choice choose(std::size_t job, const workflow::Job& variant, const expr::Scope& scope, MatrixFilter& filter);
    Pulls pulls_on(std::size_t job);
    const std::optional<Choice>& look_ahead(std::size_t job);
    /// For Thinning::is_required.
    static std::function<bool(const expr::Value&)> required_by(const Pulls& pulls);
    static void add_counterparts(const Pull& pull, const std::vector<bool>& filtered, Choice& choice);
    void narrow(std::size_t job, const Pulls& pulls, Choice& choice) const;

    const Planner& planner_;
    std::size_t root_;
    std::map<std::size_t, std::optional<Choice>> ahead_;
};

/// Whether an expression may read `needs.ID`.
bool mentions_need(const expr::Mentions& mentions, std::string_view id);

/// Those of `strategy`, with its `where`.
expr::Mentions strategy_mentions(const workflow::Job& job);

}  // namespace ciorch::plan
