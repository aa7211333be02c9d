#pragma once

#include "ciorch/coordinator/earlier_runs.hpp"
#include "ciorch/coordinator/results.hpp"
#include "ciorch/protocol/job_storage.hpp"
#include "ciorch/store/run_store.hpp"

#include "../commands.hpp"
#include "repository_choice.hpp"

namespace ciorch::cli {

struct RunState {
    store::RunRecord run;
    std::vector<store::CellRecord> cells;
};

/// Runs, as a store or a server has them. All of it throws Error.
class HistorySource {
public:
    virtual ~HistorySource() = default;

    /// `repository` may be empty.
    virtual std::vector<store::RunRecord> runs(std::size_t limit, const RepositoryChoice& repository) = 0;
    /// `name` is an id or `last`. The cells are those that have changed since that revision.
    virtual RunState read(const std::string& name, std::int64_t since = -1) = 0;
    store::RunRecord look_up(const std::string& name) { return read(name, after_all_revisions).run; }
    /// All from `offset` on. It moves `offset` along, so that it may be called again after it has failed.
    virtual void read_log(store::RunId run, std::size_t serial, std::uint64_t& offset,
                          const std::function<void(std::string_view)>& consume) = 0;
    virtual report::Results results(store::RunId run, const coordinator::ResultsOptions& options) = 0;
    /// The same for a run that has been read with all its cells.
    virtual report::Results results_of(const RunState& state, const coordinator::ResultsOptions& options) {
        return results(state.run.id, options);
    }
    /// As `show --json` prints it.
    virtual Json json(store::RunId run) = 0;
    /// As `last_pass` in the API; null for none.
    virtual Json last_pass(const store::RunRecord& run, const store::CellRecord& cell) = 0;
    virtual coordinator::TestHistory test_history(const store::RunRecord& run, const store::CellRecord& cell,
                                                  const std::string& glob) = 0;
    virtual std::vector<store::Usage> usage(std::size_t days, const RepositoryChoice& repository) = 0;
    /// The HTML report that the cell has kept.
    virtual std::string page(store::RunId run, const store::CellRecord& cell) = 0;
    virtual std::vector<protocol::Artifact> artifacts(store::RunId run) = 0;
    virtual os::Fd open_artifact(store::RunId run, std::uint64_t id) = 0;

private:
    static constexpr std::int64_t after_all_revisions = std::int64_t{1} << 52U;
};

std::unique_ptr<HistorySource> stored_history();
/// As for ApiClient.
std::unique_ptr<HistorySource> served_history(const ServerOptions& server);

/// That of a server with a database or a bucket is reached only through the server, also on its own machine.
inline bool is_history_here(const ServerOptions& server) {
    return server.url.empty() && !store::last_storage_settings(store::Home::locate()).is_external();
}

inline std::unique_ptr<HistorySource> open_history(const ServerOptions& server) {
    return is_history_here(server) ? stored_history() : served_history(server);
}

/// `name` is an id or `last`. Throws Error when there is no such run.
store::RunRecord find_run(store::RunStore& store, const std::string& name);

}  // namespace ciorch::cli
