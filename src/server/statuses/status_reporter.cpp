#include "status_reporter.hpp"

#include <algorithm>

#include "ciorch/base/log.hpp"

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

StatusReporter::StatusReporter(const WorkerServices& services, std::string repository)
    : services_(services),
      repository_(std::move(repository)),
      unreported_(services.store.runs_with(store::FollowUp::statuses, repository_)),
      task_(services.executors.forge, [this] { return work(); }) {}

void StatusReporter::note_run(store::RunId run) {
    unreported_.add(run);
    task_.wake();
}

void StatusReporter::retry() {
    has_new_settings_ = true;
    not_before_ = Duration();
    task_.wake();
}

Duration StatusReporter::work() {
    try {
        if (has_new_settings_.exchange(false)) {
            api_.reset();
            failed_at_ = Duration::min();
        }
        const auto repository = services_.repos.find_repository(repository_);
        if (!repository || !repository->has_api()) return std::chrono::hours(1);
        if (!api_) api_ = services_.repos.api_of(*repository);
        for (queue_changed_commits(); !queue_.empty(); queue_changed_commits()) {
            const Duration due = std::max(not_before_.load(), failed_at_ + backoff_after(queue_.begin()->first));
            if (const Duration time = now(); time < due) return due - time;
            report_first(repository->forge);
        }
        return std::chrono::hours(1);
    } catch (const std::exception& error) {
        failed_at_ = now();
        problem_.set(error.what());
        return std::chrono::seconds(2);
    }
}

void StatusReporter::queue_changed_commits() {
    unreported_.process([&](store::RunId id) {
        const auto run = services_.store.find_run(id);
        if (run && commits_.insert(run->provenance.status_commit).second)
            queue_.emplace(0, run->provenance.status_commit);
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
    const std::vector<store::RunRecord> all = services_.store.runs_of_commit(repository_, commit);
    const std::vector<store::RunId> unreported = services_.store.runs_with(store::FollowUp::statuses, repository_);
    const auto runs =
        filter_items(all, [&](const auto& run) { return std::ranges::binary_search(unreported, run.id); });

    // Without a status that the forge refuses, the successes alone would make the commit green. Its runs keep the
    // follow-up then, so that it holds back those of later runs too.
    bool has_unposted_failure = false;
    for (const DueStatus& due : due_statuses(services_.store, services_.settings, forge, runs, all)) {
        const bool is_success = due.status.state == forge::State::success;
        if (is_success && has_unposted_failure) break;
        if (is_success && expects_more) {
            failed_at_ = now();
            return false;
        }
        const Outcome outcome = post(due.status);
        if (outcome == Outcome::try_later) return false;
        if (outcome == Outcome::refused && !is_success) {
            has_unposted_failure = true;
            continue;
        }
        for (const auto& [run, job] : due.jobs) {
            StringMap posted = services_.store.follow_up_state(run, store::FollowUp::statuses);
            posted[job] = due.posted_state();
            services_.store.save_follow_up_state(run, store::FollowUp::statuses, posted);
        }
    }
    for (const store::RunRecord& run : runs) {
        if (run.status == Status::completed && !has_unposted_failure)
            services_.store.end_follow_up(run.id, store::FollowUp::statuses);
    }
    return true;
}

Outcome StatusReporter::post(const forge::CommitStatus& status) {
    if (now() < not_before_.load()) return Outcome::try_later;
    const forge::Posted posted = api_->post(status);
    const bool waits = posted.outcome == Outcome::try_later;
    services_.counters.add(
        "statuses_total",
        {{"repository", repository_},
         {"result", std::array{"posted", "postponed", "refused"}.at(static_cast<std::size_t>(posted.outcome))}});
    if (posted.outcome == Outcome::refused)
        log::warning("{}: the status '{}' of {} is refused: {}", repository_, status.name, status.commit,
                     posted.message);
    not_before_ = now() + posted.pause;
    failed_at_ = waits ? now() : Duration::min();
    problem_.set(waits ? posted.message : "");
    return posted.outcome;
}

}  // namespace ciorch::server
