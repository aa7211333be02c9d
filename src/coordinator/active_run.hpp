#pragma once

#include <map>
#include <set>

#include "ciorch/coordinator/coordinator.hpp"
#include "ciorch/plan/call.hpp"
#include "ciorch/store/logs.hpp"

namespace ciorch::coordinator {

/// The records of a run in progress. Changes reach the store in batches. Once the run is recorded, a store that cannot
/// be written is a warning and does not stop it.
class ActiveRun {
public:
    /// Throws Error.
    ActiveRun(Launch launch, store::Store& store, os::EventLoop& loop, Observer& observer);

    const Launch& launch() const { return launch_; }
    store::RunId id() const { return record_.id; }
    /// Those of the request, with the run's id, number and attempt.
    const expr::Object& contexts() const { return contexts_; }
    /// `github.event` as JSON.
    const std::string& event() const { return event_; }
    plan::MatrixFilter& filter() { return filter_; }
    std::size_t cell_count() const { return cells_.size(); }

    /// From the start of the cell's first step to the end of its last, by the worker's clock.
    Duration time_in_steps(std::size_t serial) const;

    /// Returns its serial.
    std::size_t add_cell(const plan::Nesting& nesting, const std::string& job_id, const plan::Cell& cell);
    /// Gives the cell its result of the earlier attempt, if that is to be kept.
    const store::CellRecord* carry_over(std::size_t serial);
    /// The conda environments that the cell had in the earlier attempt.
    const StringMap& earlier_environments(std::size_t serial) const { return cells_[serial].environments; }
    void start_cell(std::size_t serial, std::string platform);
    /// Any event but the result.
    void record(std::size_t serial, const protocol::JobEvent& event);
    void finish_cell(std::size_t serial, protocol::JobResult result);
    void finish(Conclusion conclusion, const std::string& reason);

    void warn_once(const std::string& message);

private:
    void name_run();
    void changed(std::size_t serial);
    void write_log(std::size_t serial, std::string_view text);
    void flush();

    Launch launch_;
    store::Store& store_;
    os::EventLoop& loop_;
    Observer& observer_;
    store::RunRecord record_;
    os::Fd claim_;
    Path folder_;
    expr::Object contexts_;
    std::string event_;
    plan::MatrixFilter filter_;
    Cells cells_;
    /// The cells that succeeded in the earlier attempt, by key.
    std::map<std::string, store::CellRecord> keepable_;
    /// CellRecord::environments of the earlier attempt, by key.
    std::map<std::string, StringMap> environments_;
    std::map<std::size_t, store::LogWriter> logs_;
    std::set<std::size_t> unsaved_;
    os::EventLoop::Handle flush_timer_;
    std::set<std::string> warnings_;
};

}  // namespace ciorch::coordinator
