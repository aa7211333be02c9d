#pragma once

#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <vector>

#include "ciorch/protocol/job_storage.hpp"
#include "ciorch/store/artifacts.hpp"
#include "ciorch/store/expiry_clock.hpp"
#include "ciorch/store/logs.hpp"
#include "ciorch/store/records.hpp"
#include "ciorch/store/reports.hpp"

namespace ciorch::store {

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
    /// With `shows_trees`, the repositories of which they are not shown all the same.
    Strings hides_trees_of;
};

/// What a RunFilter can choose among, each in order. The member names are the public JSON.
struct RunChoices {
    Strings repositories;
    Strings workflows;
    Strings refs;
    Strings events;
};
BOOST_DESCRIBE_STRUCT(RunChoices, (), (repositories, workflows, refs, events))

/// A cell that names a deployment environment.
struct Deployment {
    /// A later one has a higher id.
    std::int64_t id = 0;
    RunId run = 0;
    std::size_t serial = 0;
};
BOOST_DESCRIBE_STRUCT(Deployment, (), (id, run, serial))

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

/// A run's record, with the cells that have changed since it was last saved.
struct RunUpdate {
    RunRecord* run;
    std::vector<const CellRecord*> cells;
};

/// Runs that may be each other's baselines.
struct Lineage {
    /// As in coordinator::Grant.
    std::string repository;
    std::string ref;
    /// A file's name or path, or a workflow's name.
    std::string workflow;
};

/// The history of runs, which any number of threads and processes may use at once. All of it throws Error, and
/// TemporaryError while the database is busy or has no room.
///
/// A run is added, saved any number of times by the one who drives it, and last saved as completed. Its blobs go with
/// it.
class RunStore {
public:
    virtual ~RunStore() = default;

    const Storage& storage() const { return storage_; }
    /// With the sources, mirrors and actions.
    const Home& home() const { return storage_.data; }
    const Clock& clock() const { return clock_; }
    BlobStore& blobs() const { return *blobs_; }
    Log log(RunId run, std::size_t serial) const { return {*blobs_, run, serial}; }
    Artifacts artifacts(RunId run) const { return {*blobs_, clock_, run}; }
    Reports reports(RunId run) const { return {*blobs_, run}; }

    /// Gives `run` its id, and a number unless it has one. A local run counts as alive while the returned
    /// lock is held; after that, readers complete what it left unfinished as cancelled.
    virtual BlobStore::Lock add_run(RunRecord& run, const Json& request) = 0;
    /// All or nothing. It raises each run's revision.
    virtual void save_all(const std::vector<RunUpdate>& updates) = 0;
    void save(RunRecord& run, std::vector<const CellRecord*> cells) { save_all({{&run, std::move(cells)}}); }
    /// Completes a run that nobody drives, and cancels its unfinished cells.
    void abandon(RunRecord& run, Conclusion conclusion, const std::string& reason, Timestamp time);
    virtual void remove_run(RunId id) = 0;
    /// What has been saved outlives a power cut from now on.
    virtual void flush_to_disk() = 0;

    /// Newest first.
    virtual std::vector<RunRecord> runs(const RunFilter& filter) = 0;
    /// Of all the runs that the filter's `repositories`, `shows_trees` and `hides_trees_of` leave.
    virtual RunChoices run_choices(const RunFilter& filter) = 0;
    /// Newest first, with only a few in memory at a time. `visit` may change the store.
    void for_each_run(const std::function<void(RunRecord&)>& visit);
    /// Those above `after`, oldest first.
    virtual std::vector<RunId> run_ids(RunId after) = 0;
    virtual std::optional<RunRecord> find_run(RunId id) = 0;
    /// The run with that RunRecord::first_id and its reruns, oldest first.
    virtual std::vector<RunRecord> attempts(RunId first_id) = 0;
    /// The newest in a working tree that holds `folder`, or else the newest of all.
    virtual std::optional<RunRecord> last_run(const Path& folder) = 0;
    std::vector<CellRecord> cells(RunId id) { return cells_since(id, -1); }
    /// Those that were saved after the run had the revision `since`.
    virtual std::vector<CellRecord> cells_since(RunId id, std::int64_t since) = 0;
    /// The same, but sooner, with only their names, axes, state, times, agent and earlier attempts.
    virtual std::vector<CellRecord> brief_cells(RunId id, std::int64_t since) = 0;
    virtual CellPage find_cells(RunId id, const CellFilter& filter) = 0;
    virtual std::optional<CellRecord> find_cell(RunId id, std::size_t serial) = 0;
    virtual Json request(RunId id) = 0;
    virtual void replace_request(RunId id, const Json& request) = 0;
    /// Those that a server has runs of.
    virtual Strings repositories() = 0;
    /// Moves its runs, which must have ended, and drops their follow-ups and histories.
    virtual void rename_repository(const std::string& from, const std::string& to) = 0;

    /// Offers a whole run that has ended as a baseline. `reports` has the name of each table, and "" for tests.
    virtual void offer_baseline(const RunRecord& run, const std::string& repository, const Strings& reports) = 0;
    /// Puts it before all that have started so far. False when it was never offered.
    virtual bool accept_baseline(RunRecord& run, const std::string& acceptor) = 0;
    /// Those for the query's purpose and table, the latest first. An attempt of the run `asker` counts only when it was
    /// accepted.
    virtual std::vector<RunId> find_baselines(const Lineage& lineage, const protocol::BaselineQuery& query,
                                              RunId asker) = 0;
    /// Those that tables are compared with now.
    virtual std::vector<RunId> current_baselines() = 0;
    /// Those that have these axes in any order.
    virtual std::vector<CellRecord> cells_with_tables(RunId id, const workflow::Pairs& axes) = 0;

    /// The latest other run of the asker's workflow in which a trusted cell of that name has ended with that
    /// ReuseOutcome::key, or with any for an empty one.
    virtual std::optional<std::pair<RunId, CellRecord>> find_by_reuse_key(const RunRecord& asker,
                                                                          const std::string& cell,
                                                                          const std::string& key) = 0;
    /// Of the runs that have started since then, the most CPU hours first. `repositories` is as in RunFilter.
    virtual std::vector<Usage> usage(Timestamp since, const std::optional<Strings>& repositories) = 0;

    /// The newest first, of those with an id below `before`. An empty `environment` stands for any.
    virtual std::vector<Deployment> deployments(const std::string& repository, const std::string& environment,
                                                std::int64_t before, std::size_t limit) = 0;

    // A server's runs, oldest first.
    virtual std::vector<RunRecord> unfinished_runs() = 0;
    virtual std::vector<RunRecord> runs_of_delivery(std::int64_t delivery) = 0;
    virtual std::vector<RunRecord> runs_of_commit(const std::string& repository, const std::string& commit) = 0;

    /// A run has each follow-up from when it is added until end_follow_up(). The state is the caller's own.
    virtual std::vector<RunId> runs_with(FollowUp follow_up, const std::string& repository) = 0;
    virtual StringMap follow_up_state(RunId id, FollowUp follow_up) = 0;
    virtual void save_follow_up_state(RunId id, FollowUp follow_up, const StringMap& state) = 0;
    virtual void end_follow_up(RunId id, FollowUp follow_up) = 0;

    /// `repository` is RunRecord::directory.
    virtual std::vector<CellHistory> histories(const std::string& repository, const std::string& path) = 0;
    virtual std::vector<CellHistory> histories_on(const std::string& agent) = 0;
    /// Each goes over the earlier one of its cell. Of other cells, only the latest are kept.
    virtual void save_histories(const std::string& repository, const std::string& path,
                                const std::vector<CellHistory>& histories) = 0;

    /// Reads the clock, and notes that for later callers if the disk has room. add_run() does so too.
    virtual ExpiryClock expiry_clock() = 0;

    /// Throws when the database is damaged.
    virtual void check_integrity() = 0;

protected:
    RunStore(Storage storage, const Clock& clock)
        : storage_(std::move(storage)), clock_(clock), blobs_(open_blob_store(storage_, clock)) {}

private:
    Storage storage_;
    const Clock& clock_;
    std::unique_ptr<BlobStore> blobs_;
};

/// How long a write waits for another process's, unless the caller says otherwise.
constexpr Duration usual_busy_time = std::chrono::minutes(1);

/// Refuses one that a later version wrote.
std::unique_ptr<RunStore> open_run_store(const Storage& storage, const Clock& clock = system_clock(),
                                         Duration busy_time = usual_busy_time);
inline std::unique_ptr<RunStore> open_run_store(const Home& home, const Clock& clock = system_clock()) {
    return open_run_store(Storage(home), clock);
}

}  // namespace ciorch::store
