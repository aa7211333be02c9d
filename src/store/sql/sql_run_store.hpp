#pragma once

#include "ciorch/store/run_store.hpp"

#include "database.hpp"

namespace ciorch::store {

/// On SQLite or PostgreSQL, with the same statements wherever both take them.
class SqlRunStore : public RunStore {
public:
    SqlRunStore(const Storage& storage, const Clock& clock, Duration busy_time);

    BlobStore::Lock add_run(RunRecord& run, const Json& request) override;
    void save_all(const std::vector<RunUpdate>& updates) override;
    void remove_run(RunId id) override;
    void flush_to_disk() override;
    std::vector<RunRecord> runs(const RunFilter& filter) override;
    RunChoices run_choices(const RunFilter& filter) override;
    std::vector<RunId> run_ids(RunId after) override;
    std::optional<RunRecord> find_run(RunId id) override;
    std::vector<RunRecord> attempts(RunId first_id) override;
    std::optional<RunRecord> last_run(const Path& folder) override;
    std::vector<CellRecord> cells_since(RunId id, std::int64_t since) override;
    std::vector<CellRecord> brief_cells(RunId id, std::int64_t since) override;
    CellPage find_cells(RunId id, const CellFilter& filter) override;
    std::optional<CellRecord> find_cell(RunId id, std::size_t serial) override;
    Json request(RunId id) override;
    void replace_request(RunId id, const Json& request) override;
    Strings repositories() override;
    void rename_repository(const std::string& from, const std::string& to) override;
    void offer_baseline(const RunRecord& run, const std::string& repository, const Strings& reports) override;
    bool accept_baseline(RunRecord& run, const std::string& acceptor) override;
    std::vector<RunId> find_baselines(const Lineage& lineage, const protocol::BaselineQuery& query,
                                      RunId asker) override;
    std::vector<RunId> current_baselines() override;
    std::vector<CellRecord> cells_with_tables(RunId id, const workflow::Pairs& axes) override;
    std::optional<std::pair<RunId, CellRecord>> find_by_reuse_key(const RunRecord& asker, const std::string& cell,
                                                                  const std::string& key) override;
    std::vector<Usage> usage(Timestamp since, const std::optional<Strings>& repositories) override;
    std::vector<Deployment> deployments(const std::string& repository, const std::string& environment,
                                        std::int64_t before, std::size_t limit) override;
    std::vector<RunRecord> unfinished_runs() override;
    std::vector<RunRecord> runs_of_delivery(std::int64_t delivery) override;
    std::vector<RunRecord> runs_of_commit(const std::string& repository, const std::string& commit) override;
    std::vector<RunId> runs_with(FollowUp follow_up, const std::string& repository) override;
    StringMap follow_up_state(RunId id, FollowUp follow_up) override;
    void save_follow_up_state(RunId id, FollowUp follow_up, const StringMap& state) override;
    void end_follow_up(RunId id, FollowUp follow_up) override;
    std::vector<CellHistory> histories(const std::string& repository, const std::string& path) override;
    std::vector<CellHistory> histories_on(const std::string& agent) override;
    void save_histories(const std::string& repository, const std::string& path,
                        const std::vector<CellHistory>& histories) override;
    ExpiryClock expiry_clock() override;
    void check_integrity() override;

private:
    /// The same for any order, and never empty.
    static std::string axes_text(workflow::Pairs axes);

    void write_run(const RunRecord& run);
    std::optional<RunRecord> read_run(RunId id);
    /// Completes a local run whose process is gone.
    RunRecord settle(RunRecord run);

    Database database_;
};

}  // namespace ciorch::store
