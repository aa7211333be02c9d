#include <algorithm>
#include <ranges>

#include "driver.hpp"

namespace ciorch::coordinator {

std::unique_ptr<Coordinator> make_coordinator(store::Store& store, os::EventLoop& loop, Observer& observer,
                                              schedule::Patience patience) {
    return std::make_unique<Driver>(store, loop, observer, patience);
}

void Driver::act(const std::function<void()>& change) {
    scheduler_.advance(os::monotonic_now());
    change();
    while (auto decision = scheduler_.next_decision())
        std::visit([this](const auto& each) { carry_out(each); }, *decision);
    send_orders();
    if (const auto deadline = scheduler_.next_deadline(); deadline != deadline_ || !timer_) {
        deadline_ = deadline;
        timer_ = !deadline ? nullptr
                           : loop_.after(*deadline - os::monotonic_now(), [this] { act([this] { timer_.reset(); }); });
    }
}

store::RunId Driver::submit(Launch launch) {
    auto owner = std::make_unique<ActiveRun>(std::move(launch), store_, loop_, observer_);
    ActiveRun& run = *owner;
    const store::RunId id = run.id();
    runs_[id].records = std::move(owner);
    touched_.insert(id);
    act([&] {
        add_instance(run, {.origin = run.launch().workflows->root(),
                           .contexts = run.contexts(),
                           .read_secrets = [&run] { return run.launch().secrets; },
                           .cache_mode = run.launch().request.cache_mode});
    });
    return id;
}

std::vector<AgentName> Driver::adopt(std::vector<Launch> launches) {
    // Those that had started go first, since they hold their concurrency groups.
    std::ranges::stable_partition(launches,
                                  [&](const Launch& launch) { return !store_.cells(launch.adopted->id).empty(); });
    scheduler_.set_rebuilding(true);
    for (Launch& launch : launches) {
        store::RunRecord record = *launch.adopted;
        try {
            submit(std::move(launch));
        } catch (const Error& error) {
            store_.abandon(record, Conclusion::failure,
                           fmt::format("it cannot go on after a restart: {}", error.what()), timestamp_now());
        }
    }
    act([&] {
        for (const auto& [id, instance] : instances_) {
            if (const auto& earlier = instance.earlier_cancellation())
                carry_out(schedule::StopRun{id, earlier->at_once, earlier->reason});
        }
        scheduler_.set_rebuilding(false);
    });
    std::vector<AgentName> names;
    names.reserve(agents_.size());
    for (const auto& [id, agent] : agents_) names.push_back(agent.name);
    return names;
}

bool Driver::cancel(store::RunId run, bool at_once, const std::string& reason) {
    const auto found = runs_.find(run);
    if (found == runs_.end()) return false;
    const schedule::RunId root = *found->second.instances.begin();
    act([&] { carry_out(schedule::StopRun{root, at_once, reason}); });
    return true;
}

void Driver::cancel_all(bool at_once, const std::string& reason) {
    act([&] {
        for (const auto& [id, run] : runs_) carry_out(schedule::StopRun{*run.instances.begin(), at_once, reason});
    });
}

std::vector<Approval> Driver::approvals(store::RunId run) const {
    const auto found = runs_.find(run);
    if (found == runs_.end()) return {};
    const ActiveRun& records = *found->second.records;
    const store::RunRecord& record = records.record();
    if (record.provenance.approval.empty()) return records.deployment_approvals();
    if (record.approved_by.empty()) return {{.is_awaited = true}};
    std::vector<Approval> all = records.deployment_approvals();
    all.emplace(all.begin());
    return all;
}

bool Driver::approve(store::RunId run, const Approval& approval, const std::string& approver) {
    const auto found = runs_.find(run);
    if (found == runs_.end()) return false;
    ActiveRun& records = *found->second.records;
    bool was_awaited = false;
    act([&] {
        touched_.insert(run);
        if (approval.is_for_fork()) {
            was_awaited = scheduler_.approve(*found->second.instances.begin());
            if (was_awaited) records.approve(approver);
            return;
        }
        for (const schedule::RunId id : found->second.instances) {
            for (const auto& [cell, serial] : instances_.at(id).queued_cells(id)) {
                if (!approval.covers(records.cells()[serial]) || !scheduler_.approve(cell)) continue;
                records.approve_cell(serial, approver);
                was_awaited = true;
            }
        }
    });
    return was_awaited;
}

Waits Driver::waits(store::RunId run, const std::optional<std::set<std::size_t>>& serials) const {
    const auto found = runs_.find(run);
    if (found == runs_.end()) return {};
    Waits waits{scheduler_.awaited_by(*found->second.instances.begin())};
    for (const schedule::RunId id : found->second.instances) {
        for (const auto& [cell, serial] : instances_.at(id).queued_cells(id, serials))
            waits.cells[serial] =
                scheduler_.is_gated(cell) ? instances_.at(id).awaited_by(cell) : scheduler_.awaited_by(cell);
    }
    const Cells& cells = found->second.records->cells();
    for (std::size_t serial = 0; serial < cells.size(); ++serial) {
        if (serials && !serials->contains(serial)) continue;
        const store::CellRecord& cell = cells[serial];
        const auto agent = cell.lease ? agents_.find(cell.lease->agent) : agents_.end();
        if (agent == agents_.end()) continue;
        if (agent->second.pool != nullptr) {
            waits.cells[cell.serial] = agent->second.pool->awaited_by(cell.lease->job);
        } else if (agent->second.link == nullptr) {
            waits.cells[cell.serial] = fmt::format("the agent {} to connect again", cell.agent);
        } else if (cell.lease->is_waiting) {
            waits.cells[cell.serial] = fmt::format("what other processes hold on the machine of {}", cell.agent);
        }
    }
    return waits;
}

bool Driver::save() {
    std::erase_if(unsaved_runs_, [](const auto& run) { return run->save(); });
    std::erase_if(touched_, [this](store::RunId id) {
        const auto found = runs_.find(id);
        return found == runs_.end() || found->second.records->save();
    });
    has_failed_to_save_ = !touched_.empty() || !unsaved_runs_.empty();
    return !has_failed_to_save_;
}

std::size_t Driver::queued_count() const {
    std::size_t count = 0;
    for (const auto& [id, run] : runs_)
        count += std::ranges::count(run.records->cells(), Status::queued, &store::CellRecord::status);
    return count;
}

schedule::RunId Driver::add_instance(ActiveRun& run, Heritage heritage) {
    Instance instance(run, std::move(heritage));
    const schedule::RunId id = scheduler_.add_run(instance.needs(), instance.options());
    instances_.emplace(id, std::move(instance));
    runs_.at(run.id()).instances.insert(id);
    return id;
}

const store::CellRecord& Driver::record_of(schedule::CellRef cell) const {
    const Instance& instance = instances_.at(cell.job.run);
    return instance.run().cells()[instance.serial(cell)];
}

void Driver::finish_cell(schedule::CellRef cell, protocol::JobResult result) {
    scheduler_.finish_cell(cell, result.conclusion);
    instance_of(cell).finish_cell(cell, std::move(result));
    open_ready_cells(cell.job.run);
}

Instance::MachineFinder Driver::machine_finder() {
    return [this](const store::CellRecord& cell) {
        return (cell.lease->pool.empty() ? agent_named({cell.lease->agent, cell.agent}) : pool_of(*cell.lease))
            .machine_id;
    };
}

void Driver::open_ready_cells(schedule::RunId id) {
    Instance& instance = instances_.at(id);
    while (const auto ready = instance.take_ready()) {
        const schedule::CellRef cell{{id, ready->job}, ready->cell};
        if (scheduler_.is_gated(cell)) scheduler_.open_cell(cell, instance.open(*ready, machine_finder()));
    }
}

void Driver::carry_out(const schedule::JobReady& ready) {
    scheduler_.expand(ready.job, instances_.at(ready.job.run).expand(ready.job.job, machine_finder()));
    open_ready_cells(ready.job.run);
}

void Driver::carry_out(const schedule::StartCell& start) {
    Instance& instance = instance_of(start.cell);
    if (!instance.is_call(start.cell.job.job)) {
        const bool is_adopted = record_of(start.cell).lease.has_value();
        if (std::string refusal = is_adopted ? "" : instance.clear_for_start(start.cell); !refusal.empty()) {
            finish_cell(start.cell, {Conclusion::failure, std::move(refusal)});
        } else {
            hand_out(start);
        }
        return;
    }
    try {
        callees_[start.cell] = add_instance(instance.run(), instance.prepare_call(start.cell));
    } catch (const Error& error) {
        finish_cell(start.cell, {Conclusion::failure, error.what()});
    }
}

void Driver::carry_out(const schedule::StopCell& stop) {
    if (const auto callee = callees_.find(stop.cell); callee != callees_.end()) {
        carry_out(schedule::StopRun{callee->second, stop.at_once, stop.reason});
    } else {
        stop_attempt(stop);
    }
}

void Driver::carry_out(const schedule::CellDropped& dropped) {
    instance_of(dropped.cell).finish_cell(dropped.cell, {dropped.conclusion, dropped.reason});
    open_ready_cells(dropped.cell.job.run);
}

void Driver::carry_out(const schedule::JobFinished& finished) {
    instances_.at(finished.job.run).finish_job(finished.job.job, finished.conclusion);
}

void Driver::carry_out(const schedule::StopRun& stop) {
    const auto found = instances_.find(stop.run);
    if (found == instances_.end()) return;
    touched_.insert(found->second.run().id());
    const Instance::Mercy mercy = found->second.cancel(stop.at_once, stop.reason);
    scheduler_.cancel_run(stop.run, mercy.jobs, stop.at_once, stop.reason);
    // From the last, so that none is handed a concurrency group on the way.
    for (const auto& [job, cell] : std::views::reverse(mercy.but_for))
        scheduler_.stop_cell({{stop.run, job}, cell}, stop.reason);
}

void Driver::carry_out(const schedule::RunFinished& finished) {
    const auto node = instances_.extract(finished.run);
    const Instance& instance = node.mapped();
    const protocol::JobResult result = instance.result(finished.conclusion);
    const auto run = runs_.find(instance.run().id());
    run->second.instances.erase(finished.run);
    if (const auto& caller = instance.caller()) {
        callees_.erase(*caller);
        scheduler_.finish_cell(*caller, result.conclusion);
        instance_of(*caller).finish_call(*caller, result, instance);
        open_ready_cells(caller->job.run);
        return;
    }
    instance.run().finish(result.conclusion, result.reason);
    if (!instance.run().save()) unsaved_runs_.push_back(std::move(run->second.records));
    runs_.erase(run);
}

}  // namespace ciorch::coordinator
