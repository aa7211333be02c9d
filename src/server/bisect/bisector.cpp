#include "bisector.hpp"

#include "ciorch/base/log.hpp"

#include "served_trials.hpp"

namespace ciorch::server {
namespace {

using SearchStatus = BisectionRecord::Status;

void stop(BisectionRecord& record, SearchStatus status, std::string_view reason) {
    record.status = status;
    record.reason = printable(reason);
}

}  // namespace

store::CellRecord whole_cell(store::RunStore& store, store::RunId run, const std::string& key) {
    auto cell = coordinator::Trial::of(run, store.cells(run), key, {}).cell;
    if (!cell) throw Error("run {} has been removed", run);
    return std::move(*cell);
}

void forget_bisections(store::Registry& registry, store::RunStore& store) {
    for (const BisectionRecord& each : registry.list<BisectionRecord>()) {
        if (each.status != SearchStatus::running && !store.find_run(each.run))
            registry.remove<BisectionRecord>(each.key());
    }
}

Bisector::Bisector(const WorkerServices& services, std::string repository)
    : services_(services),
      repository_(std::move(repository)),
      task_(services.executors.deliveries, [this] { return work(); }) {}

void Bisector::advance(BisectionRecord& record) const {
    const Repository repository = services_.repos.repository(repository_);
    const auto run = services_.store.find_run(record.run);
    if (!run) throw Error("run {} has been removed", record.run);
    const store::CellRecord cell = whole_cell(services_.store, record.run, record.cell);
    ServedTrials trials(services_, repository, record, cell);
    try {
        record.search.search(services_.repos.mirror_of(repository).git(), trials, *run, cell, [](const auto&) {});
        record.status = SearchStatus::completed;
    } catch (const TrialIsRunning&) {
        return;
    } catch (const TrialIsCancelled& error) {
        stop(record, SearchStatus::cancelled, error.what());
    }
}

void Bisector::save(BisectionRecord& record) const {
    if (record.status != SearchStatus::running) {
        record.env.clear();
        record.sealed.clear();
    }
    services_.repos.registry.put(record.key(), record);
}

std::optional<BisectionRecord> Bisector::start(BisectionRecord record) {
    const std::scoped_lock lock(mutex_);
    const auto earlier = services_.repos.registry.find<BisectionRecord>(record.key());
    if (earlier && earlier->status == SearchStatus::running) return std::nullopt;
    advance(record);
    save(record);
    return record;
}

std::optional<BisectionRecord> Bisector::cancel(const std::string& key, const std::string& reason) {
    const std::scoped_lock lock(mutex_);
    auto record = services_.repos.registry.find<BisectionRecord>(key);
    if (!record || record->status != SearchStatus::running) return std::nullopt;
    stop(*record, SearchStatus::cancelled, reason);
    save(*record);
    return record;
}

Duration Bisector::work() {
    const std::scoped_lock lock(mutex_);
    Duration pause = std::chrono::hours(1);
    const auto retry = [&](const std::exception& error) {
        log::warning("{}: a bisection has to wait: {}", repository_, error.what());
        pause = std::chrono::seconds(5);
    };
    try {
        for (BisectionRecord& record : services_.repos.registry.list<BisectionRecord>(key_in(repository_))) {
            if (record.status != SearchStatus::running) continue;
            if (const auto last = services_.store.find_run(record.trials.back().run);
                last && last->status != Status::completed)
                continue;
            try {
                advance(record);
            } catch (const TemporaryError& error) {
                retry(error);
            } catch (const std::exception& error) {
                stop(record, SearchStatus::failed, error.what());
            }
            save(record);
        }
    } catch (const std::exception& error) {
        retry(error);
    }
    return pause;
}

}  // namespace ciorch::server
