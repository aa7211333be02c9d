#include "status_reporter.hpp"

#include <algorithm>

#include "job_statuses.hpp"

namespace ciorch::server {
namespace {

/// A run whose cells are read when they are first needed.
class StoredRun {
public:
    StoredRun(store::Store& store, store::RunRecord run) : record(std::move(run)), store_(store) {}

    forge::CommitStatus status(const store::JobOutline& job) {
        return status_of(record, job, [this]() -> const auto& {
            return cells_ ? *cells_ : cells_.emplace(store_.cells(record.id));
        });
    }

    store::RunRecord record;

private:
    store::Store& store_;
    std::optional<std::vector<store::CellRecord>> cells_;
};

/// The runs whose statuses have the names of this one's: for each workflow file and ref the latest, which replaces
/// those before it.
std::vector<StoredRun> namesakes_of(store::Store& store, const store::RunRecord& run) {
    std::map<std::pair<std::string, std::string>, store::RunRecord> latest;
    for (store::RunRecord& other : store.runs_of_commit(run.provenance.repository, run.provenance.status_commit)) {
        // GitHub ignores the case of a status's name.
        if (equals_ignoring_case(other.workflow, run.workflow) && other.event == run.event)
            latest[{other.path, other.ref}] = other;
    }
    std::vector<StoredRun> runs;
    runs.reserve(latest.size());
    for (auto& [key, record] : latest) runs.emplace_back(store, std::move(record));
    return runs;
}

int badness(forge::State state) {
    return std::array{1, 0, 3, 2}.at(static_cast<std::size_t>(state));
}

}  // namespace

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
        bool is_done = true;
        unreported_.work_off([&](store::RunId id) {
            const auto run = os::monotonic_now() < not_before_.load() ? std::nullopt : core_.store.find_run(id);
            return is_done = run ? report(*api_, *run) : os::monotonic_now() >= not_before_.load();
        });
        if (is_done) return std::chrono::hours(1);
    } catch (const std::exception& error) {
        pause_for(error.what(), {});
    }
    return not_before_.load() - os::monotonic_now();
}

bool StatusReporter::report(forge::Api& api, const store::RunRecord& run) {
    StringMap posted = core_.store.duty_state(run.id, store::Duty::statuses);
    std::vector<StoredRun> namesakes = namesakes_of(core_.store, run);
    const bool is_replaced =
        std::ranges::none_of(namesakes, [&](const StoredRun& each) { return each.record.id == run.id; });
    for (const store::JobOutline& job : run.jobs) {
        // Of one commit on two refs, the forge is to show the worse.
        std::optional<forge::CommitStatus> worst;
        for (StoredRun& other : namesakes) {
            const auto same = std::ranges::find_if(
                other.record.jobs, [&](const auto& each) { return equals_ignoring_case(each.id, job.id); });
            if (same == other.record.jobs.end()) continue;
            forge::CommitStatus status = other.status(*same);
            status.name = status_name(run, job);
            status.link = fmt::format("{}/runs/{}", core_.settings.public_url, other.record.id);
            if (!worst || badness(status.state) > badness(worst->state)) worst = std::move(status);
        }
        if (worst && is_replaced) continue;
        if (!worst) {
            worst = StoredRun(core_.store, run).status(job);
            worst->link = fmt::format("{}/runs/{}", core_.settings.public_url, run.id);
        }
        const std::string text = fmt::format("{} {}", name_of(worst->state), worst->description);
        if (posted[job.id] == text) continue;
        if (!post(api, *worst)) return false;
        posted[job.id] = text;
        core_.store.save_duty_state(run.id, store::Duty::statuses, posted);
    }
    if (run.status == Status::completed) core_.store.end_duty(run.id, store::Duty::statuses);
    return true;
}

bool StatusReporter::post(forge::Api& api, const forge::CommitStatus& status) {
    using Outcome = forge::Posted::Outcome;
    if (os::monotonic_now() < not_before_.load()) return false;
    const forge::Posted posted = api.post(status);
    const bool waits = posted.outcome == Outcome::try_later;
    core_.counters.add(
        "statuses_total",
        {{"repository", repository_},
         {"result", std::array{"posted", "postponed", "refused"}.at(static_cast<std::size_t>(posted.outcome))}});
    if (posted.outcome == Outcome::refused)
        core_.tell(fmt::format("{}: the status '{}' of {} is refused: {}", repository_, status.name, status.commit,
                               posted.message));
    pause_for(waits ? posted.message : "", posted.pause);
    return !waits;
}

}  // namespace ciorch::server
