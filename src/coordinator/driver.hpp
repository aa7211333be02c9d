#pragma once

#include "ciorch/coordinator/coordinator.hpp"

#include "instance.hpp"

namespace ciorch::coordinator {

/// driver_runs.cpp has what concerns runs and the scheduler's decisions, driver_agents.cpp what concerns agents, and
/// driver_pools.cpp what concerns pools.
class Driver : public Coordinator {
public:
    Driver(store::Store& store, os::EventLoop& loop, Observer& observer, schedule::Patience patience)
        : store_(store), loop_(loop), observer_(observer), scheduler_(patience) {}

    store::RunId submit(Launch launch) override;
    std::vector<AgentName> adopt(std::vector<Launch> launches) override;
    bool cancel(store::RunId run, bool at_once, const std::string& reason) override;
    void cancel_all(bool at_once, const std::string& reason) override;
    std::vector<Approval> approvals(store::RunId run) const override;
    bool approve(store::RunId run, const Approval& approval, const std::string& approver) override;
    Waits waits(store::RunId run, const std::optional<std::set<std::size_t>>& serials) const override;
    std::size_t run_count() const override { return runs_.size(); }
    std::size_t queued_count() const override;
    bool is_saved() const override { return !has_failed_to_save_; }
    bool save() override;

    void attach(const AgentName& name, schedule::Machine machine, protocol::AgentLink& link,
                const std::set<protocol::JobId>& arrived) override;
    void close(const std::string& agent_id, const std::string& why_closed) override;
    void limit_to_one_job(const std::string& agent_id) override;
    void detach(const std::string& agent_id) override;
    void lose(const std::string& agent_id, const std::string& why) override;
    std::vector<HeldJob> jobs_of(const std::string& agent_id) const override;
    std::optional<protocol::Assignment> assignment_for(const std::string& credential) override;

    std::vector<protocol::JobId> add_pool(const std::string& name, schedule::Machine machine, PoolLink& link) override;
    bool is_pooled(const std::string& credential) const override;
    void hand_over(const std::string& credential, const std::string& agent_id, const std::string& problem) override;
    void report_setback(protocol::JobId job, PoolSetback setback, const std::string& reason) override;

private:
    struct Run {
        std::unique_ptr<ActiveRun> records;
        /// The first is that of its own workflow.
        std::set<schedule::RunId> instances;
    };

    struct Agent {
        AgentName name;
        schedule::MachineId machine_id = 0;
        schedule::Machine machine;
        /// Null while it is detached.
        protocol::AgentLink* link = nullptr;
        std::set<protocol::JobId> jobs;
        bool takes_one_job = false;
        /// Set for a pool, which has no `link`, and whose `jobs` are those that wait for their agents.
        PoolLink* pool = nullptr;
    };

    struct Attempt {
        schedule::CellRef cell;
        Agent* agent = nullptr;
        std::optional<protocol::Cancel> cancel;
        std::string stop_reason;
        /// Whose slot it has; null for that of its agent.
        Agent* pool = nullptr;
        /// Whether an agent may have it. Until then it waits for the store, or in a pool.
        bool is_sent = false;
    };

    struct Dispatch {
        protocol::JobId job;
        protocol::Order order;
    };

    /// Tells the scheduler of a `change`, and carries out all that follows from it.
    void act(const std::function<void()>& change);
    schedule::RunId add_instance(ActiveRun& run, Heritage heritage);
    Instance& instance_of(schedule::CellRef cell) { return instances_.at(cell.job.run); }
    const store::CellRecord& record_of(schedule::CellRef cell) const;
    void finish_cell(schedule::CellRef cell, protocol::JobResult result);
    Instance::MachineFinder machine_finder();
    /// Call it whenever a cell of the instance has ended or been planned.
    void open_ready_cells(schedule::RunId id);

    void carry_out(const schedule::JobReady& ready);
    void carry_out(const schedule::StartCell& start);
    void carry_out(const schedule::StopCell& stop);
    void carry_out(const schedule::CellDropped& dropped);
    void carry_out(const schedule::JobFinished& finished);
    void carry_out(const schedule::StopRun& stop);
    void carry_out(const schedule::RunFinished& finished);

    /// Adds it, closed, if it is new.
    Agent& agent_named(const AgentName& name);
    void hand_out(const schedule::StartCell& start);
    void add_attempt(protocol::JobId job, schedule::CellRef cell, Agent& agent);
    Attempt remove_attempt(protocol::JobId job, bool has_finished = false);
    /// Unset when no running job has it.
    std::optional<protocol::JobId> job_with(const std::string& credential) const;
    Agent& pool_of(const store::Lease& lease);
    void stop_in_pool(protocol::JobId job, const schedule::StopCell& stop);
    void stop_attempt(const schedule::StopCell& stop);
    void receive(const Agent& agent, protocol::JobId job, const protocol::JobEvent& event);
    /// `loss` says why the job has no result. One that has not begun runs again at no cost.
    void take_back(protocol::JobId job, const std::string& loss, bool has_begun);
    void send_orders();

    store::Store& store_;
    os::EventLoop& loop_;
    Observer& observer_;
    schedule::Scheduler scheduler_;
    std::optional<Duration> deadline_;
    os::EventLoop::Handle timer_;
    std::map<store::RunId, Run> runs_;
    /// Those that have finished, until the store has taken that.
    std::vector<std::unique_ptr<ActiveRun>> unsaved_runs_;
    /// Those that may have changed since save().
    std::set<store::RunId> touched_;
    bool has_failed_to_save_ = false;
    std::map<schedule::RunId, Instance> instances_;
    std::map<schedule::CellRef, schedule::RunId> callees_;

    std::map<std::string, Agent> agents_;
    std::map<schedule::MachineId, Agent*> machines_;
    std::map<schedule::CellRef, protocol::JobId> jobs_;
    std::map<protocol::JobId, Attempt> attempts_;
    /// From the time, so that no id of an earlier server comes again.
    protocol::JobId last_job_ = static_cast<protocol::JobId>(timestamp_now()) * 1000;
    std::vector<Dispatch> outbox_;
    /// Set while orders wait for the store.
    os::EventLoop::Handle resender_;
};

}  // namespace ciorch::coordinator
