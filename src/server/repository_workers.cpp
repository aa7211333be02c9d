#include "repository_workers.hpp"

namespace ciorch::server {

void RepositoryWorker::retry() {
    deliveries.retry();
    statuses.retry();
    checks.retry();
}

void RepositoryWorkers::refresh(const std::string& repository) {
    decltype(workers_)::node_type ended;  // dropped after the locks, since its work may wait for the loop
    const std::scoped_lock refreshing(refresh_mutex_);
    const bool is_wanted = services_.repos.find_repository(repository).has_value();
    // Also while a worker reads which runs it owes something, so that note_run() finds it for all that change later.
    const std::scoped_lock lock(mutex_);
    if (!is_wanted) ended = workers_.extract(repository);
    if (!is_wanted || workers_.contains(repository)) return;
    workers_.emplace(
        repository,
        new RepositoryWorker{
            {services_, repository}, {services_, repository}, {services_, repository}, {services_, repository}});
}

void RepositoryWorkers::clear() {
    decltype(workers_) ended;
    const std::scoped_lock lock(mutex_);
    ended.swap(workers_);
}

std::shared_ptr<RepositoryWorker> RepositoryWorkers::find(const std::string& repository) const {
    const std::scoped_lock lock(mutex_);
    const auto found = workers_.find(repository);
    return found == workers_.end() ? nullptr : found->second;
}

void RepositoryWorkers::note_run(const store::RunRecord& run, bool has_new_status) {
    const std::scoped_lock lock(mutex_);
    const auto found = workers_.find(run.provenance.repository);
    if (found == workers_.end()) return;
    if (run.provenance.trust == store::Trust::tree) {
        if (run.status == Status::completed) found->second->bisections.wake();
        return;
    }
    if (!run.provenance.status_commit.empty()) found->second->statuses.note_run(run.id);
    if (has_new_status) found->second->deliveries.note_run(run.id);
}

void RepositoryWorkers::note_cells(const store::RunRecord& run) {
    const std::scoped_lock lock(mutex_);
    if (const auto found = workers_.find(run.provenance.repository); found != workers_.end())
        found->second->checks.note_run(run.id);
}

}  // namespace ciorch::server
