#pragma once

#include "dispatcher.hpp"

namespace ciorch::coordinator {

/// Passes a pool's jobs on to the agents that it starts for them.
class PoolDispatcher final : public PoolControl {
public:
    PoolDispatcher(schedule::Scheduler& scheduler, JobTable& jobs, WorkflowTable& workflows, OrderQueue& orders,
                   Dispatcher& dispatcher, Update update)
        : scheduler_(scheduler),
          jobs_(jobs),
          workflows_(workflows),
          orders_(orders),
          dispatcher_(dispatcher),
          update_(std::move(update)) {}

    std::vector<protocol::JobId> add_pool(const std::string& name, schedule::Machine machine, PoolLink& link) override;
    bool is_pooled(const std::string& credential) const override;
    void hand_over(const std::string& credential, const std::string& agent_id, const std::string& problem) override;
    void report_failure(protocol::JobId job, PoolFailure failure, const std::string& reason) override;

private:
    schedule::Scheduler& scheduler_;
    JobTable& jobs_;
    WorkflowTable& workflows_;
    OrderQueue& orders_;
    Dispatcher& dispatcher_;
    Update update_;
};

}  // namespace ciorch::coordinator
