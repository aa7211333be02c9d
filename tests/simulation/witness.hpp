#pragma once

#include "ciorch/coordinator/coordinator.hpp"

#include "ledger.hpp"
#include "store/sql/sql_run_store.hpp"
#include "timeline.hpp"

namespace ciorch::simulation {

/// Thrown through the coordinator, to end its process in the middle of what it does.
struct Crash {};

/// Writes into the ledger what the coordinator stores, and holds it to one result for each cell and run.
class Witness : public coordinator::Observer {
public:
    Witness(Ledger& ledger, std::function<void(store::RunId)> ask_for_approval)
        : ledger_(ledger), ask_for_approval_(std::move(ask_for_approval)) {}

    /// The server crashes right after that many more writes to the store.
    void crash_after(std::size_t saves) { saves_to_crash_ = saves; }
    void forget_unsaved() { unsaved_.clear(); }

    void cell_changed(const store::RunRecord& run, const store::CellRecord& cell) override {
        timeline::trace(fmt::format("{}:{} is {} {}", run.id, cell.cell,
                                    cell.conclusion ? name_of(*cell.conclusion) : name_of(cell.status), cell.reason));
        StoredCell& known = unsaved_[run.id][cell.cell];
        const auto& stored = ledger_.runs.at(run.id).cells;
        const auto earlier = known.conclusion || !stored.contains(cell.cell) ? known : stored.at(cell.cell);
        require(!earlier.conclusion || earlier.conclusion == cell.conclusion, "{} gets a second result", cell.cell);
        known = {cell.conclusion, !cell.approved_by.empty()};
        if (cell.environment == guarded_environment && !known.is_approved) ask_for_approval_(run.id);
    }

    void note_stored(const store::RunRecord& run, const std::vector<const store::CellRecord*>& cells) {
        timeline::trace(fmt::format("run {} is saved", run.id));
        RunHistory& history = ledger_.runs.at(run.id);
        require(!history.conclusion || history.conclusion == run.conclusion, "run {} ends twice", run.id);
        history.conclusion = run.conclusion;
        history.cancellations = run.cancellations;
        for (const store::CellRecord* cell : cells)
            history.cells[cell->cell] = {cell->conclusion, !cell->approved_by.empty()};
    }

    void note_write() {
        if (saves_to_crash_ > 0 && --saves_to_crash_ == 0) throw Crash();
    }

    void warn(const std::string& message) override { timeline::trace("warning: " + message); }

    void run_finished(const store::RunRecord& run, const coordinator::Cells& /*cells*/,
                      const std::string& /*misuse*/) override {
        timeline::trace(fmt::format("run {} ends as {} {}", run.id, name_of(*run.conclusion), run.reason));
    }

private:
    Ledger& ledger_;
    std::function<void(store::RunId)> ask_for_approval_;
    std::map<store::RunId, std::map<std::string, StoredCell>> unsaved_;
    std::size_t saves_to_crash_ = 0;
};

/// The real store, whose saves the witness sees.
class WitnessedStore final : public store::SqlRunStore {
public:
    WitnessedStore(const store::Home& home, const Clock& clock, Witness& witness)
        : SqlRunStore(store::Storage(home), clock, store::usual_busy_time), witness_(witness) {}

    void save_all(const std::vector<store::RunUpdate>& updates) override {
        SqlRunStore::save_all(updates);
        for (const auto& [run, cells] : updates) witness_.note_stored(*run, cells);
        witness_.note_write();
    }

private:
    Witness& witness_;
};

}  // namespace ciorch::simulation
