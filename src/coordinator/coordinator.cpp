#include "ciorch/coordinator/coordinator.hpp"

#include <algorithm>

#include "instance.hpp"

namespace ciorch::coordinator {

class Coordinator::Driver {
public:
    Driver(store::Store& store, protocol::AgentLink& agent, schedule::Machine machine, os::EventLoop& loop,
           Observer& observer)
        : store_(store), agent_(agent), machine_(std::move(machine)), loop_(loop), observer_(observer) {
        scheduler_.add_machine(machine_);
        agent_.on_event([this](protocol::JobId job, const protocol::JobEvent& event) { receive(job, event); });
    }

    store::RunId submit(Launch launch) {
        auto owner = std::make_unique<ActiveRun>(std::move(launch), store_, loop_, observer_);
        ActiveRun& run = *owner;
        const store::RunId id = run.id();
        runs_.emplace(id, std::move(owner));
        act([&] { add_instance(run, {run.launch().workflows->root(), run.contexts(), run.launch().secrets}); });
        return id;
    }

    void cancel_all(bool at_once, const std::string& reason) {
        act([&] {
            for (const auto& [id, instance] : instances_) {
                if (!instance.caller()) carry_out(schedule::StopRun{id, at_once, reason});
            }
        });
    }

    bool is_idle() const { return runs_.empty(); }

private:
    struct Attempt {
        schedule::CellRef cell;
        std::string stop_reason;
    };

    /// Tells the scheduler of a `change`, and carries out all that follows from it.
    void act(const std::function<void()>& change) {
        scheduler_.advance(os::monotonic_now());
        change();
        while (auto decision = scheduler_.next_decision())
            std::visit([this](const auto& each) { carry_out(each); }, *decision);
        if (const auto deadline = scheduler_.next_deadline(); deadline != deadline_ || !timer_) {
            deadline_ = deadline;
            timer_ = !deadline
                         ? nullptr
                         : loop_.after(*deadline - os::monotonic_now(), [this] { act([this] { timer_.reset(); }); });
        }
    }

    Instance& instance_of(schedule::CellRef cell) { return instances_.at(cell.job.run); }

    schedule::RunId add_instance(ActiveRun& run, Heritage heritage) {
        Instance instance(run, std::move(heritage));
        const schedule::RunId id = scheduler_.add_run(instance.needs(), instance.concurrency());
        instances_.emplace(id, std::move(instance));
        return id;
    }

    void receive(protocol::JobId job, const protocol::JobEvent& event) {
        const Attempt& attempt = attempts_.at(job);
        const schedule::CellRef cell = attempt.cell;
        Instance& instance = instance_of(cell);
        if (!std::holds_alternative<protocol::JobResult>(event)) {
            instance.run().record(instance.serial(cell), event);
            if (const auto* waiting = std::get_if<protocol::Waiting>(&event))
                act([&] { scheduler_.set_waiting(cell, waiting->is_waiting); });
            return;
        }
        auto result = std::get<protocol::JobResult>(event);
        if (result.conclusion == Conclusion::cancelled) result.reason = attempt.stop_reason;
        // No deadline fires while this process is suspended, as by Ctrl-Z, and the job goes on meanwhile.
        const Duration timeout = instance.cell(cell).timeout;
        if (result.conclusion == Conclusion::success && instance.run().time_in_steps(instance.serial(cell)) > timeout) {
            result.conclusion = Conclusion::cancelled;
            result.reason = "timed out after " + format_duration(timeout);
        }
        attempts_.erase(job);
        jobs_.erase(cell);
        act([&] { finish_cell(cell, std::move(result)); });
    }

    void finish_cell(schedule::CellRef cell, protocol::JobResult result) {
        scheduler_.finish_cell(cell, result.conclusion);
        instance_of(cell).finish_cell(cell, std::move(result));
    }

    void carry_out(const schedule::JobReady& ready) {
        scheduler_.expand(ready.job, instances_.at(ready.job.run).expand(ready.job.job));
    }

    void carry_out(const schedule::StartCell& start) {
        Instance& instance = instance_of(start.cell);
        if (instance.is_call(start.cell.job.job)) {
            try {
                callees_[start.cell] = add_instance(instance.run(), instance.prepare_call(start.cell));
            } catch (const Error& error) {
                finish_cell(start.cell, {Conclusion::failure, error.what()});
            }
            return;
        }
        protocol::Assignment assignment = instance.assign(start.cell);
        const plan::Demand& demand = instance.cell(start.cell).demand;
        assignment.image = machine_.image_for(demand);
        if (machine_.hands_out_gpus) {
            std::ranges::stable_partition(assignment.gpus.emplace(machine_.gpus_for(demand.resources)),
                                          [&](const Gpu& gpu) { return contains(start.gpu_ids, gpu.id); });
        }
        warn_of_misfits(instance.run(), demand, assignment);
        const protocol::JobId job = jobs_[start.cell] = ++last_job_;
        attempts_[job] = {start.cell};
        agent_.send(job, std::move(assignment));
        instance.run().start_cell(instance.serial(start.cell), machine_.platform());
    }

    void warn_of_misfits(ActiveRun& run, const plan::Demand& demand, const protocol::Assignment& assignment) const {
        if (const auto label = machine_.stands_in_for(demand); label && !assignment.body->container.is_set())
            run.warn_once(fmt::format("this machine ({}) stands in for '{}'", machine_.distribution, *label));
        if (const auto label = machine_.unheeded_gpu_label(demand))
            run.warn_once(
                fmt::format("jobs with the label '{}' see no GPU; add the label 'gpu=1' to ask for one", *label));
        if (demand.resources.gpu_memory > 0 && assignment.gpus &&
            std::ranges::count(*assignment.gpus, 0U, &Gpu::memory) > 0)
            run.warn_once("'gpu-memory' is not checked, since NVML does not know the GPUs of --gpu-ids");
    }

    void carry_out(const schedule::StopCell& stop) {
        if (const auto callee = callees_.find(stop.cell); callee != callees_.end()) {
            carry_out(schedule::StopRun{callee->second, stop.at_once, stop.reason});
        } else if (const auto job = jobs_.find(stop.cell); job != jobs_.end()) {
            std::string& reason = attempts_.at(job->second).stop_reason;
            if (reason.empty()) reason = stop.reason;
            agent_.send(job->second, protocol::Cancel{stop.at_once});
        }
    }

    void carry_out(const schedule::CellDropped& dropped) {
        instance_of(dropped.cell).finish_cell(dropped.cell, {dropped.conclusion, dropped.reason});
    }

    void carry_out(const schedule::JobFinished& finished) {
        instances_.at(finished.job.run).finish_job(finished.job.job, finished.conclusion);
    }

    void carry_out(const schedule::StopRun& stop) {
        if (const auto found = instances_.find(stop.run); found != instances_.end()) {
            scheduler_.cancel_run(stop.run, found->second.cancel(stop.at_once, stop.reason), stop.at_once, stop.reason);
        }
    }

    void carry_out(const schedule::RunFinished& finished) {
        const auto node = instances_.extract(finished.run);
        const Instance& instance = node.mapped();
        const protocol::JobResult result = instance.result(finished.conclusion);
        if (const auto& caller = instance.caller()) {
            callees_.erase(*caller);
            scheduler_.finish_cell(*caller, result.conclusion);
            instance_of(*caller).finish_call(*caller, result, instance.has_run_again());
        } else {
            instance.run().finish(result.conclusion, result.reason);
            runs_.erase(instance.run().id());
        }
    }

    store::Store& store_;
    protocol::AgentLink& agent_;
    schedule::Machine machine_;
    os::EventLoop& loop_;
    Observer& observer_;
    schedule::Scheduler scheduler_;
    std::optional<Duration> deadline_;
    os::EventLoop::Handle timer_;

    std::map<store::RunId, std::unique_ptr<ActiveRun>> runs_;
    std::map<schedule::RunId, Instance> instances_;
    std::map<schedule::CellRef, schedule::RunId> callees_;
    std::map<schedule::CellRef, protocol::JobId> jobs_;
    std::map<protocol::JobId, Attempt> attempts_;
    protocol::JobId last_job_ = 0;
};

Coordinator::Coordinator(store::Store& store, protocol::AgentLink& agent, schedule::Machine machine,
                         os::EventLoop& loop, Observer& observer)
    : driver_(std::make_unique<Driver>(store, agent, std::move(machine), loop, observer)) {}

Coordinator::~Coordinator() = default;

store::RunId Coordinator::submit(Launch launch) {
    return driver_->submit(std::move(launch));
}

void Coordinator::cancel_all(bool at_once, const std::string& reason) {
    driver_->cancel_all(at_once, reason);
}

bool Coordinator::is_idle() const {
    return driver_->is_idle();
}

}  // namespace ciorch::coordinator
