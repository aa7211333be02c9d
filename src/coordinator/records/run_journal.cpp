#include "run_journal.hpp"

namespace ciorch::coordinator {

RunJournal::RunJournal(const Context& context, const OpenedRun& run, std::function<void()> on_change)
    : context_(context), writer_(std::make_shared<RunWriter>(context.store, run)), on_change_(std::move(on_change)) {}

void RunJournal::note_run() {
    if (!std::exchange(has_changed_, true)) on_change_();
}

void RunJournal::note_cell(std::size_t serial) {
    changed_cells_.insert(serial);
    note_run();
}

void RunJournal::append_log(LogPiece piece) {
    context_.store_executor.post(
        [writer = writer_, piece = std::move(piece)]() mutable { writer->append_log(std::move(piece)); });
}

void RunJournal::close_log(std::size_t serial) {
    context_.store_executor.post([writer = writer_, serial] { writer->close_log(serial); });
}

void RunJournal::keep_files(std::size_t serial, store::CellRecord earlier) {
    changes_.kept.emplace(serial, std::move(earlier));
    ++files_asked_;
    note_run();
}

void RunJournal::withdraw(RunChanges::Withdrawal withdrawal) {
    changes_.withdrawals.push_back(std::move(withdrawal));
    ++files_asked_;
    note_run();
}

void RunJournal::note_end(std::optional<Strings> baseline_reports, std::vector<store::CellHistory> histories) {
    changes_.baseline_reports = std::move(baseline_reports);
    changes_.histories = std::move(histories);
    note_run();
}

void RunJournal::warn_once(const std::string& message) {
    if (warnings_.insert(message).second) context_.observer.warn(message);
}

RunWriter::Save RunJournal::take_changes(const store::RunRecord& run, const Cells& cells) {
    has_changed_ = false;
    files_taken_ = files_asked_;
    changes_.run = run;
    changes_.cells.reserve(changed_cells_.size());
    for (const std::size_t serial : std::exchange(changed_cells_, {})) changes_.cells.push_back(cells[serial]);
    return {writer_, std::exchange(changes_, {})};
}

void RunJournal::note_result(const SaveResult& result) {
    for (const std::string& warning : result.warnings) warn_once(warning);
    if (result.has_files) files_done_ = files_taken_;
    if (!result.run || !result.has_files) note_run();
}

}  // namespace ciorch::coordinator
