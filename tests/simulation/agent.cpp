#include "agent.hpp"

#include <algorithm>

#include "world.hpp"

namespace ciorch::simulation {

using namespace std::chrono_literals;

Agent::Agent(World& world, coordinator::AgentName its_name, schedule::Machine its_machine, std::string its_credential)
    : name(std::move(its_name)),
      machine(std::move(its_machine)),
      credential(std::move(its_credential)),
      world_(world),
      timers_(world.loop, [this](protocol::JobId job, protocol::Cancel cancel) { stop(job, cancel); }) {
    dial();
}

void Agent::die() {
    cut_off({});
    kill_jobs({});
    line_.reset();
    reconnect_timer_.reset();
}

void Agent::cut_off(Duration duration) {
    unreachable_until_ = timeline::now() + duration;
    if (!line_) return;
    line_->to_agent.cut();
    if (world_.dice.one_in(2)) line_->to_server.cut();
    timeline::after(world_.dice.up_to(1s), [this, line = line_] { hang_up(line); });
    timeline::after(world_.dice.up_to(1s), [this, line = line_] {
        line->to_server.cut();
        if (world_.server) world_.server->hang_up(line);
    });
}

void Agent::hang_up(const std::shared_ptr<Line>& line) {
    if (line != line_) return;
    if (line_) {
        line_->to_agent.cut();
        line_->to_server.cut();
    }
    line_.reset();
    is_welcome_ = false;
    reconnect_timer_ = world_.loop.after(50ms + world_.dice.up_to(500ms), [this] { dial(); });
}

void Agent::dial() {
    if (!world_.server || timeline::now() < unreachable_until_) {
        hang_up(nullptr);
        return;
    }
    line_ = world_.server->accept(*this);
    std::set<protocol::JobId> held;
    for (const auto& [id, job] : jobs_) held.insert(id);
    line_->to_server.send(world_.dice, [this, line = line_, held] { world_.server->greet(line, held); });
}

void Agent::kill_jobs(const std::vector<protocol::Position>& kept) {
    std::erase_if(jobs_, [&](auto& entry) {
        if (std::ranges::count(kept, entry.first, &protocol::Position::job) > 0) return false;
        Execution& execution = entry.second.execution;
        execution.conclusion = execution.conclusion.value_or(Conclusion::cancelled);
        timers_.note(entry.first, protocol::JobResult{});
        return true;
    });
}

void Agent::welcome(const std::vector<protocol::Position>& positions) {
    kill_jobs(positions);
    for (const auto& [id, count] : positions) {
        require(count >= jobs_.at(id).execution.acknowledged_lines, "acknowledged events of job {} are lost", id);
        jobs_.at(id).buffer.restart(count);
    }
    is_welcome_ = true;
    release(positions);
    send_events();
}

void Agent::release(const std::vector<protocol::Position>& positions) {
    for (const auto& [id, count] : positions) {
        const auto found = jobs_.find(id);
        if (found == jobs_.end()) continue;
        Job& job = found->second;
        job.buffer.release(count);
        job.execution.acknowledged_lines = std::min<std::size_t>(count, job.execution.lines);
        job.execution.is_acknowledged = job.buffer.is_done();
        if (job.buffer.is_done()) jobs_.erase(found);
    }
}

void Agent::obey(protocol::JobId job, const protocol::Order& order) {
    if (const auto* cancel = std::get_if<protocol::Cancel>(&order)) {
        timers_.note_cancelled(job);
        stop(job, *cancel);
        return;
    }
    const auto& assignment = std::get<protocol::Assignment>(order);
    Execution& execution = world_.ledger.executions.at(job);
    execution.has_begun = true;
    timers_.start(job, assignment);
    go_on(jobs_.emplace(job, Job{execution, assignment.credential}).first->second);
}

void Agent::go_on(Job& job) {
    if (world_.dice.one_in(60)) return;  // until it is stopped
    job.next = world_.loop.after(world_.dice.up_to(500ms), [this, &job] {
        Dice& dice = world_.dice;
        Execution& execution = job.execution;
        if (dice.one_in(2)) {
            finish(job, dice.one_in(6) ? Conclusion::failure : Conclusion::success);
            return;
        }
        if (dice.one_in(6) && !execution.has_uploaded && world_.server)
            execution.has_uploaded = world_.server->upload(job.credential);
        const std::string line = fmt::format("{} {}\n", execution.job, execution.lines++);
        send(job, protocol::LogChunk{line});
        go_on(job);
    });
}

void Agent::stop(protocol::JobId id, protocol::Cancel cancel) {
    const auto found = jobs_.find(id);
    if (found == jobs_.end() || found->second.execution.conclusion) return;
    if (!cancel.at_once && world_.dice.one_in(5)) return;  // its steps take no notice
    Job& job = found->second;
    job.next = world_.loop.after(world_.dice.up_to(cancel.at_once ? 10ms : 500ms),
                                 [this, &job] { finish(job, Conclusion::cancelled); });
}

void Agent::finish(Job& job, Conclusion conclusion) {
    timeline::trace(fmt::format("job {} ends on {} as {}", job.execution.job, name.id, name_of(conclusion)));
    job.execution.conclusion = conclusion;
    send(job, protocol::JobResult{conclusion});
}

void Agent::send(Job& job, const protocol::JobEvent& event) {
    timers_.note(job.execution.job, event);
    job.buffer.add(event);
    send_events();
}

void Agent::send_events() {
    if (!is_welcome_) return;
    for (auto& [id, job] : jobs_) {
        protocol::Events events = job.buffer.take();
        events.job = id;
        if (!events.frames.empty())
            line_->to_server.send(world_.dice, [this, line = line_, events] { world_.server->receive(line, events); });
    }
}

}  // namespace ciorch::simulation
