#pragma once

#include "ciorch/agent/event_buffer.hpp"
#include "ciorch/coordinator/coordinator.hpp"

#include "agent/job_timers.hpp"
#include "ledger.hpp"
#include "line.hpp"

namespace ciorch::simulation {

class World;

/// One agent process, with the real buffer and timers. Its jobs write numbered lines, and end as the dice say.
class Agent {
public:
    Agent(World& world, coordinator::AgentName its_name, schedule::Machine its_machine,
          std::string its_credential = {});

    void die();
    /// Both sides notice it only after a while, and it cannot connect again for the `duration`.
    void cut_off(Duration duration);

    void welcome(const std::vector<protocol::Position>& positions);
    void release(const std::vector<protocol::Position>& positions);
    void obey(protocol::JobId job, const protocol::Order& order);
    void hang_up(const std::shared_ptr<Line>& line);

    const coordinator::AgentName name;
    const schedule::Machine machine;
    /// Of the job that a pool has started it for.
    const std::string credential;

private:
    struct Job {
        Execution& execution;
        std::string credential;
        agent::EventBuffer buffer{{}};
        os::TimedExecutor::Handle next;
    };

    void dial();
    void go_on(Job& job);
    void stop(protocol::JobId id, protocol::Cancel cancel);
    void finish(Job& job, Conclusion conclusion);
    void send(Job& job, const protocol::JobEvent& event);
    void send_events();
    /// Of all but those that are `kept`.
    void kill_jobs(const std::vector<protocol::Position>& kept);

    World& world_;
    agent::JobTimers timers_;
    std::map<protocol::JobId, Job> jobs_;
    std::shared_ptr<Line> line_;
    os::TimedExecutor::Handle reconnect_timer_;
    Duration unreachable_until_{};
    bool is_welcome_ = false;
};

}  // namespace ciorch::simulation
