#include <algorithm>

#include "driver.hpp"
#include "misfits.hpp"

namespace ciorch::coordinator {
namespace {

/// The engine has seen to the rest, and has the job's neighbours in mind.
Resources left_to_agent(const Resources& wanted) {
    return {.gpus = wanted.gpus,
            .gpu_memory = wanted.gpu_memory,
            .cpus = wanted.numa ? wanted.cpus : 0,
            .numa = wanted.numa};
}

}  // namespace

Driver::Agent& Driver::pool_of(const store::Lease& lease) {
    return agent_named({lease.pool, lease.pool.substr(pool_id({}).size())});
}

std::vector<protocol::JobId> Driver::add_pool(const std::string& name, schedule::Machine machine, PoolLink& link) {
    Agent& pool = agent_named({pool_id(name), name});
    pool.pool = &link;
    pool.machine = std::move(machine);
    act([&] { scheduler_.update_machine(pool.machine_id, pool.machine); });
    std::vector<protocol::JobId> adopted;
    for (const auto& [job, attempt] : attempts_) {
        if (attempt.pool == &pool) adopted.push_back(job);
    }
    return adopted;
}

bool Driver::is_pooled(const std::string& credential) const {
    const auto job = job_with(credential);
    return job && attempts_.at(*job).pool != nullptr;
}

void Driver::hand_over(const std::string& credential, const std::string& agent_id, const std::string& problem) {
    if (!is_pooled(credential)) return;
    const protocol::JobId job = *job_with(credential);
    Attempt& attempt = attempts_.at(job);
    Agent& agent = agents_.at(agent_id);
    if (attempt.agent != &agent && attempt.agent != attempt.pool) throw Error("another agent has its job");
    if (PoolLink* link = attempt.pool->pool) link->note_arrival(job);
    if (attempt.agent == &agent) return;

    const schedule::CellRef cell = attempt.cell;
    Instance& instance = instance_of(cell);
    const plan::Demand& demand = instance.cell(cell).demand;
    const plan::Demand own{.resources = left_to_agent(attempt.pool->machine.resources_for(demand)),
                           .needs_isolation = instance.run().needs_isolation()};
    if (const auto refusal = problem.empty() ? agent.machine.refusal(own) : problem) {
        report_setback(job, PoolSetback::failed, fmt::format("on {}, {}", agent.name.name, *refusal));
        return;
    }
    if (const std::string refusal = instance.clear_for_start(cell); !refusal.empty()) {
        report_setback(job, PoolSetback::failed, refusal);
        return;
    }
    protocol::Assignment assignment = instance.assign(cell);
    assignment.credential = credential;
    assignment.resources = own.resources;
    assignment.image = agent.machine.image_for(demand);
    assignment.base = agent.machine.base_for(demand);
    assignment.gpus = agent.machine.gpus_for(own.resources);
    warn_of_unknown_gpus(instance.run(), agent.name.name, assignment);
    store::Lease lease = *record_of(cell).lease;
    lease.agent = agent_id;
    lease.is_waiting = false;
    for (const Gpu& gpu : *assignment.gpus) {
        if (lease.gpu_ids.size() < own.resources.gpus) lease.gpu_ids.push_back(gpu.id);
    }
    act([&] {
        std::exchange(attempt.agent, &agent)->jobs.erase(job);
        agent.jobs.insert(job);
        touched_.insert(instance.run().id());
        instance.run().start_cell(instance.serial(cell), agent.machine, agent.name.name, std::move(lease));
        scheduler_.set_waiting(cell, false);
        outbox_.push_back({job, std::move(assignment)});
    });
}

void Driver::report_setback(protocol::JobId job, PoolSetback setback, const std::string& reason) {
    const auto found = attempts_.find(job);
    if (found == attempts_.end() || found->second.pool == nullptr) return;
    const Attempt& attempt = found->second;
    const std::string& pool = attempt.pool->name.name;
    act([&] {
        if (setback == PoolSetback::failed && !attempt.cancel) {
            finish_cell(remove_attempt(job).cell,
                        {Conclusion::failure, fmt::format("the pool '{}' cannot run it: {}", pool, reason)});
        } else {
            take_back(job, fmt::format("the pool '{}' has lost it: {}", pool, reason),
                      setback == PoolSetback::lost || attempt.agent != attempt.pool);
        }
    });
}

void Driver::stop_in_pool(protocol::JobId job, const schedule::StopCell& stop) {
    protocol::JobResult result{Conclusion::cancelled, stop.reason};
    if (const PoolLink* link = attempts_.at(job).pool->pool; link != nullptr && stop.waited)
        result = {Conclusion::not_run,
                  fmt::format("waited {} for {}", format_duration(*stop.waited), link->awaited_by(job))};
    finish_cell(remove_attempt(job).cell, std::move(result));
}

}  // namespace ciorch::coordinator
