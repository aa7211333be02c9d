#include "dispatcher.hpp"

#include <algorithm>

#include "ciorch/base/hash.hpp"
#include "ciorch/os/platform.hpp"

#include "../platform_warnings.hpp"

namespace ciorch::coordinator {
namespace {

constexpr int most_losses = 2;
/// In case what looks like the fault of each machine is the job's.
constexpr int most_false_starts = 5;

}  // namespace

void Dispatcher::recall(const AgentName& name) {
    context_.store_executor.post([&store = context_.store, &loop = context_.loop, name, recalled = recalled_] {
        Strings environments;
        try {
            for (const store::CellHistory& each : store.histories_on(name.name))
                append(environments, each.environments);
        } catch (const std::exception&) {
            return;  // they only tip the choice between agents
        }
        if (!environments.empty())
            loop.post([recalled, id = name.id, environments] { (*recalled)[id] = environments; });
    });
}

void Dispatcher::attach(const AgentName& name, schedule::Machine machine, protocol::AgentLink& link,
                        const std::set<protocol::JobId>& arrived) {
    Agent& agent = jobs_.agent_named(name);
    agent.machine = std::move(machine);
    agent.link = &link;
    link.on_event([this, &agent](protocol::JobId job, const protocol::JobEvent& event) { receive(agent, job, event); });
    update_([&] {
        scheduler_.close_machine(agent.machine_id, is_away);
        scheduler_.update_machine(agent.machine_id, agent.machine);
        if (const auto known = recalled_->extract(name.id))
            scheduler_.note_environments(agent.machine_id, known.mapped());
        for (const protocol::JobId job : std::set(agent.jobs)) {
            const Attempt& attempt = jobs_.attempt(job);
            if (!arrived.contains(job)) {
                take_back(job, fmt::format("the agent {} does not have the job", name.name),
                          workflows_.record_of(attempt.cell).lease->events > 0);
            } else if (attempt.cancel) {
                orders_.add(job, *attempt.cancel);
            }
        }
    });
}

void Dispatcher::set_closed(const std::string& agent_id, const std::string& why_closed) {
    Agent& agent = jobs_.agent(agent_id);
    agent.why_closed = why_closed;
    update_([&] { scheduler_.close_machine(agent.machine_id, why_closed); });
}

void Dispatcher::limit_to_one_job(const std::string& agent_id) {
    jobs_.agent(agent_id).takes_one_job = true;
}

void Dispatcher::detach(const std::string& agent_id) {
    jobs_.agent(agent_id).link = nullptr;
    set_closed(agent_id, is_away);
}

void Dispatcher::lose(const std::string& agent_id, const std::string& why) {
    detach(agent_id);
    Agent& agent = jobs_.agent(agent_id);
    const bool is_pool = agent_id.starts_with(pool_id({}));
    update_([&] {
        for (const protocol::JobId job : std::set(agent.jobs))
            take_back(job, fmt::format("the agent {} {}", agent.name.name, why), true);
        // A pool that the configuration no longer has keeps its slots for the agents that it has started.
        if (!is_pool) scheduler_.remove_machine(agent.machine_id);
    });
    if (!is_pool) jobs_.remove_agent(agent_id);
}

void Dispatcher::take_back(protocol::JobId job, const std::string& loss, bool has_begun) {
    const Attempt attempt = jobs_.remove(job);
    const store::CellRecord& cell = workflows_.record_of(attempt.cell);
    const bool was_sent = attempt.is_sent && attempt.agent != attempt.pool;
    has_begun = has_begun && (attempt.is_sent || attempt.pool != nullptr);
    if (attempt.cancel) {
        workflows_.finish_cell(attempt.cell, {Conclusion::cancelled, attempt.stop_reason});
    } else if (was_sent && !cell.environment.empty()) {
        workflows_.finish_cell(attempt.cell,
                               {Conclusion::failure, loss + ", and a job with an environment is not run again"});
    } else if (has_begun && cell.losses >= most_losses) {
        workflows_.finish_cell(
            attempt.cell,
            {Conclusion::failure, fmt::format("{}, and {} agents were lost with the job before", loss, cell.losses)});
    } else {
        CellRecords& cells = workflows_.of(attempt.cell).run().cells();
        has_begun ? cells.lose(cell.serial, loss) : cells.put_back(cell.serial);
        scheduler_.requeue(attempt.cell);
    }
}

std::vector<HeldJob> Dispatcher::jobs_of(const std::string& agent_id) const {
    std::vector<HeldJob> held;
    const Agent* agent = jobs_.find_agent(agent_id);
    if (agent == nullptr) return held;
    for (const protocol::JobId job : agent->jobs) {
        const schedule::CellRef cell = jobs_.attempt(job).cell;
        const WorkflowInstance& instance = workflows_.of(cell);
        const store::CellRecord& record = workflows_.record_of(cell);
        held.push_back({job, instance.run().id(), record.cell, record.lease->events, record.serial,
                        agent->machine.resources_for(instance.cell(cell).demand), record.lease->gpu_ids,
                        instance.run().record().provenance.repository});
    }
    return held;
}

std::optional<protocol::Assignment> Dispatcher::assignment_for(const std::string& credential) {
    const auto job = workflows_.job_with(credential);
    if (!job) return std::nullopt;
    const schedule::CellRef cell = jobs_.attempt(*job).cell;
    WorkflowInstance& instance = workflows_.of(cell);
    protocol::Assignment assignment = instance.prepare(cell).assignment;
    const expr::Object token{{"token", value_of(instance.run().launch().secrets, "GITHUB_TOKEN")}};
    assignment.contexts = with(assignment.contexts, {{"github", with(assignment.contexts["github"], token)}});
    return assignment;
}

std::optional<TokenRequest> Dispatcher::token_request_for(const std::string& credential) {
    const auto job = workflows_.job_with(credential);
    if (!job) return std::nullopt;
    const schedule::CellRef cell = jobs_.attempt(*job).cell;
    auto permissions = workflows_.of(cell).prepare(cell).token;
    if (!permissions) return std::nullopt;
    return TokenRequest{*job, workflows_.of(cell).run().record().provenance.repository, std::move(*permissions)};
}

std::optional<protocol::Assignment> Dispatcher::identity_for(const std::string& request_token) {
    const auto job = workflows_.job_with(request_token, &store::Lease::request_token_hash);
    if (!job) return std::nullopt;
    const schedule::CellRef cell = jobs_.attempt(*job).cell;
    return workflows_.of(cell).prepare(cell).assignment;
}

void Dispatcher::send(PreparedJob job, store::Lease& lease) {
    protocol::Assignment& assignment = job.assignment;
    Attempt& attempt = jobs_.attempt(lease.job);
    const ActiveRun& run = workflows_.of(attempt.cell).run();
    // A pool may need the token to pull an image. The job itself gets its credentials when its agent has come.
    const bool is_for_pool = attempt.agent->pool != nullptr;
    if (job.token && (!is_for_pool || assignment.body->container.is_set() || assignment.body->services.is_set()))
        attempt.token = {lease.job, run.record().provenance.repository, std::move(*job.token)};
    lease.awaits_token = attempt.token && !is_for_pool;
    if (!is_for_pool && (lease.awaits_token || attempt.pool != nullptr))
        scheduler_.set_waiting(attempt.cell, lease.awaits_token);
    if (job.gets_id_tokens && !is_for_pool) {
        const std::string request_token = fmt::format("{}.{}", lease.job, os::random_hex(24));
        lease.request_token_hash = sha256_hex(request_token);
        assignment.env["ACTIONS_ID_TOKEN_REQUEST_URL"] = run.launch().tokens.id_token_url;
        assignment.env["ACTIONS_ID_TOKEN_REQUEST_TOKEN"] = request_token;
        assignment.masks.push_back(request_token);
    }
    orders_.add(lease.job, std::move(assignment));
}

void Dispatcher::send_with_token(protocol::JobId job, protocol::Assignment assignment) {
    const schedule::CellRef cell = jobs_.attempt(job).cell;
    if (const store::CellRecord& record = workflows_.record_of(cell); record.lease->awaits_token) {
        workflows_.of(cell).run().cells().note_token(record.serial);
        scheduler_.set_waiting(cell, false);
    }
    orders_.add(job, std::move(assignment));
}

void Dispatcher::resume(const schedule::StartCell& start, const store::Lease& lease) {
    Attempt& attempt =
        jobs_.add(lease.job, start.cell, jobs_.agent_named({lease.agent, workflows_.record_of(start.cell).agent}));
    attempt.is_sent = lease.agent != lease.pool && !lease.awaits_token;
    if (!lease.pool.empty()) attempt.pool = &jobs_.agent_on(start.machine);
    if (lease.is_waiting || lease.awaits_token) scheduler_.set_waiting(start.cell, true);
}

void Dispatcher::start(const schedule::StartCell& start) {
    if (const auto& adopted = workflows_.record_of(start.cell).lease) {
        resume(start, *adopted);
        return;
    }
    if (std::string refusal = workflows_.of(start.cell).clear_for_start(start.cell); !refusal.empty()) {
        workflows_.finish_cell(start.cell, {Conclusion::failure, std::move(refusal)});
        return;
    }
    Agent& agent = jobs_.agent_on(start.machine);
    WorkflowInstance& instance = workflows_.of(start.cell);
    const schedule::Machine& machine = agent.machine;
    const plan::Demand& demand = instance.cell(start.cell).demand;
    PreparedJob job = instance.prepare(start.cell);
    protocol::Assignment& assignment = job.assignment;
    assignment.resources = machine.resources_for(demand);
    assignment.image = machine.image_for(demand);
    assignment.base = machine.base_for(demand);
    if (machine.hands_out_gpus) {
        std::ranges::stable_partition(assignment.gpus.emplace(machine.gpus_for(assignment.resources)),
                                      [&](const Gpu& gpu) { return contains(start.gpu_ids, gpu.id); });
    }
    const protocol::Platform stand_in = stand_in_of(machine, demand, assignment);
    warn_of_unknown_gpus(instance.run(), agent.name.name, assignment);

    store::Lease lease{.job = jobs_.next_id(), .agent = agent.name.id, .gpu_ids = start.gpu_ids};
    if (instance.run().is_served() || agent.pool != nullptr) {
        assignment.credential = fmt::format("{}.{}", lease.job, os::random_hex(24));
        lease.credential_hash = sha256_hex(assignment.credential);
    }
    jobs_.add(lease.job, start.cell, agent);
    send(std::move(job), lease);
    if (agent.pool != nullptr) {
        jobs_.attempt(lease.job).pool = &agent;
        lease.pool = agent.name.id;
        lease.is_waiting = true;
        instance.run().cells().lease(instance.serial(start.cell), std::move(lease));
        scheduler_.set_waiting(start.cell, true);
        return;
    }
    instance.run().cells().start(instance.serial(start.cell), machine, agent.name.name, std::move(lease));
    instance.run().cells().record_platform(instance.serial(start.cell), stand_in);
    if (agent.takes_one_job) scheduler_.close_machine(agent.machine_id, "has had its one job");
}

void Dispatcher::stop(const schedule::StopCell& stop) {
    const auto job = jobs_.job_of(stop.cell);
    if (!job) return;
    Attempt& attempt = jobs_.attempt(*job);
    if (attempt.is_sent) {
        if (attempt.stop_reason.empty()) attempt.stop_reason = stop.reason;
        attempt.cancel = {stop.at_once};
        orders_.add(*job, *attempt.cancel);
        return;
    }
    protocol::JobResult result{Conclusion::cancelled, stop.reason};
    if (const PoolLink* pool = attempt.agent->pool; pool != nullptr && stop.waited)
        result = {Conclusion::not_run,
                  fmt::format("waited {} for {}", format_duration(*stop.waited), pool->awaited_by(*job))};
    end_unsent(*job, std::move(result));
}

void Dispatcher::end_unsent(protocol::JobId job, protocol::JobResult result) {
    const Attempt& attempt = jobs_.attempt(job);
    // An agent that was never sent its one job takes another.
    if (attempt.agent->takes_one_job && attempt.pool == nullptr)
        scheduler_.close_machine(attempt.agent->machine_id, attempt.agent->why_closed);
    workflows_.finish_cell(jobs_.remove(job).cell, std::move(result));
}

void Dispatcher::receive(const Agent& agent, protocol::JobId job, const protocol::JobEvent& event) {
    if (!agent.jobs.contains(job)) return;
    if (const auto* result = std::get_if<protocol::JobResult>(&event)) {
        update_([&] { take_result(jobs_.remove(job, true), *result); });
        return;
    }
    const schedule::CellRef cell = jobs_.attempt(job).cell;
    workflows_.of(cell).run().cells().record(workflows_.record_of(cell).serial, event);
    if (const auto* waiting = std::get_if<protocol::Waiting>(&event))
        update_([&] { scheduler_.set_waiting(cell, waiting->is_waiting); });
}

void Dispatcher::take_result(const Attempt& attempt, protocol::JobResult result) {
    const schedule::CellRef cell = attempt.cell;
    WorkflowInstance& instance = workflows_.of(cell);
    CellRecords& cells = instance.run().cells();
    const store::CellRecord& record = workflows_.record_of(cell);
    if (result.is_agent_fault && instance.run().is_served() && !attempt.cancel &&
        ++false_starts_[cell] <= most_false_starts) {
        cells.put_back(record.serial, fmt::format("the agent {} could not start the job, which waits for another: {}",
                                                  attempt.agent->name.name, result.reason));
        scheduler_.requeue(cell);
        return;
    }
    std::erase_if(false_starts_, [&](const auto& each) {
        return each.first == cell || !workflows_.all().contains(each.first.job.run);
    });
    if (result.conclusion == Conclusion::cancelled) result.reason = attempt.stop_reason;
    // No deadline fires while this process is suspended or away. The job goes on meanwhile, or its agent stops it.
    const Duration timeout = instance.cell(cell).timeout;
    const bool was_stopped = result.conclusion == Conclusion::cancelled && !attempt.cancel &&
                             Duration(context_.store.clock().now() - record.started_at) > timeout;
    if (was_stopped || (result.conclusion == Conclusion::success && cells.time_in_steps(record.serial) > timeout)) {
        result.conclusion = Conclusion::cancelled;
        result.reason = "timed out after " + format_duration(timeout);
    }
    if (result.conclusion == Conclusion::cancelled && !result.reason.starts_with("timed out")) result.reuse.key.clear();
    scheduler_.note_environments(attempt.agent->machine_id, instance.saved_states_of(record));
    if (result.conclusion == Conclusion::failure && !attempt.cancel &&
        std::cmp_less(record.failed_attempts(), instance.cell(cell).retry)) {
        cells.retry(record.serial, std::move(result));
        scheduler_.requeue(cell);
    } else {
        workflows_.finish_cell(cell, std::move(result));
    }
    scheduler_.note_environments(attempt.agent->machine_id, environments_left_by(record));
}

}  // namespace ciorch::coordinator
