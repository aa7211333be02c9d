#include "due_statuses.hpp"

#include <algorithm>

#include "job_statuses.hpp"

namespace ciorch::server {
namespace {

/// A run whose cells are read when they are first needed.
class StoredRun {
public:
    StoredRun(const Core& core, store::RunRecord run) : record(std::move(run)), core_(core) {}

    forge::CommitStatus status(const store::JobOutline& job) {
        forge::CommitStatus status = status_of(record, job, [this]() -> const auto& {
            return cells_ ? *cells_ : cells_.emplace(core_.store.cells(record.id));
        });
        status.link = page_of_run(core_, record.id);
        return status;
    }

    store::RunRecord record;

private:
    const Core& core_;
    std::optional<std::vector<store::CellRecord>> cells_;
};

/// Whose pipeline gets the run's statuses on GitLab; empty on other forges. A merge request shows that of its branch.
std::string pipeline_ref(store::Store& store, forge::Kind forge, const store::RunRecord& run) {
    if (forge != forge::Kind::gitlab) return {};
    const Strings parts = split(run.ref, '/');
    if (parts.size() < 3) return {};
    if (!run.event.starts_with("pull_request")) return run.ref.substr(run.ref.find('/', 5) + 1);
    const expr::Value request = store.request(run.id)["contexts"]["github"]["event"]["pull_request"];
    if (!forge::is_from_fork(request)) return request["head"]["ref"].string();
    return forge::head_ref_of(forge, parse_count(request["number"].to_string()).value_or(0));
}

/// The runs whose statuses take the places of this one's: for each workflow file and ref the latest, which replaces
/// those before it.
std::vector<StoredRun> namesakes_of(const Core& core, forge::Kind forge, const store::RunRecord& run,
                                    const std::string& pipeline) {
    std::map<std::pair<std::string, std::string>, store::RunRecord> latest;
    for (store::RunRecord& other : core.store.runs_of_commit(run.provenance.repository, run.provenance.status_commit)) {
        // GitHub ignores the case of a status's name.
        if (equals_ignoring_case(other.workflow, run.workflow) && other.event == run.event &&
            (other.id == run.id || pipeline_ref(core.store, forge, other) == pipeline))
            latest[{other.path, other.ref}] = other;
    }
    std::vector<StoredRun> runs;
    runs.reserve(latest.size());
    for (auto& [key, record] : latest) runs.emplace_back(core, std::move(record));
    return runs;
}

int badness(const forge::CommitStatus& status) {
    return std::array{1, 0, 3, 2}.at(static_cast<std::size_t>(status.state));
}

/// Of one commit on two refs, the forge is to show the worse. Unset when none has such a job.
std::optional<forge::CommitStatus> worst_among(std::vector<StoredRun>& runs, const std::string& job) {
    std::optional<forge::CommitStatus> worst;
    for (StoredRun& run : runs) {
        const auto same =
            std::ranges::find_if(run.record.jobs, [&](const auto& each) { return equals_ignoring_case(each.id, job); });
        if (same == run.record.jobs.end()) continue;
        if (forge::CommitStatus status = run.status(*same); !worst || badness(status) > badness(*worst))
            worst = std::move(status);
    }
    return worst;
}

void add_due(const Core& core, forge::Kind forge, const store::RunRecord& run, std::vector<DueStatus>& all) {
    const StringMap posted = core.store.duty_state(run.id, store::Duty::statuses);
    const std::string pipeline = pipeline_ref(core.store, forge, run);
    std::vector<StoredRun> namesakes = namesakes_of(core, forge, run, pipeline);
    const bool is_replaced =
        std::ranges::none_of(namesakes, [&](const StoredRun& each) { return each.record.id == run.id; });
    for (const store::JobOutline& job : run.jobs) {
        const auto worst = worst_among(namesakes, job.id);
        if (worst && is_replaced) continue;
        // A forge has no state for what neither passed nor failed, so none is best unless a pending one must be ended.
        if (run.is_all_left_out() && !posted.contains(job.id)) continue;
        DueStatus due{run.id, job.id, worst ? *worst : StoredRun(core, run).status(job)};
        due.status.name = status_name(run, job);
        due.status.ref = pipeline;
        if (value_of(posted, job.id) != due.receipt()) all.push_back(std::move(due));
    }
}

}  // namespace

std::vector<DueStatus> due_statuses(const Core& core, forge::Kind forge, const std::vector<store::RunRecord>& runs) {
    std::vector<DueStatus> all;
    for (const store::RunRecord& run : runs) add_due(core, forge, run, all);
    std::ranges::stable_sort(all, std::greater(), [](const DueStatus& due) { return badness(due.status); });
    return all;
}

}  // namespace ciorch::server
