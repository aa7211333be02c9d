#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "ciorch/store/records.hpp"

namespace ciorch::store {

class Database;

/// The history of runs, which any number of processes may use at once. All of it throws Error.
class Store {
public:
    /// Refuses a store that a later version wrote.
    explicit Store(Home home);
    ~Store();

    const Home& home() const { return home_; }

    /// Gives `run` its id and folder, and a number unless it has one. The run counts as alive while the returned
    /// descriptor is open; after that, readers complete what it left unfinished as cancelled.
    os::Fd add_run(RunRecord& run, const expr::Value& request);
    /// All or nothing.
    void save(const RunRecord& run, const std::vector<const CellRecord*>& cells);
    void remove_run(RunId id);

    /// Newest first.
    std::vector<RunRecord> runs(std::size_t limit);
    std::optional<RunRecord> find_run(RunId id);
    /// The newest in a working tree that holds `folder`, or else the newest of all.
    std::optional<RunRecord> last_run(const Path& folder);
    std::vector<CellRecord> cells(RunId id);
    expr::Value request(RunId id);

private:
    std::optional<RunRecord> read_run(RunId id);
    RunRecord settle(RunRecord run);

    Home home_;
    std::unique_ptr<Database> database_;
};

}  // namespace ciorch::store
