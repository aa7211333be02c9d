#include "status_reporter.hpp"

#include <algorithm>

#include "due_statuses.hpp"

namespace ciorch::server {

StatusReporter::StatusReporter(const Core& core, std::string repository)
    : core_(core),
      repository_(std::move(repository)),
      unreported_(core.store.runs_with(store::Duty::statuses, repository_)) {}

void StatusReporter::note_run(store::RunId run) {
    unreported_.add(run);
    chore_.wake();
}

void StatusReporter::retry() {
    has_new_settings_ = true;
    not_before_ = Duration();
    chore_.wake();
}

void StatusReporter::pause_for(const std::string& problem, Duration asked) {
    failures_ = problem.empty() ? 0 : failures_ + 1;
    const Duration backoff =
        failures_ == 0 ? Duration()
                       : std::min<Duration>(Duration(250 << std::min(failures_, 10)), std::chrono::minutes(2));
    not_before_ = os::monotonic_now() + std::max(asked, backoff);
    if (problem_.set(problem))
        core_.tell(
            fmt::format("{}: commit statuses {}", repository_, problem.empty() ? "work again" : "wait: " + problem));
}

Duration StatusReporter::work() {
    try {
        if (has_new_settings_.exchange(false)) api_.reset();
        const auto repository = core_.catalog.find_repository(repository_);
        if (!repository || !repository->has_api()) return std::chrono::hours(1);
        if (!api_) api_ = core_.catalog.api_of(*repository);
        while (os::monotonic_now() >= not_before_.load()) {
            sort_out_noted();
            std::deque<std::string>& queue = waiting_.empty() ? turned_down_ : waiting_;
            if (queue.empty()) return std::chrono::hours(1);
            const std::string commit = queue.front();
            const Progress progress = report(repository->forge, runs_.at(commit));
            if (progress == Progress::paused) break;
            queue.pop_front();
            if (progress == Progress::done) runs_.erase(commit);
            if (progress == Progress::turned_down) turned_down_.push_back(commit);
        }
    } catch (const std::exception& error) {
        pause_for(error.what(), {});
    }
    return not_before_.load() - os::monotonic_now();
}

void StatusReporter::sort_out_noted() {
    unreported_.work_off([&](store::RunId id) {
        if (const auto run = core_.store.find_run(id)) {
            const auto [entry, is_new] = runs_.try_emplace(run->provenance.status_commit);
            entry->second.insert(id);
            if (is_new) waiting_.push_back(entry->first);
        }
        return true;
    });
}

StatusReporter::Progress StatusReporter::report(forge::Kind forge, const std::set<store::RunId>& ids) {
    std::vector<store::RunRecord> runs;
    for (const store::RunId id : ids) {
        if (auto run = core_.store.find_run(id)) runs.push_back(std::move(*run));
    }
    for (const DueStatus& due : due_statuses(core_, forge, runs)) {
        if (const Progress progress = post(due.status); progress != Progress::done) return progress;
        StringMap posted = core_.store.duty_state(due.run, store::Duty::statuses);
        posted[due.job] = due.receipt();
        core_.store.save_duty_state(due.run, store::Duty::statuses, posted);
    }
    for (const store::RunRecord& run : runs) {
        if (run.status == Status::completed) core_.store.end_duty(run.id, store::Duty::statuses);
    }
    return Progress::done;
}

StatusReporter::Progress StatusReporter::post(const forge::CommitStatus& status) {
    using Outcome = forge::Posted::Outcome;
    if (os::monotonic_now() < not_before_.load()) return Progress::paused;
    const forge::Posted posted = api_->post(status);
    const bool waits = posted.outcome == Outcome::try_later;
    core_.counters.add(
        "statuses_total",
        {{"repository", repository_},
         {"result", std::array{"posted", "postponed", "refused"}.at(static_cast<std::size_t>(posted.outcome))}});
    if (posted.outcome == Outcome::refused)
        core_.tell(fmt::format("{}: the status '{}' of {} is refused: {}", repository_, status.name, status.commit,
                               posted.message));
    pause_for(waits ? posted.message : "", posted.pause);
    if (!waits) return Progress::done;
    return posted.pause > Duration::zero() ? Progress::paused : Progress::turned_down;
}

}  // namespace ciorch::server
