#include <algorithm>

#include "ciorch/base/hash.hpp"
#include "ciorch/os/system.hpp"

#include "driver.hpp"
#include "misfits.hpp"

namespace ciorch::coordinator {
namespace {

constexpr int most_losses = 2;
constexpr const char* is_away = "is not connected";

}  // namespace

Driver::Agent& Driver::agent_named(const AgentName& name) {
    const auto [found, is_new] = agents_.try_emplace(name.id, Agent{name});
    Agent& agent = found->second;
    if (!is_new) return agent;
    agent.machine.labels = {"self-hosted"};  // until it says what it is
    agent.machine_id = scheduler_.add_machine(agent.machine);
    machines_[agent.machine_id] = &agent;
    scheduler_.close_machine(agent.machine_id, is_away);
    if (name.name.empty()) return agent;
    for (const store::Habit& habit : store_.habits_on(name.name))
        scheduler_.note_environments(agent.machine_id, habit.environments);
    return agent;
}

void Driver::attach(const AgentName& name, schedule::Machine machine, protocol::AgentLink& link,
                    const std::set<protocol::JobId>& arrived) {
    Agent& agent = agent_named(name);
    agent.machine = std::move(machine);
    agent.link = &link;
    link.on_event([this, &agent](protocol::JobId job, const protocol::JobEvent& event) { receive(agent, job, event); });
    act([&] {
        scheduler_.close_machine(agent.machine_id, is_away);
        scheduler_.update_machine(agent.machine_id, agent.machine);
        for (const protocol::JobId job : std::set(agent.jobs)) {
            const Attempt& attempt = attempts_.at(job);
            if (!arrived.contains(job)) {
                take_back(job, fmt::format("the agent {} does not have the job", name.name),
                          record_of(attempt.cell).lease->events > 0);
            } else if (attempt.cancel) {
                outbox_.push_back({job, *attempt.cancel});
            }
        }
    });
}

void Driver::close(const std::string& agent_id, const std::string& why_closed) {
    act([&] { scheduler_.close_machine(agents_.at(agent_id).machine_id, why_closed); });
}

void Driver::limit_to_one_job(const std::string& agent_id) {
    agents_.at(agent_id).takes_one_job = true;
}

void Driver::detach(const std::string& agent_id) {
    agents_.at(agent_id).link = nullptr;
    close(agent_id, is_away);
}

void Driver::lose(const std::string& agent_id, const std::string& why) {
    detach(agent_id);
    Agent& agent = agents_.at(agent_id);
    const bool is_pool = agent_id.starts_with(pool_id({}));
    act([&] {
        for (const protocol::JobId job : std::set(agent.jobs))
            take_back(job, fmt::format("the agent {} {}", agent.name.name, why), true);
        // A pool that the configuration no longer has keeps its slots for the agents that it has started.
        if (!is_pool) scheduler_.remove_machine(agent.machine_id);
    });
    if (is_pool) return;
    machines_.erase(agent.machine_id);
    agents_.erase(agent_id);
}

void Driver::take_back(protocol::JobId job, const std::string& loss, bool has_begun) {
    const Attempt attempt = remove_attempt(job);
    const store::CellRecord& cell = record_of(attempt.cell);
    const bool was_sent = attempt.is_sent && attempt.agent != attempt.pool;
    has_begun = has_begun && (attempt.is_sent || attempt.pool != nullptr);
    if (attempt.cancel) {
        finish_cell(attempt.cell, {Conclusion::cancelled, attempt.stop_reason});
    } else if (was_sent && !cell.environment.empty()) {
        finish_cell(attempt.cell, {Conclusion::failure, loss + ", and a job with an environment is not run again"});
    } else if (has_begun && cell.losses >= most_losses) {
        finish_cell(attempt.cell, {Conclusion::failure,
                                   fmt::format("{}, and {} agents were lost with the job before", loss, cell.losses)});
    } else {
        instance_of(attempt.cell).run().withdraw_cell(cell.serial, has_begun ? loss : "");
        scheduler_.requeue(attempt.cell);
    }
}

std::vector<HeldJob> Driver::jobs_of(const std::string& agent_id) const {
    std::vector<HeldJob> held;
    const auto agent = agents_.find(agent_id);
    if (agent == agents_.end()) return held;
    for (const protocol::JobId job : agent->second.jobs) {
        const schedule::CellRef cell = attempts_.at(job).cell;
        const Instance& instance = instances_.at(cell.job.run);
        const store::CellRecord& record = record_of(cell);
        held.push_back({job, instance.run().id(), record.cell, record.lease->events, record.serial,
                        agent->second.machine.resources_for(instance.cell(cell).demand), record.lease->gpu_ids});
    }
    return held;
}

std::optional<protocol::JobId> Driver::job_with(const std::string& credential) const {
    const auto attempt = attempts_.find(parse_count(credential.substr(0, credential.find('.'))).value_or(0));
    if (attempt == attempts_.end() || record_of(attempt->second.cell).lease->credential_hash != sha256_hex(credential))
        return std::nullopt;
    return attempt->first;
}

std::optional<protocol::Assignment> Driver::assignment_for(const std::string& credential) {
    const auto job = job_with(credential);
    if (!job) return std::nullopt;
    const schedule::CellRef cell = attempts_.at(*job).cell;
    return instance_of(cell).assign(cell);
}

void Driver::add_attempt(protocol::JobId job, schedule::CellRef cell, Agent& agent) {
    last_job_ = std::max(last_job_, job);
    jobs_[cell] = job;
    attempts_[job] = {cell, &agent};
    agent.jobs.insert(job);
    touched_.insert(instance_of(cell).run().id());
}

Driver::Attempt Driver::remove_attempt(protocol::JobId job, bool has_finished) {
    Attempt attempt = std::move(attempts_.extract(job).mapped());
    jobs_.erase(attempt.cell);
    attempt.agent->jobs.erase(job);
    if (attempt.pool != nullptr && attempt.pool->pool != nullptr) attempt.pool->pool->release(job, has_finished);
    touched_.insert(instance_of(attempt.cell).run().id());
    return attempt;
}

void Driver::hand_out(const schedule::StartCell& start) {
    Agent& agent = *machines_.at(start.machine);
    if (const auto& adopted = record_of(start.cell).lease) {
        add_attempt(adopted->job, start.cell, agent_named({adopted->agent, record_of(start.cell).agent}));
        attempts_.at(adopted->job).is_sent = adopted->agent != adopted->pool;
        if (!adopted->pool.empty()) attempts_.at(adopted->job).pool = &agent;
        if (adopted->is_waiting) scheduler_.set_waiting(start.cell, true);
        return;
    }
    Instance& instance = instance_of(start.cell);
    const schedule::Machine& machine = agent.machine;
    const plan::Demand& demand = instance.cell(start.cell).demand;
    protocol::Assignment assignment = instance.assign(start.cell);
    assignment.resources = machine.resources_for(demand);
    assignment.image = machine.image_for(demand);
    assignment.base = machine.base_for(demand);
    if (machine.hands_out_gpus) {
        std::ranges::stable_partition(assignment.gpus.emplace(machine.gpus_for(assignment.resources)),
                                      [&](const Gpu& gpu) { return contains(start.gpu_ids, gpu.id); });
    }
    const protocol::Platform stand_in = stand_in_of(machine, demand, assignment);
    warn_of_unknown_gpus(instance.run(), agent.name.name, assignment);

    store::Lease lease{.job = last_job_ + 1, .agent = agent.name.id, .gpu_ids = start.gpu_ids};
    if (instance.run().is_served() || agent.pool != nullptr) {
        assignment.credential = fmt::format("{}.{}", lease.job, os::random_hex(24));
        lease.credential_hash = sha256_hex(assignment.credential);
    }
    add_attempt(lease.job, start.cell, agent);
    outbox_.push_back({lease.job, std::move(assignment)});
    if (agent.pool != nullptr) {
        attempts_.at(lease.job).pool = &agent;
        lease.pool = agent.name.id;
        lease.is_waiting = true;
        instance.run().lease_cell(instance.serial(start.cell), std::move(lease));
        scheduler_.set_waiting(start.cell, true);
        return;
    }
    instance.run().start_cell(instance.serial(start.cell), machine, agent.name.name, std::move(lease));
    instance.run().record_platform(instance.serial(start.cell), stand_in);
    if (agent.takes_one_job) scheduler_.close_machine(agent.machine_id, "has had its one job");
}

void Driver::stop_attempt(const schedule::StopCell& stop) {
    const auto job = jobs_.find(stop.cell);
    if (job == jobs_.end()) return;
    Attempt& attempt = attempts_.at(job->second);
    if (attempt.agent == attempt.pool) {
        stop_in_pool(job->second, stop);
        return;
    }
    if (!attempt.is_sent) {
        finish_cell(remove_attempt(job->second).cell, {Conclusion::cancelled, stop.reason});
        return;
    }
    if (attempt.stop_reason.empty()) attempt.stop_reason = stop.reason;
    attempt.cancel = {stop.at_once};
    outbox_.push_back({job->second, *attempt.cancel});
}

void Driver::send_orders() {
    // An agent that comes back is told anew.
    std::erase_if(outbox_, [this](const Dispatch& each) {
        const auto attempt = attempts_.find(each.job);
        return attempt == attempts_.end() ||
               (attempt->second.agent->link == nullptr && attempt->second.agent->pool == nullptr);
    });
    // A server that dies after sending a job must know of it when it is back.
    const auto is_served = [this](const Dispatch& each) {
        return instance_of(attempts_.at(each.job).cell).run().is_served();
    };
    const bool is_recorded = std::ranges::none_of(outbox_, is_served) || save();
    std::set<protocol::JobId> held;
    for (Dispatch& each : std::exchange(outbox_, {})) {
        if (!is_recorded && std::holds_alternative<protocol::Assignment>(each.order)) held.insert(each.job);
        if (held.contains(each.job)) {
            outbox_.push_back(std::move(each));
        } else if (PoolLink* pool = attempts_.at(each.job).agent->pool) {
            pool->start(each.job, std::get<protocol::Assignment>(each.order));
        } else {
            attempts_.at(each.job).is_sent = true;
            attempts_.at(each.job).agent->link->send(each.job, each.order);
        }
    }
    resender_ = held.empty() ? nullptr : loop_.after(std::chrono::seconds(1), [this] { send_orders(); });
}

void Driver::receive(const Agent& agent, protocol::JobId job, const protocol::JobEvent& event) {
    if (!agent.jobs.contains(job)) return;
    const schedule::CellRef cell = attempts_.at(job).cell;
    Instance& instance = instance_of(cell);
    if (!std::holds_alternative<protocol::JobResult>(event)) {
        touched_.insert(instance.run().id());
        instance.run().record(instance.serial(cell), event);
        if (const auto* waiting = std::get_if<protocol::Waiting>(&event))
            act([&] { scheduler_.set_waiting(cell, waiting->is_waiting); });
        return;
    }
    auto result = std::get<protocol::JobResult>(event);
    const Attempt attempt = remove_attempt(job, true);
    if (result.conclusion == Conclusion::cancelled) result.reason = attempt.stop_reason;
    // No deadline fires while this process is suspended or away. The job goes on meanwhile, or its agent stops it.
    const Duration timeout = instance.cell(cell).timeout;
    const bool was_stopped = result.conclusion == Conclusion::cancelled && !attempt.cancel &&
                             Duration(timestamp_now() - record_of(cell).started_at) > timeout;
    if (was_stopped ||
        (result.conclusion == Conclusion::success && instance.run().time_in_steps(instance.serial(cell)) > timeout)) {
        result.conclusion = Conclusion::cancelled;
        result.reason = "timed out after " + format_duration(timeout);
    }
    const bool tries_again = result.conclusion == Conclusion::failure && !attempt.cancel &&
                             std::cmp_less(record_of(cell).failed_attempts(), instance.cell(cell).retry);
    act([&] {
        if (tries_again) {
            instance.run().retry_cell(instance.serial(cell), std::move(result));
            scheduler_.requeue(cell);
        } else {
            finish_cell(cell, std::move(result));
        }
        scheduler_.note_environments(agent.machine_id, environments_left_by(record_of(cell)));
    });
}

}  // namespace ciorch::coordinator
