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

StatusReporter::StatusReporter(const Settings& settings, RepositoryStore& repos, store::RunStore& store,
                               Counters& counters, os::ThreadPool& pool, std::string repository)
    : settings_(settings),
      repos_(repos),
      store_(store),
      counters_(counters),
      repository_(std::move(repository)),
      unreported_(store.runs_with(store::FollowUp::statuses, repository_)),
      deliveries_(repos.registry, repository_),
      task_(pool, [this] { return work(); }) {}

void StatusReporter::note_run(store::RunId run) {
    unreported_.add(run);
    task_.wake();
}

void StatusReporter::retry() {
    has_new_settings_ = true;
    not_before_ = Duration();
    task_.wake();
}

void StatusReporter::note_problem(const std::string& problem) {
    if (!problem_.set(problem)) return;
    problem.empty() ? log::info("{}: commit statuses work again", repository_)
                    : log::warning("{}: commit statuses wait: {}", repository_, problem);
}

Duration StatusReporter::work() {
    try {
        if (has_new_settings_.exchange(false)) {
            api_.reset();
            failed_at_ = Duration::min();
        }
        const auto repository = repos_.find_repository(repository_);
        if (!repository || !repository->has_api()) return std::chrono::hours(1);
        if (!api_) api_ = repos_.api_of(*repository);
        for (queue_changed_commits(); !queue_.empty(); queue_changed_commits()) {
            const Duration due = std::max(not_before_.load(), failed_at_ + backoff_after(queue_.begin()->first));
            if (const Duration now = repos_.clock.monotonic(); now < due) return due - now;
            report_first(repository->forge);
        }
        return std::chrono::hours(1);
    } catch (const std::exception& error) {
        failed_at_ = repos_.clock.monotonic();
        note_problem(error.what());
        return std::chrono::seconds(2);
    }
}

void StatusReporter::queue_changed_commits() {
    unreported_.process([&](store::RunId id) {
        const auto run = store_.find_run(id);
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
    const std::vector<store::RunRecord> all = store_.runs_of_commit(repository_, commit);
    const std::vector<store::RunId> unreported = store_.runs_with(store::FollowUp::statuses, repository_);
    std::vector<store::RunRecord> runs;
    std::ranges::copy_if(all, std::back_inserter(runs),
                         [&](const store::RunRecord& run) { return std::ranges::binary_search(unreported, run.id); });

    // Without a status that the forge refuses, the successes alone would make the commit green. Its runs keep the
    // follow-up then, so that it holds back those of later runs too.
    bool has_unposted_failure = false;
    for (const DueStatus& due : due_statuses(store_, settings_, forge, runs, all)) {
        const bool is_success = due.status.state == forge::State::success;
        if (is_success && has_unposted_failure) break;
        if (is_success && expects_more) {
            failed_at_ = repos_.clock.monotonic();
            return false;
        }
        const Outcome outcome = post(due.status);
        if (outcome == Outcome::try_later) return false;
        if (outcome == Outcome::refused && !is_success) {
            has_unposted_failure = true;
            continue;
        }
        for (const auto& [run, job] : due.jobs) {
            StringMap posted = store_.follow_up_state(run, store::FollowUp::statuses);
            posted[job] = due.posted_state();
            store_.save_follow_up_state(run, store::FollowUp::statuses, posted);
        }
    }
    for (const store::RunRecord& run : runs) {
        if (run.status == Status::completed && !has_unposted_failure)
            store_.end_follow_up(run.id, store::FollowUp::statuses);
    }
    return true;
}

Outcome StatusReporter::post(const forge::CommitStatus& status) {
    if (repos_.clock.monotonic() < not_before_.load()) return Outcome::try_later;
    const forge::Posted posted = api_->post(status);
    const bool waits = posted.outcome == Outcome::try_later;
    counters_.add(
        "statuses_total",
        {{"repository", repository_},
         {"result", std::array{"posted", "postponed", "refused"}.at(static_cast<std::size_t>(posted.outcome))}});
    if (posted.outcome == Outcome::refused)
        log::warning("{}: the status '{}' of {} is refused: {}", repository_, status.name, status.commit,
                     posted.message);
    not_before_ = repos_.clock.monotonic() + posted.pause;
    failed_at_ = waits ? repos_.clock.monotonic() : Duration::min();
    note_problem(waits ? posted.message : "");
    return posted.outcome;
}

}  // namespace ciorch::server
