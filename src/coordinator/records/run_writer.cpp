#include "run_writer.hpp"

namespace ciorch::coordinator {

void write_first_notes(store::RunStore& store, const store::RunRecord& run, const Grant& grant) {
    const RunNotes notes(store.blobs(), run.id);
    for (const auto& [name, commit] : run.actions) notes.write_pin(name, commit);
    if (run.earlier_id != 0) {
        RunNotes(store.blobs(), run.first_id).write_latest_attempt(run.id);
        notes.inherit_artifact_sources({store.blobs(), run.earlier_id});
        if (run.only_failed || !run.chosen_cells.empty())
            notes.inherit_agreements({store.blobs(), run.earlier_id}, run.chosen_cells);
    }
    notes.write_grant(grant);  // last, since a restarted server goes by it
}

RunWriter::RunWriter(store::RunStore& store, const OpenedRun& run)
    : store_(store),
      id_(run.record.id),
      is_served_(run.record.provenance.is_served()),
      grant_(run.launch.request.grant),
      log_cap_(run.launch.request.log_cap),
      has_notes_(run.has_notes) {}

void RunWriter::attempt(std::string_view loss, const std::function<void()>& work) {
    try {
        work();
    } catch (const std::exception& error) {
        warnings_.insert(fmt::format("run {}: {}: {}", id_, loss, error.what()));
    }
}

void RunWriter::write_log(const LogPiece& piece) {
    try {
        auto log = logs_.find(piece.serial);
        if (log == logs_.end()) log = logs_.try_emplace(piece.serial, store_.log(id_, piece.serial), log_cap_).first;
        log->second.write(piece.offset, piece.text);
    } catch (const std::exception&) {
        logs_.erase(piece.serial);
        throw;
    }
}

void RunWriter::append_log(LogPiece piece) {
    try {
        if (unwritten_.empty()) {
            write_log(piece);
            return;
        }
    } catch (const std::exception& error) {
        if (!is_served_)
            warnings_.insert(fmt::format("the stored logs of run {} are not complete: {}", id_, error.what()));
    }
    if (is_served_) unwritten_.push_back(std::move(piece));
}

std::vector<SaveResult> RunWriter::save_all(store::RunStore& store, std::vector<Save> saves) {
    std::vector<store::RunUpdate> updates;
    for (auto& [writer, changes] : saves) {
        writer->merge(std::move(changes));
        try {
            writer->write_files_or_give_up();
            updates.push_back(writer->prepare_record());
        } catch (const std::exception& error) {
            writer->warn_of_lag(error);
        }
    }
    bool is_saved = updates.size() == saves.size();
    try {
        if (is_saved && !updates.empty()) store.save_all(updates);
    } catch (const std::exception& error) {
        is_saved = false;
        for (const Save& each : saves) each.writer->warn_of_lag(error);
    }
    std::vector<SaveResult> results;
    results.reserve(saves.size());
    for (const Save& each : saves) results.push_back(each.writer->finish_save(is_saved));
    return results;
}

void RunWriter::warn_of_lag(const std::exception& error) {
    warnings_.insert(fmt::format("the record of run {} is behind: {}", id_, error.what()));
}

void RunWriter::merge(RunChanges changes) {
    unsaved_.run = std::move(changes.run);
    for (store::CellRecord& cell : changes.cells) unsaved_cells_[cell.serial] = std::move(cell);
    unsaved_.kept.merge(changes.kept);
    std::ranges::move(changes.withdrawals, std::back_inserter(unsaved_.withdrawals));
    std::ranges::move(changes.histories, std::back_inserter(unsaved_.histories));
    if (changes.baseline_reports) unsaved_.baseline_reports = std::move(changes.baseline_reports);
}

SaveResult RunWriter::finish_save(bool is_saved) {
    SaveResult result;
    if (is_saved) {
        result.run = unsaved_.run;
        unsaved_cells_.clear();
    }
    // No other process goes on with a local run.
    if (result.run || !is_served_) withdraw_cells();
    if (result.run && result.run->status == Status::completed) {
        if (!unsaved_.histories.empty())
            attempt("its durations are not kept",
                    [&] { store_.save_histories(result.run->directory, result.run->path, unsaved_.histories); });
        attempt("its replaced artifacts are not removed", [&] { store_.artifacts(id_).settle(); });
    }
    result.has_files = unsaved_.kept.empty() && unsaved_.withdrawals.empty();
    result.lost_files = std::exchange(lost_files_, {});
    result.warnings.assign(warnings_.begin(), warnings_.end());
    warnings_.clear();
    return result;
}

void RunWriter::write_files() {
    if (!has_notes_) write_first_notes(store_, unsaved_.run, grant_);
    has_notes_ = true;
    for (; !unwritten_.empty(); unwritten_.pop_front()) {
        write_log(unwritten_.front());
        close_log(unwritten_.front().serial);
    }
    const store::RunId earlier = unsaved_.run.earlier_id;
    for (; !unsaved_.kept.empty(); unsaved_.kept.erase(unsaved_.kept.begin())) {
        const auto& [serial, cell] = *unsaved_.kept.begin();
        try {
            store_.log(earlier, cell.serial).copy_to(store_.log(id_, serial));
            store_.artifacts(id_).inherit(store_.artifacts(earlier), cell.cell);
            store_.reports(id_).inherit(store_.reports(earlier), cell);
        } catch (const TemporaryError&) {
            throw;
        } catch (const Error& error) {
            lost_files_ =
                fmt::format("the files of {} cannot be taken over from run {}: {}", cell.cell, earlier, error.what());
        }
    }
    unsaved_.run.actions = RunNotes(store_.blobs(), id_).pins();
}

void RunWriter::write_files_or_give_up() {
    // Long enough for a change of owners or a restore that is passing through the folder.
    constexpr Duration longest_fault = std::chrono::seconds(20);
    const std::optional<Duration> since = std::exchange(failing_since_, std::nullopt);
    try {
        if (why_given_up_.empty()) {
            write_files();
            return;
        }
    } catch (const TemporaryError&) {
        throw;
    } catch (const std::exception& error) {
        failing_since_ = since.value_or(store_.clock().monotonic());
        if (store_.clock().monotonic() - *failing_since_ < longest_fault) throw;
        why_given_up_ = lost_files_ = fmt::format("the run's files cannot be stored: {}", error.what());
    }
    unwritten_.clear();
    unsaved_.kept.clear();
    unsaved_.baseline_reports.reset();
    // It may have ended already, and then cannot be cancelled.
    if (!contains(unsaved_.run.warnings, why_given_up_)) unsaved_.run.warnings.push_back(why_given_up_);
}

store::RunUpdate RunWriter::prepare_record() {
    store::RunRecord& run = unsaved_.run;
    if (const auto& reports = unsaved_.baseline_reports) store_.offer_baseline(run, grant_.repository, *reports);
    std::vector<const store::CellRecord*> cells;
    cells.reserve(unsaved_cells_.size());
    for (const auto& [serial, cell] : unsaved_cells_) cells.push_back(&cell);
    return {&run, std::move(cells)};
}

void RunWriter::withdraw_cells() {
    for (RunChanges::Withdrawal& each : std::exchange(unsaved_.withdrawals, {})) {
        const std::size_t serial = each.notice.serial;
        if (!each.notice.text.empty()) append_log(std::exchange(each.notice, {serial}));
        close_log(serial);
        attempt(fmt::format("the artifacts of {} are not undone", each.cell), [&] {
            try {
                store_.artifacts(id_).withdraw(each.cell, each.suffix);
            } catch (const TemporaryError&) {
                if (is_served_) unsaved_.withdrawals.push_back(each);  // its next attempt waits for this
                throw;
            }
        });
    }
}

}  // namespace ciorch::coordinator
