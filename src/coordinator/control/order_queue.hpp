#pragma once

#include "../records/run_saver.hpp"
#include "workflow_table.hpp"

namespace ciorch::coordinator {

/// Sends orders to agents and pools. Those of a server wait for the store, since a server that dies after sending a job
/// must know of it when it is back.
class OrderQueue {
public:
    OrderQueue(os::TimedExecutor& loop, JobTable& jobs, WorkflowTable& workflows, RunSaver& saver)
        : loop_(loop), jobs_(jobs), workflows_(workflows), saver_(saver) {}

    void add(protocol::JobId job, protocol::Order order) { queued_.emplace_back(job, std::move(order)); }
    /// Call it once the change that has added them is complete.
    void flush();

private:
    using Orders = std::vector<std::pair<protocol::JobId, protocol::Order>>;

    /// Null for a job that is over.
    const ActiveRun* run_of(protocol::JobId job);
    void send_saved(Orders orders, bool is_saved);
    void send(protocol::JobId job, const protocol::Order& order);

    os::TimedExecutor& loop_;
    JobTable& jobs_;
    WorkflowTable& workflows_;
    RunSaver& saver_;
    Orders queued_;
    /// The assignments that the store has failed, until the timer has them tried again.
    Orders held_;
    os::TimedExecutor::Handle timer_;
};

}  // namespace ciorch::coordinator
