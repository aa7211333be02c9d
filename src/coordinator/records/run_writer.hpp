#pragma once

#include <deque>
#include <map>

#include "ciorch/coordinator/opened_run.hpp"
#include "ciorch/coordinator/run_notes.hpp"

namespace ciorch::coordinator {

struct LogPiece {
    std::size_t serial = 0;
    std::uint64_t offset = 0;
    std::string text;
};

/// What has happened to a run since its last save.
struct RunChanges {
    /// A cell that has gone back to the queue. Its log and artifacts stay as they are until the store knows that, since
    /// a restarted server would go on with the old attempt.
    struct Withdrawal {
        std::string cell;
        /// As for Artifacts::withdraw().
        std::string suffix;
        LogPiece notice;
    };

    store::RunRecord run;
    std::vector<store::CellRecord> cells;
    /// The cells of the earlier attempt whose files are taken over, by their serials now.
    std::map<std::size_t, store::CellRecord> kept;
    std::vector<Withdrawal> withdrawals;
    /// For a run that has ended: the reports for which it may be a baseline, and what later runs are to know.
    std::optional<Strings> baseline_reports;
    std::vector<store::CellHistory> histories;
};

struct SaveResult {
    /// As it is stored; unset when the store is behind.
    std::optional<store::RunRecord> run;
    /// Whether the files of all kept and withdrawn cells are in order.
    bool has_files = false;
    /// Why the run cannot go on, when its own files or a kept cell's will never be there.
    std::string lost_files;
    Strings warnings;
};

/// Writes one run to the store, on the executor that may block. It keeps what it cannot write for the next save.
class RunWriter {
public:
    RunWriter(store::RunStore& store, const OpenedRun& run);

    void append_log(LogPiece piece);
    void close_log(std::size_t serial) { logs_.erase(serial); }

    struct Save {
        std::shared_ptr<RunWriter> writer;
        RunChanges changes;
    };
    /// Saves the records of all or of none. Otherwise a crash could leave one run holding a concurrency group or a
    /// GPU that another has not yet given up. The results are in the same order.
    static std::vector<SaveResult> save_all(store::RunStore& store, std::vector<Save> saves);

private:
    void merge(RunChanges changes);
    void warn_of_lag(const std::exception& error);
    SaveResult finish_save(bool is_saved);

    /// These throw Error.
    void write_log(const LogPiece& piece);
    void write_files();
    /// Every run waits while this throws, so it gives up on a fault that lasts and is not temporary.
    void write_files_or_give_up();
    store::RunUpdate prepare_record();

    void withdraw_cells();
    /// Makes a failure a warning.
    void attempt(std::string_view loss, const std::function<void()>& work);

    store::RunStore& store_;
    store::RunId id_;
    bool is_served_;
    Grant grant_;
    std::uint64_t log_cap_;
    bool has_notes_;
    std::map<std::size_t, store::LogWriter> logs_;
    /// Of a server's run, which is not saved before these are. Agents send only so much more until then.
    std::deque<LogPiece> unwritten_;
    RunChanges unsaved_;
    std::map<std::size_t, store::CellRecord> unsaved_cells_;
    std::string lost_files_;
    /// When write_files() began to fail with errors that are not temporary, and why it is no longer tried.
    std::optional<Duration> failing_since_;
    std::string why_given_up_;
    std::set<std::string> warnings_;
};

/// What the jobs of a run need before they start. Throws Error.
void write_first_notes(store::RunStore& store, const store::RunRecord& run, const Grant& grant);

}  // namespace ciorch::coordinator
