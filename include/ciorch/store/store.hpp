#pragma once

#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <vector>

#include "ciorch/protocol/supplies.hpp"
#include "ciorch/store/expiry_clock.hpp"
#include "ciorch/store/records.hpp"

namespace ciorch::store {

class Database;

struct RunFilter {
    std::size_t limit = std::numeric_limits<std::size_t>::max();
    RunId before = std::numeric_limits<RunId>::max();
    /// Unset for all runs, local ones too.
    std::optional<Strings> repositories;
    /// Whether the runs of uploaded working trees are among those of `repositories`.
    bool shows_trees = true;

    // Each of these is empty for any.
    std::string directory;
    /// A file's name or path, or a workflow's name.
    std::string workflow;
    /// In full, or a branch's or a tag's name.
    Strings refs;
    std::string event;
    /// Conclusions, and the statuses of runs that have none.
    Strings results;
};

struct CellFilter {
    /// These two are empty for any.
    std::vector<std::size_t> serials;
    std::string key;
    /// Annotations or step summaries.
    bool needs_notes = false;
    bool needs_page = false;
    bool needs_tables = false;
    std::size_t offset = 0;
    std::size_t limit = std::numeric_limits<std::size_t>::max();
};

struct CellPage {
    std::vector<CellRecord> cells;
    /// With those of the other pages.
    std::size_t total = 0;
};

/// Runs that may be each other's baselines.
struct Lineage {
    /// As in coordinator::Grant.
    std::string repository;
    std::string ref;
    /// A file's name or path, or a workflow's name.
    std::string workflow;
};

/// The history of runs, which any number of threads and processes may use at once. All of it throws Error.
class Store {
public:
    /// Refuses a store that a later version wrote.
    explicit Store(Home home);
    ~Store();

    const Home& home() const { return home_; }

    /// Gives `run` its id and folder, and a number unless it has one. A local run counts as alive while the returned
    /// descriptor is open; after that, readers complete what it left unfinished as cancelled.
    os::Fd add_run(RunRecord& run, const Json& request);
    /// All or nothing. It raises the run's revision.
    void save(RunRecord& run, const std::vector<const CellRecord*>& cells);
    /// Completes a run that nobody drives, and cancels its unfinished cells.
    void abandon(RunRecord& run, Conclusion conclusion, const std::string& reason, Timestamp time);
    void remove_run(RunId id);
    /// What has been saved outlives a power cut from now on.
    void flush_to_disk() const;

    /// Newest first.
    std::vector<RunRecord> runs(const RunFilter& filter);
    /// Newest first, with only a few in memory at a time. `visit` may change the store.
    void for_each_run(const std::function<void(RunRecord&)>& visit);
    /// Those above `after`, oldest first.
    std::vector<RunId> run_ids(RunId after);
    std::optional<RunRecord> find_run(RunId id);
    /// The newest in a working tree that holds `folder`, or else the newest of all.
    std::optional<RunRecord> last_run(const Path& folder);
    /// Those that were saved after the run had the revision `since`.
    std::vector<CellRecord> cells(RunId id, std::int64_t since = -1);
    /// The same, but sooner, with only their names, axes, state, times and earlier attempts.
    std::vector<CellRecord> brief_cells(RunId id, std::int64_t since = -1);
    CellPage find_cells(RunId id, const CellFilter& filter);
    std::optional<CellRecord> find_cell(RunId id, std::size_t serial);
    Json request(RunId id);
    void replace_request(RunId id, const Json& request);
    /// Those that a server has runs of.
    Strings repositories();

    /// Offers a whole run that has ended as a baseline. `reports` has the name of each table, and "" for tests.
    void offer_baseline(const RunRecord& run, const std::string& repository, const Strings& reports);
    /// Puts it before all that have started so far. False when it was never offered.
    bool accept_baseline(RunRecord& run, const std::string& acceptor);
    /// Those for the query's purpose and table, the latest first. An attempt of the run `asker` counts only when it was
    /// accepted.
    std::vector<RunId> find_baselines(const Lineage& lineage, const protocol::BaselineQuery& query, RunId asker);
    /// Those that tables are compared with now.
    std::vector<RunId> current_baselines();
    /// Those that have these axes in any order.
    std::vector<CellRecord> cells_with_tables(RunId id, const workflow::Pairs& axes);

    // A server's runs, oldest first.
    std::vector<RunRecord> unfinished_runs();
    std::vector<RunRecord> runs_of_delivery(std::int64_t delivery);
    std::vector<RunRecord> runs_of_commit(const std::string& repository, const std::string& commit);

    /// A run has each duty from when it is added until end_duty(). The state is the caller's own.
    std::vector<RunId> runs_with(Duty duty, const std::string& repository);
    StringMap duty_state(RunId id, Duty duty);
    void save_duty_state(RunId id, Duty duty, const StringMap& state);
    void end_duty(RunId id, Duty duty);

    std::vector<Habit> habits(const std::string& repository, const std::string& path);
    std::vector<Habit> habits_on(const std::string& agent);
    /// Each goes over the earlier one of its cell. Of other cells, only the latest are kept.
    void save_habits(const std::string& repository, const std::string& path, const std::vector<Habit>& habits);

    /// Reads the system's clock, and notes that for later callers if the disk has room. add_run() does so too.
    ExpiryClock expiry_clock();

    /// Throws when the database is damaged.
    void check_integrity();
    /// Writes a consistent copy of the database to a new file.
    void copy_to(const Path& file);

private:
    std::optional<RunRecord> read_run(RunId id);
    RunRecord settle(RunRecord run);

    Home home_;
    std::unique_ptr<Database> database_;
};

}  // namespace ciorch::store
