#include "ciorch/schedule/scheduler.hpp"

#include "state.hpp"

namespace ciorch::schedule {

Scheduler::Scheduler(WaitLimits wait_limits) : state_(std::make_unique<State>(wait_limits)) {}
Scheduler::~Scheduler() = default;

MachineId Scheduler::add_machine(Machine machine) {
    return state_->queue.add_machine(std::move(machine));
}

void Scheduler::update_machine(MachineId id, Machine machine) {
    state_->queue.update_machine(id, std::move(machine));
    state_->drop_refused_cells();
}

void Scheduler::close_machine(MachineId id, std::string why_closed) {
    state_->queue.close_machine(id, std::move(why_closed));
}

void Scheduler::remove_machine(MachineId id) {
    state_->queue.remove_machine(id);
    state_->drop_refused_cells();
}

void Scheduler::note_environments(MachineId id, const Strings& environments) {
    state_->queue.note_environments(id, environments);
}

void Scheduler::set_rebuilding(bool is_rebuilding) {
    state_->set_rebuilding(is_rebuilding);
}

RunId Scheduler::add_run(const std::vector<std::vector<std::size_t>>& needs, RunOptions options) {
    return state_->add_run(needs, std::move(options));
}

bool Scheduler::approve(RunId run) {
    return state_->approve(run);
}

bool Scheduler::approve(CellRef cell) {
    return state_->approve(cell);
}

void Scheduler::advance(Duration now) {
    state_->advance(now);
}

void Scheduler::expand(JobRef job, Expansion expansion) {
    state_->expand(job, std::move(expansion));
}

bool Scheduler::is_gated(CellRef cell) const {
    return state_->is_gated(cell);
}

void Scheduler::open_cell(CellRef cell, CellRequest request) {
    state_->open_cell(cell, std::move(request));
}

void Scheduler::stop_cell(CellRef cell, const std::string& reason) {
    state_->stop_cell(cell, false, reason);
}

void Scheduler::finish_cell(CellRef cell, Conclusion conclusion) {
    state_->finish_cell(cell, conclusion);
}

void Scheduler::requeue(CellRef cell) {
    state_->requeue(cell);
}

void Scheduler::set_waiting(CellRef cell, bool is_waiting) {
    state_->set_waiting(cell, is_waiting);
}

void Scheduler::cancel_run(RunId run, const std::set<std::size_t>& spared, bool at_once, const std::string& reason) {
    state_->cancel_run(run, spared, at_once, reason);
}

std::string Scheduler::awaited_by(CellRef cell) const {
    return state_->awaited_by(cell);
}

std::string Scheduler::awaited_by(RunId run) const {
    return state_->awaited_by(run);
}

std::optional<Decision> Scheduler::next_decision() {
    return state_->next_decision();
}

std::optional<Duration> Scheduler::next_deadline() const {
    return state_->next_deadline();
}

}  // namespace ciorch::schedule
