#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <string>

#include "ciorch/coordinator/request.hpp"
#include "ciorch/os/event_loop.hpp"
#include "ciorch/schedule/machine.hpp"
#include "ciorch/store/store.hpp"
#include "ciorch/workflow/call_graph.hpp"

namespace ciorch::coordinator {

struct Launch {
    RunRequest request;
    std::shared_ptr<const workflow::CallGraph> workflows;
    StringMap secrets;
    StringMap passed_env;
    /// From `owner/repo@ref` to a commit, for the refs that are resolved already.
    StringMap pins;
    /// The run that this one repeats.
    std::optional<store::RunRecord> earlier;
    /// Whether cells that succeeded then, and need nothing that runs again, keep their results.
    bool only_failed = false;
    /// Whether `--matrix` may be meant for another run, and so is no failure when it matches nothing in this one.
    bool shares_selection = false;
};

using Cells = std::deque<store::CellRecord>;

class Observer {
public:
    virtual ~Observer() = default;

    /// It is new, has started or ended, or one of its steps has. The record lives until its run has finished.
    virtual void cell_changed(const store::RunRecord& run, const store::CellRecord& cell) = 0;
    virtual void cell_wrote(const store::RunRecord& run, const store::CellRecord& cell, std::string_view text) = 0;
    virtual void warn(const std::string& message) = 0;
    /// `misuse` is not empty when only the run could show that `--matrix` matches nothing.
    virtual void run_finished(const store::RunRecord& run, const Cells& cells, const std::string& misuse) = 0;
};

/// Carries out what the scheduler decides, and records what happens. It acts from the event loop.
class Coordinator {
public:
    Coordinator(store::Store& store, protocol::AgentLink& agent, schedule::Machine machine, os::EventLoop& loop,
                Observer& observer);
    ~Coordinator();

    /// Throws Error when the run cannot be recorded.
    store::RunId submit(Launch launch);
    /// With `at_once` there is no grace period, and no `always()` step or job runs.
    void cancel_all(bool at_once, const std::string& reason);
    bool is_idle() const;

private:
    class Driver;
    std::unique_ptr<Driver> driver_;
};

}  // namespace ciorch::coordinator
