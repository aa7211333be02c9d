#include "active_run.hpp"

#include <algorithm>

#include "ciorch/expr/json.hpp"

namespace ciorch::coordinator {

ActiveRun::ActiveRun(const Context& context, OpenedRun run,
                     const std::function<void(std::shared_ptr<ActiveRun>)>& on_change,
                     std::function<void(const std::string&)> cancel)
    : context_(context),
      cancel_(std::move(cancel)),
      journal_(context, run, [this, on_change] { on_change(shared_from_this()); }),
      launch_(std::move(run.launch)),
      record_(std::move(run.record)),
      claim_(std::move(run.claim)),
      contexts_(launch_.request.contexts.members()),
      event_(expr::to_json(launch_.request.contexts["github"]["event"])),
      filter_(launch_.request.matrix_terms),
      forecast_(run.histories),
      cells_(context, record_, journal_, run) {
    for (const std::string& warning : run.warnings) warn_once(warning);
}

void ActiveRun::begin() {
    journal_.note_run();
    cells_.finish_withdrawals();
    expr::Object github = launch_.request.contexts["github"].members();
    github.set("run_id", std::to_string(record_.first_id));
    github.set("run_number", std::to_string(record_.number));
    github.set("run_attempt", std::to_string(record_.attempt));
    contexts_.set("github", std::move(github));
    try {
        record_.title = trim(launch_.workflows->find(launch_.workflows->root())->run_name.text({contexts_}));
    } catch (const Error& error) {
        warn_once(fmt::format("{}: 'run-name' is not used: {}", record_.path, error.what()));
    }
}

void ActiveRun::refresh_values() {
    if (launch_.refresh_values) launch_.refresh_values(launch_);
}

void ActiveRun::approve(const std::string& approver) {
    record_.approved_by = approver;
    journal_.note_run();
}

void ActiveRun::note_sample(store::Sample sample) {
    if (std::ranges::count(record_.samples, sample.job, &store::Sample::job) > 0) return;
    if (record_.partial.empty()) record_.partial = fmt::format("'{}' is a sample", sample.job);
    record_.samples.push_back(std::move(sample));
    journal_.note_run();
}

void ActiveRun::warn_of_job(const std::string& message) {
    if (contains(record_.warnings, message)) return;
    record_.warnings.push_back(message);
    journal_.note_run();
}

void ActiveRun::note_cancellation(store::Cancellation cancellation) {
    auto& all = record_.cancellations;
    const auto earlier = std::ranges::find(all, cancellation.prefix, &store::Cancellation::prefix);
    if (earlier == all.end()) {
        all.push_back(std::move(cancellation));
    } else {
        earlier->at_once = earlier->at_once || cancellation.at_once;
    }
    journal_.note_run();
}

void ActiveRun::finish_job(const std::string& id, Conclusion conclusion) {
    const auto job = std::ranges::find(record_.jobs, id, &store::JobOutline::id);
    if (job != record_.jobs.end()) job->conclusion = conclusion;
    journal_.note_run();
}

std::string ActiveRun::finish(Conclusion conclusion, const std::string& reason) {
    record_.reason = reason;
    for (const auto& [key, serial] : cells_.unplanned()) {
        if (cells_[serial].status != Status::completed) {
            record_.reason = "the restarted server planned the run differently";
            cells_.finish(serial, {Conclusion::cancelled, record_.reason});
        }
        if (!cells_[serial].continue_on_error) conclusion = combine(conclusion, *cells_[serial].conclusion);
    }
    const bool went_well = conclusion == Conclusion::success || conclusion == Conclusion::skipped;
    std::string misuse = went_well ? filter_.unmatched_term() : "";
    record_.status = Status::completed;
    record_.conclusion = misuse.empty() || launch_.shares_selection ? conclusion : Conclusion::failure;
    if (record_.is_all_left_out()) record_.reason = "nothing has run, since skip-platforms has left it all out";
    if (!misuse.empty()) record_.reason = misuse;
    record_.tolerated = cells_.count_cells(
        [](const store::CellRecord& cell) { return cell.continue_on_error && cell.conclusion == Conclusion::failure; });
    record_.skipped = cells_.count_cells(
        [](const store::CellRecord& cell) { return cell.conclusion == Conclusion::skipped && !cell.left_out; });
    record_.reused = cells_.count_cells([](const store::CellRecord& cell) { return cell.reuse.run != 0; });
    record_.expected_end = 0;
    record_.finished_at = clock().now();
    journal_.note_end(baseline_reports(), cell_histories());
    return misuse;
}

std::optional<Strings> ActiveRun::baseline_reports() const {
    const bool is_known_commit = is_served() || launch_.request.has_uncommitted_changes.has_value();
    const bool has_verdict = record_.conclusion == Conclusion::success || record_.conclusion == Conclusion::failure;
    if (!is_known_commit || !has_verdict || !record_.partial.empty()) return std::nullopt;
    std::set<std::string> reports;
    for (const store::CellRecord& cell : cells_.all()) {
        if (!cell.reports) continue;
        if (cell.has_tests()) reports.emplace();
        for (const protocol::TableSummary& table : cell.reports->tables) reports.insert(table.name);
    }
    return Strings(reports.begin(), reports.end());
}

std::vector<store::CellHistory> ActiveRun::cell_histories() const {
    std::vector<store::CellHistory> histories;
    if (record_.provenance.trust != store::Trust::member || !launch_.request.skip_steps.empty()) return histories;
    for (const store::CellRecord& cell : cells_.all()) {
        if (auto history = forecast_.next_history(cell)) histories.push_back(std::move(*history));
    }
    // Writing them would be a noticeable part of a local run whose order hardly matters.
    const auto matters = [](const store::CellHistory& each) { return each.has_failed || each.milliseconds >= 1000; };
    if (!is_served() && forecast_.is_empty() && std::ranges::none_of(histories, matters)) histories.clear();
    return histories;
}

RunWriter::Save ActiveRun::take_changes() {
    // So that a large run does not go through all its cells for each one that ends.
    const Duration interval(
        static_cast<Duration::rep>((cells_.all().size() + (record_.jobs.size() * record_.jobs.size())) / 10));
    if (record_.status == Status::completed || record_.status == Status::queued) {
        record_.expected_end = 0;
    } else if (!forecast_.is_empty() &&
               (record_.expected_end == 0 || clock().monotonic() - estimated_at_ >= interval)) {
        estimated_at_ = clock().monotonic();
        record_.expected_end = clock().now() + forecast_.time_left(record_, cells_.all(), clock().now()).count();
    }
    return journal_.take_changes(record_, cells_.all());
}

void ActiveRun::note_saved(const SaveResult& result) {
    if (!result.lost_files.empty()) cancel_(result.lost_files);
    journal_.note_result(result);
    if (!result.run) return;
    record_.actions = result.run->actions;
    record_.revision = result.run->revision;
    context_.observer.run_saved(*result.run);
}

}  // namespace ciorch::coordinator
