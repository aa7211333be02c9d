#pragma once

#include <map>
#include <set>

#include "ciorch/coordinator/coordinator.hpp"
#include "ciorch/plan/call.hpp"
#include "ciorch/store/logs.hpp"

#include "forecast.hpp"

namespace ciorch::coordinator {

/// The records of a run in progress. Changes reach the store in batches. Once the run is recorded, a store that cannot
/// be written is a warning and does not stop it.
class ActiveRun {
public:
    /// Throws Error.
    ActiveRun(Launch launch, store::Store& store, os::EventLoop& loop, Observer& observer);

    const Launch& launch() const { return launch_; }
    const store::RunRecord& record() const { return record_; }
    store::RunId id() const { return record_.id; }
    bool is_served() const { return record_.provenance.is_served(); }
    /// Whether only an agent with sandboxes may run its jobs.
    bool needs_isolation() const {
        return launch_.request.is_confined ||
               (is_served() && launch_.request.machine.environments.isolation == "sandbox");
    }
    /// Those of the request, with the run's id, number and attempt.
    const expr::Object& contexts() const { return contexts_; }
    /// `github.event` as JSON.
    const std::string& event() const { return event_; }
    plan::MatrixFilter& filter() { return filter_; }
    const Forecast& forecast() const { return forecast_; }
    const Cells& cells() const { return cells_; }
    /// Those that have been planned, which in an adopted run may be fewer than cells().
    std::size_t cell_count() const { return cells_.size() - unclaimed_.size(); }
    /// Whether an adopted run has cells that are not yet planned again, and whose keys start so.
    bool has_unclaimed(const std::string& key_prefix) const;
    /// Of an adopted run.
    const store::CellRecord* find_unclaimed(const std::string& key) const;

    /// Those that its cells wait for or have been given.
    std::vector<Approval> deployment_approvals() const;
    /// Brings the launch's secrets and environments up to date. Throws Error.
    void refresh_values();

    /// From the start of the cell's first step to the end of its last, by the worker's clock.
    Duration time_in_steps(std::size_t serial) const;

    /// Returns its serial. An adopted run may have it already, in any state.
    std::size_t add_cell(const plan::Nesting& nesting, const std::string& job_id, const plan::Cell& cell);
    /// Takes in what is known of a gated cell once it is opened.
    void open_cell(std::size_t serial, const plan::Nesting& nesting, const plan::Cell& cell);
    /// Gives the cell its result of the earlier attempt, if that is to be kept.
    const store::CellRecord* carry_over(std::size_t serial);
    void ask_for_approval(std::size_t serial) { unapproved_.insert(serial); }
    void approve_cell(std::size_t serial, const std::string& approver);
    void start_cell(std::size_t serial, const schedule::Machine& machine, std::string agent, store::Lease lease);
    /// It stays queued, in a pool's engine.
    void lease_cell(std::size_t serial, store::Lease lease);
    /// Any event but the result.
    void record(std::size_t serial, const protocol::JobEvent& event);
    void record_platform(std::size_t serial, const protocol::Platform& platform);
    /// Takes a started cell back to the queue. With a `loss`, which says why, that is a new attempt.
    void withdraw_cell(std::size_t serial, const std::string& loss);
    /// Keeps the failed attempt, and takes the cell back to the queue.
    void retry_cell(std::size_t serial, protocol::JobResult result);
    void finish_cell(std::size_t serial, protocol::JobResult result);
    void leave_out_cell(std::size_t serial, const std::string& reason);

    void approve(const std::string& approver);
    void note_sample(store::Sample sample);
    void note_cancellation(store::Cancellation cancellation);
    void finish_job(const std::string& id, Conclusion conclusion);
    void finish(Conclusion conclusion, const std::string& reason);

    /// Whether the store is up to date now.
    bool save();
    void warn_once(const std::string& message);

private:
    void begin();
    void resume();
    /// What its jobs find in its folder. Throws Error.
    void write_files();
    void read_earlier();
    void name_run();
    void save_soon();
    void changed(std::size_t serial);
    store::LogWriter& log_of(std::size_t serial);
    /// Takes in what an earlier server wrote beyond the record of a cell that has no lease now.
    void measure_log(std::size_t serial);
    void write_log(std::size_t serial, std::string_view text);
    /// Throws Error.
    void catch_up_logs();
    void save_habits();
    void offer_as_baseline();

    void requeue_cell(std::size_t serial, std::optional<store::EarlierAttempt> earlier);
    void clear_after_attempts();

    Launch launch_;
    store::Store& store_;
    os::EventLoop& loop_;
    Observer& observer_;
    store::RunRecord record_;
    os::Fd claim_;
    Path folder_;
    bool has_files_ = false;
    expr::Object contexts_;
    std::string event_;
    plan::MatrixFilter filter_;
    Forecast forecast_;
    Cells cells_;
    /// From key to serial.
    std::map<std::string, std::size_t> unclaimed_;
    /// The cells of the earlier attempt that need not run again, by key.
    std::map<std::string, store::CellRecord> keepable_;
    /// CellRecord::environments of the earlier attempt, by key.
    std::map<std::string, StringMap> environments_;
    std::map<std::size_t, store::LogWriter> logs_;
    struct UnwrittenLog {
        std::uint64_t offset = 0;
        std::string text;
    };
    /// Of a server's run, which is not saved before these are. Agents send only so much more until then.
    std::map<std::size_t, UnwrittenLog> unwritten_;
    /// The cells that have gone back to the queue, with the lines for their logs. Logs and artifacts stay as they are
    /// until the store knows, since a restarted server would go on with the old attempt.
    std::map<std::size_t, std::string> withdrawn_;
    /// The cells that have needed an approval, and have not got it. They may have ended meanwhile.
    std::set<std::size_t> unapproved_;
    std::set<std::size_t> unsaved_;
    /// Set while there is something to save.
    os::EventLoop::Handle save_timer_;
    std::set<std::string> warnings_;
};

}  // namespace ciorch::coordinator
