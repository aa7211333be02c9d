#include "active_run.hpp"

#include <algorithm>

#include "ciorch/base/json_codec.hpp"
#include "ciorch/expr/json.hpp"
#include "ciorch/plan/selection.hpp"
#include "ciorch/store/artifacts.hpp"

#include "baselines.hpp"
#include "run_files.hpp"

namespace ciorch::coordinator {
namespace {

/// How far the store may lag behind the run.
constexpr Duration save_delay{100};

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

}  // namespace

ActiveRun::ActiveRun(Launch launch, store::Store& store, os::EventLoop& loop, Observer& observer)
    : launch_(std::move(launch)),
      store_(store),
      loop_(loop),
      observer_(observer),
      record_(launch_.adopted ? *launch_.adopted : first_record(launch_)),
      contexts_(launch_.request.contexts.members()),
      event_(expr::to_json(launch_.request.contexts["github"]["event"])),
      filter_(launch_.request.matrix_terms),
      forecast_(is_served() ? store.habits(record_.provenance.repository, record_.path) : std::vector<store::Habit>()) {
    if (launch_.adopted) {
        resume();
    } else {
        begin();
    }
    try {
        write_files();
    } catch (const Error&) {
        if (!is_served()) throw;  // or it is recorded, and save() tries again before any job is sent
    }
    name_run();
    if (launch_.earlier) read_earlier();
    save_soon();
}

void ActiveRun::begin() {
    if (const auto& earlier = launch_.earlier) {
        record_.first_id = earlier->first_id;
        record_.number = earlier->number;
        record_.attempt =
            store_.find_run(read_latest_attempt(store_.home(), record_.first_id)).value_or(*earlier).attempt + 1;
    }
    record_.jobs = outline_of(launch_);
    claim_ = store_.add_run(record_, json::encode(launch_.request));
    if (is_served()) claim_.close();  // thousands may be queued
    folder_ = store_.home().run(record_.id);
}

void ActiveRun::resume() {
    folder_ = store_.home().run(record_.id);
    has_files_ = read_grant(folder_).has_value();
    for (store::CellRecord& cell : store_.cells(record_.id)) {
        if (cell.serial != cells_.size()) throw Error("the record of its cell {} is missing", cells_.size());
        unclaimed_[cell.cell] = cell.serial;
        if (cell.status == Status::queued && !cell.attempts.empty()) withdrawn_.try_emplace(cell.serial);
        cells_.push_back(std::move(cell));
    }
}

void ActiveRun::write_files() {
    if (has_files_) return;
    os::make_folders(folder_);
    for (const auto& [name, commit] : launch_.pins) write_pin(folder_, name, commit);
    if (launch_.earlier) {
        write_latest_attempt(store_.home(), record_.first_id, record_.id);
        inherit_artifact_sources(store_.home().run(launch_.earlier->id), folder_);
    }
    write_grant(folder_, launch_.request.grant);  // last, since resume() goes by it
    has_files_ = true;
}

void ActiveRun::read_earlier() {
    for (store::CellRecord& cell : store_.cells(launch_.earlier->id)) {
        if (!cell.environments.empty()) environments_[cell.cell] = cell.environments;
        const Strings& chosen = record_.chosen_cells;
        const bool is_keepable = chosen.empty()
                                     ? launch_.only_failed && cell.conclusion == Conclusion::success
                                     : !contains(chosen, cell.cell) && cell.conclusion != Conclusion::skipped &&
                                           (!launch_.only_failed || cell.conclusion == Conclusion::success);
        if (is_keepable) keepable_.emplace(std::string(cell.cell), std::move(cell));
    }
}

void ActiveRun::name_run() {
    expr::Object github = launch_.request.contexts["github"].members();
    github.set("run_id", std::to_string(record_.first_id));
    github.set("run_number", std::to_string(record_.number));
    github.set("run_attempt", std::to_string(record_.attempt));
    contexts_.set("github", std::move(github));
    try {
        record_.title = trim(launch_.workflows->find(launch_.workflows->root())->run_name.text({contexts_}));
    } catch (const Error& error) {
        warn_once(fmt::format("{}: 'run-name' is not used: {}", record_.path, error.what()));
    }
}

void ActiveRun::warn_once(const std::string& message) {
    if (warnings_.insert(message).second) observer_.warn(message);
}

void ActiveRun::refresh_values() {
    if (launch_.refresh_values) launch_.refresh_values(launch_);
}

void ActiveRun::approve(const std::string& approver) {
    record_.approved_by = approver;
    save_soon();
}

void ActiveRun::note_sample(store::Sample sample) {
    if (std::ranges::count(record_.samples, sample.job, &store::Sample::job) > 0) return;
    if (record_.partial.empty()) record_.partial = fmt::format("'{}' is a sample", sample.job);
    record_.samples.push_back(std::move(sample));
    save_soon();
}

void ActiveRun::note_cancellation(store::Cancellation cancellation) {
    auto& all = record_.cancellations;
    const auto earlier = std::ranges::find(all, cancellation.prefix, &store::Cancellation::prefix);
    if (earlier == all.end()) {
        all.push_back(std::move(cancellation));
    } else {
        earlier->at_once = earlier->at_once || cancellation.at_once;
    }
    save_soon();
}

void ActiveRun::finish_job(const std::string& id, Conclusion conclusion) {
    const auto job = std::ranges::find(record_.jobs, id, &store::JobOutline::id);
    if (job != record_.jobs.end()) job->conclusion = conclusion;
    save_soon();
}

void ActiveRun::finish(Conclusion conclusion, const std::string& reason) {
    record_.reason = reason;
    for (const auto& [key, serial] : unclaimed_) {
        if (cells_[serial].status != Status::completed) {
            record_.reason = "the restarted server planned the run differently";
            finish_cell(serial, {Conclusion::cancelled, record_.reason});
        }
        if (!cells_[serial].continue_on_error) conclusion = combine(conclusion, *cells_[serial].conclusion);
    }
    const bool went_well = conclusion == Conclusion::success || conclusion == Conclusion::skipped;
    const std::string misuse = went_well ? filter_.complaint() : "";
    record_.status = Status::completed;
    record_.conclusion = misuse.empty() || launch_.shares_selection ? conclusion : Conclusion::failure;
    if (record_.is_all_left_out()) record_.reason = "nothing has run, since skip-platforms has left it all out";
    if (!misuse.empty()) record_.reason = misuse;
    record_.tolerated = std::ranges::count_if(cells_, [](const store::CellRecord& cell) {
        return cell.continue_on_error && cell.conclusion == Conclusion::failure;
    });
    record_.skipped = std::ranges::count_if(
        cells_, [](const store::CellRecord& cell) { return cell.conclusion == Conclusion::skipped && !cell.left_out; });
    record_.finished_at = timestamp_now();
    save_soon();
    offer_as_baseline();
    if (save() && is_served() && record_.provenance.trust == store::Trust::member) save_habits();
    store::Artifacts(store_.home(), record_.id).settle();
    observer_.run_finished(record_, cells_, misuse);
}

void ActiveRun::offer_as_baseline() {
    const bool is_known_commit = is_served() || launch_.request.has_uncommitted_changes.has_value();
    const bool has_verdict = record_.conclusion == Conclusion::success || record_.conclusion == Conclusion::failure;
    if (!is_known_commit || !has_verdict || !record_.partial.empty()) return;
    std::set<std::string> reports;
    for (const store::CellRecord& cell : cells_) {
        if (!cell.reports) continue;
        if (cell.has_tests()) reports.emplace();
        for (const protocol::TableSummary& table : cell.reports->tables) reports.insert(table.name);
    }
    try {
        store_.offer_baseline(record_, launch_.request.grant.repository, {reports.begin(), reports.end()});
    } catch (const Error& error) {
        warn_once(fmt::format("run {} will be no baseline: {}", record_.id, error.what()));
    }
}

void ActiveRun::save_habits() {
    std::vector<store::Habit> habits;
    for (const store::CellRecord& cell : cells_) {
        if (cell.conclusion == Conclusion::success && !cell.is_kept) habits.push_back(habit_of(cell));
    }
    try {
        store_.save_habits(record_.provenance.repository, record_.path, habits);
    } catch (const Error& error) {
        warn_once(fmt::format("the durations of run {} are not kept: {}", record_.id, error.what()));
    }
}

void ActiveRun::save_soon() {
    if (!save_timer_) save_timer_ = loop_.after(save_delay, [this] { save(); });
}

void ActiveRun::changed(std::size_t serial) {
    unsaved_.insert(serial);
    save_soon();
    observer_.cell_changed(record_, cells_[serial]);
}

bool ActiveRun::save() {
    if (!std::exchange(save_timer_, nullptr)) return true;
    std::vector<const store::CellRecord*> cells;
    cells.reserve(unsaved_.size());
    for (const std::size_t serial : unsaved_) cells.push_back(&cells_[serial]);
    try {
        write_files();
        catch_up_logs();
        record_.actions = read_pins(folder_);
        store_.save(record_, cells);
    } catch (const Error& error) {
        warn_once(fmt::format("the record of run {} is behind: {}", record_.id, error.what()));
        save_soon();
        return false;
    }
    unsaved_.clear();
    observer_.run_saved(record_);
    if (withdrawn_.empty()) return true;
    clear_after_attempts();
    return save();
}

}  // namespace ciorch::coordinator
