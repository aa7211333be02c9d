#pragma once

#include <set>

#include "ciorch/coordinator/coordinator.hpp"

#include "run_writer.hpp"

namespace ciorch::coordinator {

/// Collects the changes of one run in the loop, until RunSaver takes them to the run's writer.
class RunJournal {
public:
    /// `on_change` is called when there is something to save, and there was nothing before.
    RunJournal(const Context& context, const OpenedRun& run, std::function<void()> on_change);

    void note_run();
    void note_cell(std::size_t serial);
    /// It goes to the writer at once.
    void append_log(LogPiece piece);
    void close_log(std::size_t serial);
    void keep_files(std::size_t serial, store::CellRecord earlier);
    void withdraw(RunChanges::Withdrawal withdrawal);
    void note_end(std::optional<Strings> baseline_reports, std::vector<store::CellHistory> histories);
    void warn_once(const std::string& message);

    /// Whether a job that started now could miss a kept cell's artifacts, or see a withdrawn attempt's.
    bool lacks_files() const { return files_done_ < files_asked_; }

    /// All that is not yet saved, for the store's executor. Its result must come to note_result() before the next.
    RunWriter::Save take_changes(const store::RunRecord& run, const Cells& cells);
    void note_result(const SaveResult& result);

private:
    const Context& context_;
    std::shared_ptr<RunWriter> writer_;
    std::function<void()> on_change_;
    bool has_changed_ = false;
    std::set<std::size_t> changed_cells_;
    RunChanges changes_;
    /// Counts of the changes to files.
    std::size_t files_asked_ = 0;
    std::size_t files_taken_ = 0;
    std::size_t files_done_ = 0;
    std::set<std::string> warnings_;
};

}  // namespace ciorch::coordinator
