#include "run_saver.hpp"

namespace ciorch::coordinator {

void RunSaver::note_change(std::shared_ptr<ActiveRun> run) {
    const store::RunId id = run->id();
    changed_[id] = std::move(run);
    plan_batch();
}

void RunSaver::save(std::function<void(bool)> done) {
    waiting_.push_back(std::move(done));
    if (waiting_.size() == 1) timer_.reset();
    plan_batch();
}

void RunSaver::plan_batch() {
    // How far the store may lag behind a run while nobody waits for it.
    constexpr Duration longest_lag{100};
    if (is_saving_ || timer_ || (changed_.empty() && waiting_.empty())) return;
    // Never at once, since the caller may be halfway through a change.
    timer_ = context_.loop.after(waiting_.empty() ? longest_lag : Duration(), [this] { start_batch(); });
}

void RunSaver::start_batch() {
    timer_.reset();
    is_saving_ = true;
    served_by_batch_ = std::exchange(waiting_, {});
    std::vector<RunWriter::Save> saves;
    for (const auto& [id, run] : std::exchange(changed_, {})) {
        saves.push_back(run->take_changes());
        saving_.push_back(run);
    }
    context_.store_executor.post([saves = std::move(saves), &store = context_.store, &loop = context_.loop,
                                  saver = std::weak_ptr(self_)]() mutable {
        loop.post([results = RunWriter::save_all(store, std::move(saves)), saver] {
            if (const auto alive = saver.lock()) (*alive)->end_batch(results);
        });
    });
}

void RunSaver::end_batch(const std::vector<SaveResult>& results) {
    is_behind_ = std::ranges::any_of(results, [](const SaveResult& result) { return !result.run; });
    const auto runs = std::exchange(saving_, {});
    for (std::size_t i = 0; i < runs.size(); ++i) runs[i]->note_saved(results[i]);
    for (const auto& done : std::exchange(served_by_batch_, {})) done(!is_behind_);
    is_saving_ = false;
    plan_batch();
}

}  // namespace ciorch::coordinator
