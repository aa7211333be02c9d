// The part of ActiveRun that records cells.

#include <algorithm>

#include "ciorch/base/overloaded.hpp"
#include "ciorch/store/artifacts.hpp"
#include "ciorch/store/reports.hpp"

#include "active_run.hpp"

namespace ciorch::coordinator {
namespace {

/// Of a cell's steps, and of its annotations: far more than a worker sends.
constexpr std::size_t most_reports = 20'000;

void keep_environments(store::CellRecord& cell, const protocol::JobResult& result) {
    for (const auto& [key, packages] : result.environments) cell.environments[key] = packages;
}

/// Fills in what the cell knows of its attempt, and begins the next.
void add_attempt(store::CellRecord& cell, store::EarlierAttempt attempt) {
    attempt.attempt = cell.attempt++;
    attempt.agent = cell.agent;
    attempt.started_at = cell.started_at;
    attempt.finished_at = timestamp_now();
    attempt.log_start = cell.attempts.empty() ? 0 : cell.attempts.back().log_end;
    attempt.log_end = cell.log_size;
    attempt.steps = std::move(cell.steps);
    cell.attempts.push_back(std::move(attempt));
}

}  // namespace

bool ActiveRun::has_unclaimed(const std::string& key_prefix) const {
    const auto found = unclaimed_.lower_bound(key_prefix);
    return found != unclaimed_.end() && found->first.starts_with(key_prefix);
}

const store::CellRecord* ActiveRun::find_unclaimed(const std::string& key) const {
    const auto found = unclaimed_.find(key);
    return found == unclaimed_.end() ? nullptr : &cells_[found->second];
}

std::size_t ActiveRun::add_cell(const plan::Nesting& nesting, const std::string& job_id, const plan::Cell& cell) {
    if (const auto stored = unclaimed_.extract(nesting.key_prefix + cell.key)) return stored.mapped();
    const std::size_t serial = cells_.size();
    cells_.push_back({.serial = serial,
                      .id = nesting.id_prefix + job_id,
                      .cell = nesting.key_prefix + cell.key,
                      .name = nesting.name_prefix + cell.name,
                      .matrix = cell.matrix,
                      .attempt = record_.attempt,
                      .continue_on_error = cell.continue_on_error,
                      .environment = cell.environment,
                      .queued_at = cell.is_gated ? 0 : timestamp_now(),
                      .axes = nesting.axes_of(job_id, cell)});
    if (const auto found = environments_.find(cells_.back().cell); found != environments_.end())
        cells_.back().environments = found->second;
    changed(serial);
    return serial;
}

void ActiveRun::open_cell(std::size_t serial, const plan::Nesting& nesting, const plan::Cell& cell) {
    store::CellRecord& record = cells_[serial];
    if (record.queued_at != 0 || record.status != Status::queued) return;
    record.name = nesting.name_prefix + cell.name;
    record.continue_on_error = cell.continue_on_error;
    record.environment = cell.environment;
    record.queued_at = timestamp_now();
    changed(serial);
}

const store::CellRecord* ActiveRun::carry_over(std::size_t serial) {
    const auto found = keepable_.find(cells_[serial].cell);
    if (found == keepable_.end() || !launch_.earlier || cells_[serial].lease || !cells_[serial].attempts.empty())
        return nullptr;
    const store::Home& home = store_.home();
    try {
        store::share_log(home.run(launch_.earlier->id), found->second.serial, folder_, serial);
        store::Artifacts(home, record_.id).inherit({home, launch_.earlier->id}, found->first);
        store::Reports(home, record_.id).inherit({home, launch_.earlier->id}, found->second);
    } catch (const Error& error) {
        warn_once(fmt::format("{} runs again, since its files cannot be taken over: {}", found->first, error.what()));
        return nullptr;
    }
    cells_[serial] = found->second;
    cells_[serial].serial = serial;
    cells_[serial].is_kept = true;
    changed(serial);
    return &cells_[serial];
}

Duration ActiveRun::time_in_steps(std::size_t serial) const {
    const auto& steps = cells_[serial].steps;
    Timestamp longest = 0;
    for (const auto& step : steps) longest = std::max(longest, step.finished_at - steps.front().started_at);
    return Duration(longest);
}

std::vector<Approval> ActiveRun::deployment_approvals() const {
    std::vector<Approval> approvals;
    for (const store::CellRecord& cell : cells_) {
        const bool is_awaited = unapproved_.contains(cell.serial) && cell.status == Status::queued;
        if (!is_awaited && (cell.approved_by.empty() || cell.is_kept)) continue;
        auto same = std::ranges::find_if(approvals, [&](const Approval& each) { return each.covers(cell); });
        if (same == approvals.end()) same = approvals.insert(same, {Approval::job_of(cell), cell.environment});
        same->is_awaited = same->is_awaited || is_awaited;
    }
    return approvals;
}

void ActiveRun::approve_cell(std::size_t serial, const std::string& approver) {
    unapproved_.erase(serial);
    cells_[serial].approved_by = approver;
    cells_[serial].queued_at = timestamp_now();
    changed(serial);
}

void ActiveRun::start_cell(std::size_t serial, const schedule::Machine& machine, std::string agent,
                           store::Lease lease) {
    store::CellRecord& cell = cells_[serial];
    measure_log(serial);
    record_.status = cell.status = Status::in_progress;
    cell.platform = machine.platform();
    cell.isolation = machine.isolates ? "sandbox" : "host";
    cell.stands_in_for.clear();
    cell.gpus = machine.gpus;
    std::erase_if(cell.gpus, [&](const Gpu& gpu) { return !contains(lease.gpu_ids, gpu.id); });
    cell.agent = std::move(agent);
    cell.lease = std::move(lease);
    cell.started_at = timestamp_now();
    changed(serial);
}

void ActiveRun::lease_cell(std::size_t serial, store::Lease lease) {
    cells_[serial].agent.clear();
    cells_[serial].lease = std::move(lease);
    changed(serial);
}

void ActiveRun::record(std::size_t serial, const protocol::JobEvent& event) {
    store::CellRecord& cell = cells_[serial];
    ++cell.lease->events;
    if (is_served()) {
        unsaved_.insert(serial);
        save_soon();
    }
    std::visit(Overloaded{[&](const protocol::LogChunk& chunk) { write_log(serial, chunk.text); },
                          [&](const protocol::StepReport& step) {
                              if (step.number >= cell.steps.size() && cell.steps.size() < most_reports)
                                  cell.steps.emplace_back();
                              cell.steps[std::min(step.number, cell.steps.size() - 1)] = step;
                              changed(serial);
                          },
                          [&](const protocol::Annotation& annotation) {
                              if (cell.annotations.size() < most_reports) cell.annotations.push_back(annotation);
                          },
                          [&](const protocol::Waiting& waiting) {
                              cell.lease->is_waiting = waiting.is_waiting;
                              if (!waiting.is_waiting) cell.started_at = timestamp_now();
                              changed(serial);
                          },
                          [&](const protocol::Platform& platform) { record_platform(serial, platform); },
                          [](const protocol::JobResult&) {}},
               event);
}

void ActiveRun::record_platform(std::size_t serial, const protocol::Platform& platform) {
    store::CellRecord& cell = cells_[serial];
    if (!platform.name.empty()) cell.platform = platform.name;
    if (!platform.isolation.empty()) cell.isolation = platform.isolation;
    cell.stands_in_for = platform.stands_in_for;
    changed(serial);
    if (platform.stands_in_for.empty()) return;
    warn_once(printable(fmt::format("{} stands in for '{}': {}", cell.platform, cell.stands_in_for, platform.reason)));
    cell.platform += " in place of " + cell.stands_in_for;
}

store::LogWriter& ActiveRun::log_of(std::size_t serial) {
    const auto [log, is_new] = logs_.try_emplace(serial, folder_, serial, launch_.request.log_cap);
    store::CellRecord& cell = cells_[serial];
    // Only the holder of a lease sends again what the log holds beyond the record.
    if (is_new && launch_.adopted && cell.lease) {
        cell.log_size = log->second.resume(cell.log_size);
    } else if (is_new && (launch_.adopted || cell.log_size > 0)) {
        cell.log_size = log->second.resume(std::numeric_limits<std::uint64_t>::max());
    }
    return log->second;
}

void ActiveRun::measure_log(std::size_t serial) {
    logs_.erase(serial);
    if (launch_.adopted && !unwritten_.contains(serial)) log_of(serial);
    logs_.erase(serial);
}

void ActiveRun::write_log(std::size_t serial, std::string_view text) {
    store::CellRecord& cell = cells_[serial];
    try {
        if (!unwritten_.contains(serial)) log_of(serial).append(text);
    } catch (const Error& error) {
        if (is_served()) {
            unwritten_[serial].offset = cell.log_size;
        } else {
            warn_once(fmt::format("the stored logs of run {} are not complete: {}", record_.id, error.what()));
        }
    }
    if (const auto held = unwritten_.find(serial); held != unwritten_.end()) held->second.text += text;
    cell.log_size += text.size();
    observer_.cell_wrote(record_, cell, text);
}

void ActiveRun::catch_up_logs() {
    for (; !unwritten_.empty(); unwritten_.erase(unwritten_.begin())) {
        const auto& [serial, held] = *unwritten_.begin();
        logs_.erase(serial);
        store::LogWriter log(folder_, serial, launch_.request.log_cap);
        log.resume(held.offset);
        log.append(held.text);
    }
}

void ActiveRun::withdraw_cell(std::size_t serial, const std::string& loss) {
    if (!loss.empty()) ++cells_[serial].losses;
    requeue_cell(serial,
                 loss.empty() ? std::nullopt : std::optional(store::EarlierAttempt{.reason = loss, .is_lost = true}));
}

void ActiveRun::retry_cell(std::size_t serial, protocol::JobResult result) {
    keep_environments(cells_[serial], result);
    requeue_cell(serial,
                 store::EarlierAttempt{.reason = std::move(result.reason), .reports = std::move(result.reports)});
}

void ActiveRun::requeue_cell(std::size_t serial, std::optional<store::EarlierAttempt> earlier) {
    store::CellRecord& cell = cells_[serial];
    cell.lease.reset();
    measure_log(serial);
    std::string& notice = withdrawn_[serial];
    if (earlier) {
        add_attempt(cell, *earlier);
        notice += fmt::format("\n##[warning]{}; attempt {} starts here\n", printable(earlier->reason), cell.attempt);
    }
    cell.status = Status::queued;
    cell.steps.clear();
    cell.annotations.clear();
    cell.started_at = 0;
    cell.queued_at = timestamp_now();
    changed(serial);
    if (!save() && !is_served()) clear_after_attempts();
}

void ActiveRun::clear_after_attempts() {
    for (const auto& [serial, notice] : std::exchange(withdrawn_, {})) {
        const store::CellRecord& cell = cells_[serial];
        if (!notice.empty()) write_log(serial, notice);
        logs_.erase(serial);
        const bool has_failed = !cell.attempts.empty() && !cell.attempts.back().is_lost;
        try {
            store::Artifacts(store_.home(), record_.id)
                .withdraw(cell.cell, has_failed ? fmt::format("-attempt-{}", cell.attempts.back().attempt) : "");
        } catch (const Error& error) {
            warn_once(
                fmt::format("the artifacts of {} in run {} are not undone: {}", cell.cell, record_.id, error.what()));
        }
        changed(serial);
    }
}

void ActiveRun::finish_cell(std::size_t serial, protocol::JobResult result) {
    logs_.erase(serial);
    cells_[serial].outputs = std::move(result.outputs);
    cells_[serial].reports = std::move(result.reports);
    keep_environments(cells_[serial], result);
    cells_[serial].complete(result.conclusion, std::move(result.reason), timestamp_now());
    changed(serial);
}

void ActiveRun::leave_out_cell(std::size_t serial, const std::string& reason) {
    cells_[serial].left_out = true;
    ++record_.left_out;
    if (record_.partial.empty()) record_.partial = "skip-platforms has left cells out";
    finish_cell(serial, {Conclusion::skipped, reason});
}

}  // namespace ciorch::coordinator
