#pragma once

#include "ciorch/plan/call.hpp"

#include "run_journal.hpp"

namespace ciorch::coordinator {

/// The records of a run's cells, by serial. Each change goes to the journal and the observer.
class CellRecords {
public:
    /// Takes the cells of `opened`, and those of its earlier attempt.
    CellRecords(const Context& context, store::RunRecord& run, RunJournal& journal, OpenedRun& opened);
    /// The last server may have ended between saving a withdrawal and carrying it out.
    void finish_withdrawals();

    const Cells& all() const { return cells_; }
    const store::CellRecord& operator[](std::size_t serial) const { return cells_[serial]; }
    std::size_t planned_count() const { return cells_.size() - unplanned_.size(); }
    /// The cells of an adopted run that have not been planned again, from key to serial.
    const std::map<std::string, std::size_t>& unplanned() const { return unplanned_; }
    bool has_unplanned(const std::string& key_prefix) const;
    const store::CellRecord* find_unplanned(const std::string& key) const;
    /// The shards of a cell count as one, if any of them passes the test.
    std::size_t count_cells(const std::function<bool(const store::CellRecord&)>& test) const;
    /// Those that its cells wait for or have been given.
    std::vector<Approval> deployment_approvals() const;
    /// From the start of the cell's first step to the end of its last, by the worker's clock.
    Duration time_in_steps(std::size_t serial) const;

    /// Returns its serial. An adopted run may have it already, in any state.
    std::size_t add(const plan::Nesting& nesting, const std::string& job_id, const plan::Cell& cell);
    /// Takes in what is known of a gated cell once it is opened.
    void open(std::size_t serial, const plan::Nesting& nesting, const plan::Cell& cell);
    /// Gives the cell its result of the earlier attempt, if that is to be kept.
    void carry_over(std::size_t serial);
    void ask_for_approval(std::size_t serial);
    void approve(std::size_t serial, const std::string& approver);
    /// It stays queued, in a pool's backend.
    void lease(std::size_t serial, store::Lease lease);
    /// Its GITHUB_TOKEN has come, and its time starts now.
    void note_token(std::size_t serial);
    void start(std::size_t serial, const schedule::Machine& machine, std::string agent, store::Lease lease);
    /// Any event but the result.
    void record(std::size_t serial, const protocol::JobEvent& event);
    void record_platform(std::size_t serial, const protocol::Platform& platform);
    /// Takes a cell that has not begun back to the queue. The log gets the `notice`, unless that is empty.
    void put_back(std::size_t serial, const std::string& notice = {});
    /// These two keep the attempt, and take the cell back to the queue for another.
    void lose(std::size_t serial, const std::string& reason);
    void retry(std::size_t serial, protocol::JobResult result);
    void finish(std::size_t serial, protocol::JobResult result);
    void leave_out(std::size_t serial, const std::string& reason);

private:
    Timestamp now() const { return context_.store.clock().now(); }
    void changed(std::size_t serial);
    void count_if_resumed(const store::CellRecord& cell);
    void begin_wait(std::size_t serial);
    /// Adds it to the cell's time in the queue.
    void end_wait(std::size_t serial);
    void begin_next_attempt(std::size_t serial, store::EarlierAttempt attempt);
    void end_lease(std::size_t serial);
    void withdraw(std::size_t serial, const std::string& notice);

    const Context& context_;
    store::RunRecord& run_;
    RunJournal& journal_;
    Cells cells_;
    std::map<std::string, std::size_t> unplanned_;
    /// As in OpenedRun.
    std::map<std::size_t, std::uint64_t> log_sizes_;
    std::map<std::string, store::CellRecord> keepable_;
    std::map<std::string, StringMap> environments_;
    /// The cells that have needed an approval, and have not got it. They may have ended meanwhile.
    std::set<std::size_t> unapproved_;
    /// Their keys, which are the same for all shards of a cell.
    std::set<std::string> left_out_;
    /// By serial, on the monotonic clock; unset for a cell that does not wait for a machine.
    std::vector<std::optional<Duration>> waiting_since_;
};

}  // namespace ciorch::coordinator
