#include "cell_records.hpp"

#include <algorithm>

#include "ciorch/base/overloaded.hpp"

namespace ciorch::coordinator {
namespace {

/// Of a cell's steps, and of its annotations: far more than a worker sends.
constexpr std::size_t most_reports = 20'000;

void keep_environments(store::CellRecord& cell, const protocol::JobResult& result) {
    for (const auto& [key, packages] : result.environments) cell.environments[key] = packages;
}

void queue_again(store::CellRecord& cell, Timestamp now) {
    if (cell.first_queued_at == 0) cell.first_queued_at = cell.queued_at;
    cell.queued_at = now;
}

}  // namespace

CellRecords::CellRecords(const Context& context, store::RunRecord& run, RunJournal& journal, OpenedRun& opened)
    : context_(context),
      run_(run),
      journal_(journal),
      cells_(std::move_iterator(opened.cells.begin()), std::move_iterator(opened.cells.end())),
      log_sizes_(std::move(opened.log_sizes)),
      keepable_(std::move(opened.keepable)),
      environments_(std::move(opened.environments)),
      waiting_since_(cells_.size()) {
    for (const store::CellRecord& cell : cells_) {
        unplanned_[cell.cell] = cell.serial;
        if (cell.status == Status::queued && cell.queued_at != 0)
            waiting_since_[cell.serial] =
                context.store.clock().monotonic() - Duration(std::max<Timestamp>(now() - cell.queued_at, 0));
    }
}

void CellRecords::finish_withdrawals() {
    for (const store::CellRecord& cell : cells_) {
        if (cell.status == Status::queued && !cell.attempts.empty()) withdraw(cell.serial, {});
    }
}

void CellRecords::changed(std::size_t serial) {
    journal_.note_cell(serial);
    context_.observer.cell_changed(run_, cells_[serial]);
}

void CellRecords::begin_wait(std::size_t serial) {
    waiting_since_[serial] = context_.store.clock().monotonic();
}

void CellRecords::end_wait(std::size_t serial) {
    const auto since = std::exchange(waiting_since_[serial], std::nullopt);
    if (!since || unapproved_.contains(serial)) return;
    std::optional<std::int64_t>& total = cells_[serial].queue_milliseconds;
    total = total.value_or(0) + (context_.store.clock().monotonic() - *since).count();
}

bool CellRecords::has_unplanned(const std::string& key_prefix) const {
    const auto found = unplanned_.lower_bound(key_prefix);
    return found != unplanned_.end() && found->first.starts_with(key_prefix);
}

const store::CellRecord* CellRecords::find_unplanned(const std::string& key) const {
    const auto found = unplanned_.find(key);
    return found == unplanned_.end() ? nullptr : &cells_[found->second];
}

std::size_t CellRecords::add(const plan::Nesting& nesting, const std::string& job_id, const plan::Cell& cell) {
    if (const auto stored = unplanned_.extract(nesting.key_prefix + cell.key)) return stored.mapped();
    const std::size_t serial = cells_.size();
    cells_.push_back({.serial = serial,
                      .id = nesting.id_prefix + job_id,
                      .cell = nesting.key_prefix + cell.key,
                      .name = nesting.name_prefix + cell.name,
                      .matrix = cell.matrix,
                      .attempt = run_.attempt,
                      .continue_on_error = cell.continue_on_error,
                      .environment = cell.environment,
                      .queued_at = cell.is_gated ? 0 : now(),
                      .axes = nesting.axes_of(job_id, cell),
                      .cpus = cell.demand.resources.cpus,
                      .shard = cell.shard});
    if (const auto found = environments_.find(cells_.back().cell); found != environments_.end())
        cells_.back().environments = found->second;
    waiting_since_.emplace_back();
    if (!cell.is_gated) begin_wait(serial);
    changed(serial);
    return serial;
}

void CellRecords::open(std::size_t serial, const plan::Nesting& nesting, const plan::Cell& cell) {
    store::CellRecord& record = cells_[serial];
    if (record.queued_at != 0 || record.status != Status::queued) return;
    record.name = nesting.name_prefix + cell.name;
    record.continue_on_error = cell.continue_on_error;
    record.environment = cell.environment;
    record.cpus = cell.demand.resources.cpus;
    record.queued_at = now();
    begin_wait(serial);
    changed(serial);
}

void CellRecords::carry_over(std::size_t serial) {
    store::CellRecord& cell = cells_[serial];
    const auto found = keepable_.find(cell.cell);
    if (found == keepable_.end() || cell.lease || !cell.attempts.empty()) return;
    journal_.keep_files(serial, found->second);
    cell = found->second;
    cell.serial = serial;
    cell.is_kept = true;
    count_if_resumed(cell);
    changed(serial);
}

Duration CellRecords::time_in_steps(std::size_t serial) const {
    const auto& steps = cells_[serial].steps;
    Timestamp longest = 0;
    for (const auto& step : steps) longest = std::max(longest, step.finished_at - steps.front().started_at);
    return Duration(longest);
}

std::size_t CellRecords::count_cells(const std::function<bool(const store::CellRecord&)>& test) const {
    std::set<std::string> keys;
    for (const store::CellRecord& cell : cells_) {
        if (test(cell)) keys.insert(cell.whole_key());
    }
    return keys.size();
}

std::vector<Approval> CellRecords::deployment_approvals() const {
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

void CellRecords::ask_for_approval(std::size_t serial) {
    unapproved_.insert(serial);
    context_.observer.approval_asked(run_, {Approval::job_of(cells_[serial]), cells_[serial].environment, true});
}

void CellRecords::approve(std::size_t serial, const std::string& approver) {
    unapproved_.erase(serial);
    cells_[serial].approved_by = approver;
    queue_again(cells_[serial], now());
    begin_wait(serial);
    changed(serial);
}

void CellRecords::start(std::size_t serial, const schedule::Machine& machine, std::string agent, store::Lease lease) {
    store::CellRecord& cell = cells_[serial];
    end_wait(serial);
    run_.status = cell.status = Status::in_progress;
    cell.platform = machine.platform();
    cell.isolation = machine.isolates ? "sandbox" : "host";
    cell.stands_in_for.clear();
    cell.gpus = machine.gpus;
    std::erase_if(cell.gpus, [&](const Gpu& gpu) { return !contains(lease.gpu_ids, gpu.id); });
    cell.agent = std::move(agent);
    cell.lease = std::move(lease);
    cell.started_at = now();
    changed(serial);
}

void CellRecords::lease(std::size_t serial, store::Lease lease) {
    cells_[serial].agent.clear();
    cells_[serial].lease = std::move(lease);
    changed(serial);
}

void CellRecords::note_token(std::size_t serial) {
    cells_[serial].lease->awaits_token = false;
    cells_[serial].started_at = now();
    changed(serial);
}

void CellRecords::record(std::size_t serial, const protocol::JobEvent& event) {
    store::CellRecord& cell = cells_[serial];
    ++cell.lease->events;
    if (run_.provenance.is_served()) journal_.note_cell(serial);
    std::visit(Overloaded{[&](const protocol::LogChunk& chunk) {
                              journal_.append_log({serial, cell.log_size, std::string(chunk.text)});
                              cell.log_size += chunk.text.size();
                              context_.observer.cell_wrote(run_, cell, chunk.text);
                          },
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
                              waiting.is_waiting ? begin_wait(serial) : end_wait(serial);
                              if (!waiting.is_waiting) cell.started_at = now();
                              changed(serial);
                          },
                          [&](const protocol::Platform& platform) { record_platform(serial, platform); },
                          [&](const protocol::MadeRefs& made) { context_.observer.refs_made(run_, cell, made.names); },
                          [](const protocol::JobResult&) {}},
               event);
}

void CellRecords::record_platform(std::size_t serial, const protocol::Platform& platform) {
    store::CellRecord& cell = cells_[serial];
    if (!platform.name.empty()) cell.platform = platform.name;
    if (!platform.isolation.empty()) cell.isolation = platform.isolation;
    cell.stands_in_for = platform.stands_in_for;
    changed(serial);
    if (platform.stands_in_for.empty()) return;
    journal_.warn_once(
        printable(fmt::format("{} stands in for '{}': {}", cell.platform, cell.stands_in_for, platform.reason)));
    cell.platform += " in place of " + cell.stands_in_for;
}

void CellRecords::end_lease(std::size_t serial) {
    store::CellRecord& cell = cells_[serial];
    cell.lease.reset();
    // Nobody sends again what an earlier server has written beyond the record.
    if (const auto written = log_sizes_.extract(serial)) cell.log_size = std::max(cell.log_size, written.mapped());
    if (cell.log_size > 0) journal_.close_log(serial);
}

void CellRecords::withdraw(std::size_t serial, const std::string& notice) {
    store::CellRecord& cell = cells_[serial];
    const bool has_failed = !cell.attempts.empty() && !cell.attempts.back().is_lost;
    const std::string line = notice.empty() ? "" : fmt::format("\n##[warning]{}\n", printable(notice));
    journal_.withdraw({cell.cell,
                       has_failed ? fmt::format("-attempt-{}", cell.attempts.back().attempt) : "",
                       {serial, cell.log_size, line}});
    cell.log_size += line.size();
    if (!line.empty()) context_.observer.cell_wrote(run_, cell, line);
}

void CellRecords::put_back(std::size_t serial, const std::string& notice) {
    store::CellRecord& cell = cells_[serial];
    end_lease(serial);
    end_wait(serial);
    cell.status = Status::queued;
    cell.steps.clear();
    cell.annotations.clear();
    cell.started_at = 0;
    queue_again(cell, now());
    begin_wait(serial);
    changed(serial);
    withdraw(serial, notice);
}

void CellRecords::begin_next_attempt(std::size_t serial, store::EarlierAttempt attempt) {
    store::CellRecord& cell = cells_[serial];
    end_lease(serial);
    attempt.attempt = cell.attempt++;
    attempt.agent = cell.agent;
    attempt.started_at = cell.started_at;
    attempt.finished_at = now();
    attempt.log_start = cell.attempts.empty() ? 0 : cell.attempts.back().log_end;
    attempt.log_end = cell.log_size;
    attempt.steps = std::move(cell.steps);
    cell.attempts.push_back(std::move(attempt));
    put_back(serial, fmt::format("{}; attempt {} starts here", cell.attempts.back().reason, cell.attempt));
}

void CellRecords::lose(std::size_t serial, const std::string& reason) {
    ++cells_[serial].losses;
    begin_next_attempt(serial, {.reason = reason, .is_lost = true});
}

void CellRecords::retry(std::size_t serial, protocol::JobResult result) {
    keep_environments(cells_[serial], result);
    begin_next_attempt(serial, {.reason = std::move(result.reason), .reports = std::move(result.reports)});
}

void CellRecords::finish(std::size_t serial, protocol::JobResult result) {
    end_lease(serial);
    if (result.conclusion != Conclusion::skipped) end_wait(serial);
    cells_[serial].outputs = std::move(result.outputs);
    cells_[serial].reports = std::move(result.reports);
    cells_[serial].versions = std::move(result.versions);
    cells_[serial].reuse = std::move(result.reuse);
    cells_[serial].resume = std::move(result.resume);
    count_if_resumed(cells_[serial]);
    // It may have used what a resumed job has made.
    if (run_.resumed > 0 && result.conclusion == Conclusion::success) cells_[serial].reuse.key.clear();
    keep_environments(cells_[serial], result);
    cells_[serial].complete(result.conclusion, std::move(result.reason), now());
    changed(serial);
}

void CellRecords::count_if_resumed(const store::CellRecord& cell) {
    if (cell.resume.run == 0) return;
    run_.resumed = count_cells([](const store::CellRecord& each) { return each.resume.run != 0; });
    if (run_.partial.empty()) run_.partial = store::RunRecord::partial_by_resuming;
}

void CellRecords::leave_out(std::size_t serial, const std::string& reason) {
    cells_[serial].left_out = true;
    if (left_out_.insert(cells_[serial].whole_key()).second) ++run_.left_out;
    if (run_.partial.empty()) run_.partial = "skip-platforms has left cells out";
    finish(serial, {Conclusion::skipped, reason});
}

}  // namespace ciorch::coordinator
