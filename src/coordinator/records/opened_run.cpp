#include "ciorch/coordinator/opened_run.hpp"

#include "ciorch/plan/selection.hpp"

#include "run_writer.hpp"

namespace ciorch::coordinator {
namespace {

std::vector<store::JobOutline> outline_of(const Launch& launch) {
    const auto workflow = launch.workflows->find(launch.workflows->root());
    const std::vector<bool> selected = plan::select_jobs(*workflow, launch.request.job_globs);
    const auto needs = workflow::needs_graph(*workflow);
    std::vector<store::JobOutline> outline;
    for (std::size_t job = 0; job < selected.size(); ++job) {
        if (!selected[job]) continue;
        outline.push_back({workflow->jobs[job].id.text});
        for (const std::size_t need : needs[job]) outline.back().needs.push_back(workflow->jobs[need].id.text);
    }
    return outline;
}

void record_new_run(store::RunStore& store, OpenedRun& run) {
    store::RunRecord& record = run.record = first_record(run.launch, store.clock().now());
    if (const auto& earlier = run.launch.earlier) {
        record.first_id = earlier->first_id;
        record.number = earlier->number;
        const store::RunId latest = RunNotes(store.blobs(), record.first_id).latest_attempt();
        record.attempt = store.find_run(latest).value_or(*earlier).attempt + 1;
    }
    record.jobs = outline_of(run.launch);
    run.claim = store.add_run(record, json::encode(run.launch.request));
    if (record.provenance.is_served()) run.claim.reset();  // thousands may be queued
}

void read_adopted_run(store::RunStore& store, OpenedRun& run) {
    run.record = *run.launch.adopted;
    run.has_notes = RunNotes(store.blobs(), run.record.id).grant().has_value();
    run.cells = store.cells(run.record.id);
    for (std::size_t serial = 0; serial < run.cells.size(); ++serial) {
        store::CellRecord& cell = run.cells[serial];
        if (cell.serial != serial) throw Error("the record of its cell {} is missing", serial);
        if (cell.status == Status::completed || (!cell.lease && cell.log_size == 0)) continue;
        const std::uint64_t written = run.log_sizes[serial] = store.log(run.record.id, serial).size();
        // Only the holder of a lease sends again what the log holds beyond the record.
        cell.log_size = cell.lease ? std::min(cell.log_size, written) : written;
    }
}

void read_earlier_attempt(store::RunStore& store, OpenedRun& run, const Strings& chosen) {
    const Launch& launch = run.launch;
    for (store::CellRecord& cell : store.cells(launch.earlier->id)) {
        if (!cell.environments.empty()) run.environments[cell.cell] = cell.environments;
        const bool has_passed = cell.conclusion == Conclusion::success;
        const bool is_keepable = chosen.empty() ? launch.only_failed && has_passed
                                                : !contains(chosen, cell.cell) && !contains(chosen, cell.whole_key()) &&
                                                      cell.conclusion != Conclusion::skipped &&
                                                      (!launch.only_failed || has_passed);
        if (is_keepable) run.keepable.emplace(std::string(cell.cell), std::move(cell));
    }
    if (run.keepable.empty()) return;
    const store::Artifacts artifacts = store.artifacts(launch.earlier->id);
    for (const protocol::Artifact& artifact : artifacts.list()) {
        try {
            artifacts.share(artifact.id);
        } catch (const TemporaryError&) {
            throw;
        } catch (const Error& error) {
            if (run.keepable.erase(artifact.cell) > 0)
                run.warnings.push_back(fmt::format("{} runs again, since its files cannot be taken over: {}",
                                                   artifact.cell, error.what()));
        }
    }
}

}  // namespace

OpenedRun open_run(store::RunStore& store, Launch launch) {
    OpenedRun run{std::move(launch)};
    const RunRequest& request = run.launch.request;
    // All that may fail comes before a new run is recorded, which would else be left with nobody to drive it.
    run.histories = store.histories(request.directory, request.path);
    const auto& adopted = run.launch.adopted;
    if (run.launch.earlier) read_earlier_attempt(store, run, adopted ? adopted->chosen_cells : run.launch.chosen_cells);
    adopted ? read_adopted_run(store, run) : record_new_run(store, run);
    try {
        if (!run.has_notes) write_first_notes(store, run.record, request.grant);
        run.has_notes = true;
    } catch (const Error&) {
        if (!request.provenance.is_served()) throw;
    }
    return run;
}

}  // namespace ciorch::coordinator
