#pragma once

#include "reported_step.hpp"

namespace ciorch::runner {

/// Reads and saves what the job's `reports` name, as a step of its own. A failed test, a regression, and a report that
/// is missing or malformed each fail the job. Unset when there is nothing to collect.
std::optional<protocol::ReportSummary> collect_reports(const StepContext& context, StepReporter& reporter);

}  // namespace ciorch::runner
