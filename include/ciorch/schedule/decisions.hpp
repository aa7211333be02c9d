#pragma once

#include <compare>
#include <cstddef>
#include <string>
#include <variant>

#include "ciorch/base/conclusion.hpp"
#include "ciorch/base/text.hpp"

namespace ciorch::schedule {

using RunId = std::size_t;
using MachineId = std::size_t;

struct JobRef {
    RunId run = 0;
    std::size_t job = 0;

    auto operator<=>(const JobRef&) const = default;
};

struct CellRef {
    JobRef job;
    std::size_t cell = 0;

    auto operator<=>(const CellRef&) const = default;
};

/// All that the job needs has ended, but for RunOptions::overlaps. Answer with Scheduler::expand().
struct JobReady {
    JobRef job;
};

/// Answer with Scheduler::finish_cell() when it has ended. A cell with no demand gets no machine.
struct StartCell {
    CellRef cell;
    MachineId machine = 0;
    Strings gpu_ids;
};

/// For a cell that was started. Without `at_once`, its `always()` steps may still run.
struct StopCell {
    CellRef cell;
    bool at_once = false;
    std::string reason;
    /// Set when it has waited too long for its machine, to how long that is.
    std::optional<Duration> waited;
};

/// The cell has ended without starting.
struct CellDropped {
    CellRef cell;
    Conclusion conclusion = Conclusion::failure;
    std::string reason;
};

struct JobFinished {
    JobRef job;
    Conclusion conclusion = Conclusion::failure;
};

/// Answer with Scheduler::cancel_run(), sparing nothing when `at_once`.
struct StopRun {
    RunId run = 0;
    bool at_once = false;
    std::string reason;
};

/// The scheduler has forgotten the run.
struct RunFinished {
    RunId run = 0;
    Conclusion conclusion = Conclusion::failure;
};

using Decision = std::variant<JobReady, StartCell, StopCell, CellDropped, JobFinished, StopRun, RunFinished>;

}  // namespace ciorch::schedule
