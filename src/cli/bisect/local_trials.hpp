#pragma once

#include "ciorch/coordinator/bisect.hpp"
#include "ciorch/git/working_tree.hpp"

#include "../history/history_source.hpp"

namespace ciorch::cli {

/// Runs a cell on this machine, in a clone of its own, so that the user's files stay as they are. All of it throws
/// Error.
class LocalTrials : public coordinator::Trials {
public:
    /// `history` must outlive it.
    LocalTrials(const BisectOptions& options, HistorySource& history, const store::RunRecord& run,
                const store::CellRecord& cell);

    /// In the user's clone.
    git::Git source() const { return source_.git(); }
    coordinator::Trial run_on(const std::string& commit) override;
    report::Results results(store::RunId run, const coordinator::ResultsOptions& options) override {
        return history_.results(run, options);
    }

private:
    HistorySource& history_;
    std::string cell_;
    git::WorkingTree source_;
    os::TemporaryFolder scratch_;
    git::Git git_;
    std::string branch_;
    Strings command_;
};

}  // namespace ciorch::cli
