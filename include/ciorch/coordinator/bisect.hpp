#pragma once

// The search for the commit that broke a cell. The member names of the described structs are the public JSON, and a
// server stores them too.

#include "ciorch/coordinator/results.hpp"
#include "ciorch/git/git.hpp"

namespace ciorch::coordinator {

/// One run of the cell, and of what it needs, on one commit.
struct Trial {
    /// 0 when the commit's workflow has started none.
    store::RunId run = 0;
    /// Unset when the run has no such cell.
    std::optional<store::CellRecord> cell;
    std::string commit;
    /// Why there is no run.
    std::string problem;

    /// `cells` are all those of the run, and `key` is that of the cell with all its shards.
    static Trial of(store::RunId run, std::vector<store::CellRecord> cells, const std::string& key, std::string commit);
};

/// Runs a cell on any commit. What it throws ends the call of Bisection::search().
class Trials {
public:
    virtual ~Trials() = default;

    /// Each call for a commit gives another run.
    virtual Trial run_on(const std::string& commit) = 0;
    virtual report::Results results(store::RunId run, const ResultsOptions& options) = 0;
};

struct BisectCommit {
    std::string sha;
    std::string subject;
    std::string author;

    /// Empty when the repository has no commit of that name. Throws Error.
    static std::optional<BisectCommit> find(const git::Git& git, const std::string& name);
    /// For people, on one line.
    std::string text() const;
};
BOOST_DESCRIBE_STRUCT(BisectCommit, (), (sha, subject, author))

/// The words are those of `git bisect`.
enum class Rating : std::uint8_t { good, bad, skip };
BOOST_DESCRIBE_ENUM(Rating, good, bad, skip)

struct BisectStep {
    BisectCommit commit;
    Rating rating = Rating::skip;
    /// For the user, such as "run 14: it has failed in another step".
    std::string evidence;
};
BOOST_DESCRIBE_STRUCT(BisectStep, (), (commit, rating, evidence))

struct Bisection {
    /// What a commit is judged by. With neither, it is the step in which the cell has failed.
    std::string test;
    std::string metric;
    BisectCommit good;
    BisectCommit bad;
    /// The commits between those two that have been judged, in that order.
    std::vector<BisectStep> steps;
    /// How many commits may still be the first bad one.
    std::size_t remaining = 0;
    /// Empty until the search has ended. Then it has the first bad commit, or, newest first, all that may be that one.
    std::vector<BisectCommit> suspects;

    /// Where `last_good` is not an ancestor of `known_bad`, the range starts at the commit that both descend from.
    /// Throws Error when that leaves no commit.
    void set_range(const git::Git& git, const BisectCommit& last_good, const BisectCommit& known_bad);
    /// Checks both ends, and goes on from `steps` until it has `suspects`. `cell` is the one of `run` that is to be
    /// explained. Throws Error.
    void search(const git::Git& git, Trials& trials, const store::RunRecord& run, const store::CellRecord& cell,
                const std::function<void(const BisectStep&)>& on_step);
};
BOOST_DESCRIBE_STRUCT(Bisection, (), (test, metric, good, bad, steps, remaining, suspects))

}  // namespace ciorch::coordinator
