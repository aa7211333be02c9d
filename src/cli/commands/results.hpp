// The commands on a run's reports.
#pragma once

#include "../commands.hpp"

namespace ciorch::cli {

struct ExportOptions {
    std::string run;
    /// In place of its baselines.
    std::string against;
    /// Empty for that of `file`, or else for the terminal's.
    std::string format;
    std::string file;
    std::string table;
    /// The cell whose HTML report is wanted, in place of the results.
    std::string page;
    bool all = false;
    ServerOptions server;
};
int export_results(const ExportOptions& options);
/// Fails when a metric is worse or a failure is new.
int compare(const ExportOptions& options);

int accept_baseline(const ControlOptions& options);

}  // namespace ciorch::cli
