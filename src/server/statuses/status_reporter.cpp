#include "status_reporter.hpp"

#include <algorithm>

#include "due_statuses.hpp"

namespace ciorch::server {
namespace {

using Outcome = forge::Posted::Outcome;

/// Commits that have failed so often take turns, with two minutes between them.
constexpr int most_counted_failures = 9;

Duration backoff_after(int failures) {
    return std::min<Duration>(Duration(250 << failures), std::chrono::minutes(2));
}

}  // namespace

StatusReporter::StatusReporter(const Core& core, std::string repository)
    : core_(core),
      repository_(std::move(repository)),
      unreported_(core.store.runs_with(store::Duty::statuses, repository_)),
      deliveries_(core.catalog.registry, repository_) {}

void StatusReporter::note_run(store::RunId run) {
    unreported_.add(run);
    chore_.wake();
}

void StatusReporter::retry() {
    has_new_settings_ = true;
    not_before_ = Duration();
    chore_.wake();
}

void StatusReporter::note_problem(const std::string& problem) {
    if (problem_.set(problem))
        core_.tell(
            fmt::format("{}: commit statuses {}", repository_, problem.empty() ? "work again" : "wait: " + problem));
}

Duration StatusReporter::work() {
    try {
        if (has_new_settings_.exchange(false)) {
            api_.reset();
            failed_at_ = Duration::min();
        }
        const auto repository = core_.catalog.find_repository(repository_);
        if (!repository || !repository->has_api()) return std::chrono::hours(1);
        if (!api_) api_ = core_.catalog.api_of(*repository);
        for (sort_out_noted(); !queue_.empty(); sort_out_noted()) {
            const Duration due = std::max(not_before_.load(), failed_at_ + backoff_after(queue_.begin()->first));
            if (const Duration now = os::monotonic_now(); now < due) return due - now;
            report_first(repository->forge);
        }
        return std::chrono::hours(1);
    } catch (const std::exception& error) {
        failed_at_ = os::monotonic_now();
        note_problem(error.what());
        return std::chrono::seconds(2);
    }
}

void StatusReporter::sort_out_noted() {
    unreported_.work_off([&](store::RunId id) {
        const auto run = core_.store.find_run(id);
        if (run && commits_.insert(run->provenance.status_commit).second)
            queue_.emplace(0, run->provenance.status_commit);
        return true;
    });
}

void StatusReporter::report_first(forge::Kind forge) {
    // It steps back beforehand, in case report() throws.
    auto first = queue_.extract(queue_.begin());
    first.key() = std::min(first.key() + 1, most_counted_failures);
    const auto place = queue_.insert(std::move(first));
    if (!report(forge, place->second)) return;
    commits_.erase(place->second);
    queue_.erase(place);
}

bool StatusReporter::report(forge::Kind forge, const std::string& commit) {
    // In this order, since a delivery is pending until its runs are stored.
    const bool expects_more = deliveries_.may_start_runs_of(commit);
    const std::vector<store::RunRecord> all = core_.store.runs_of_commit(repository_, commit);
    const std::vector<store::RunId> on_duty = core_.store.runs_with(store::Duty::statuses, repository_);
    std::vector<store::RunRecord> runs;
    std::ranges::copy_if(all, std::back_inserter(runs),
                         [&](const store::RunRecord& run) { return std::ranges::binary_search(on_duty, run.id); });

    // Without a status that the forge refuses, the successes alone would make the commit green. Its runs keep the duty
    // then, so that it holds back those of later runs too.
    bool has_hidden_trouble = false;
    for (const DueStatus& due : due_statuses(core_, forge, runs, all)) {
        const bool is_success = due.status.state == forge::State::success;
        if (is_success && has_hidden_trouble) break;
        if (is_success && expects_more) {
            failed_at_ = os::monotonic_now();
            return false;
        }
        const Outcome outcome = post(due.status);
        if (outcome == Outcome::try_later) return false;
        if (outcome == Outcome::refused && !is_success) {
            has_hidden_trouble = true;
            continue;
        }
        for (const auto& [run, job] : due.jobs) {
            StringMap posted = core_.store.duty_state(run, store::Duty::statuses);
            posted[job] = due.receipt();
            core_.store.save_duty_state(run, store::Duty::statuses, posted);
        }
    }
    for (const store::RunRecord& run : runs) {
        if (run.status == Status::completed && !has_hidden_trouble) core_.store.end_duty(run.id, store::Duty::statuses);
    }
    return true;
}

Outcome StatusReporter::post(const forge::CommitStatus& status) {
    if (os::monotonic_now() < not_before_.load()) return Outcome::try_later;
    const forge::Posted posted = api_->post(status);
    const bool waits = posted.outcome == Outcome::try_later;
    core_.counters.add(
        "statuses_total",
        {{"repository", repository_},
         {"result", std::array{"posted", "postponed", "refused"}.at(static_cast<std::size_t>(posted.outcome))}});
    if (posted.outcome == Outcome::refused)
        core_.tell(fmt::format("{}: the status '{}' of {} is refused: {}", repository_, status.name, status.commit,
                               posted.message));
    not_before_ = os::monotonic_now() + posted.pause;
    failed_at_ = waits ? os::monotonic_now() : Duration::min();
    note_problem(waits ? posted.message : "");
    return posted.outcome;
}

}  // namespace ciorch::server
