#include "stations.hpp"

namespace ciorch::server {

void Stations::refresh(const Core& core) {
    decltype(stations_) earlier;  // ends after the lock, since its threads may wait for the loop, which may want that
    const std::scoped_lock lock(mutex_);
    const std::vector<Repository> repositories = core.catalog.registry.list<Repository>();
    earlier.swap(stations_);
    for (const Repository& repository : repositories) {
        if (auto kept = earlier.extract(repository.name)) {
            stations_.insert(std::move(kept));
        } else {
            stations_[repository.name] = std::make_shared<Station>(core, repository.name);
        }
    }
}

void Stations::clear() {
    decltype(stations_) earlier;
    const std::scoped_lock lock(mutex_);
    earlier.swap(stations_);
}

std::shared_ptr<Station> Stations::find(const std::string& repository) const {
    const std::scoped_lock lock(mutex_);
    const auto found = stations_.find(repository);
    return found == stations_.end() ? nullptr : found->second;
}

void Stations::note_run(const store::RunRecord& run, bool has_new_status) {
    const std::scoped_lock lock(mutex_);
    const auto found = stations_.find(run.provenance.repository);
    if (found == stations_.end() || run.provenance.trust == store::Trust::tree) return;
    if (!run.provenance.status_commit.empty()) found->second->statuses.note_run(run.id);
    if (has_new_status) found->second->intake.note_run(run.id);
}

}  // namespace ciorch::server
