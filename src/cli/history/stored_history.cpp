#include "ciorch/coordinator/launch.hpp"
#include "ciorch/store/artifacts.hpp"
#include "ciorch/store/logs.hpp"
#include "ciorch/store/reports.hpp"
#include "ciorch/store/run_json.hpp"

#include "history_source.hpp"

namespace ciorch::cli {
namespace {

class StoredHistory : public HistorySource {
public:
    std::vector<store::RunRecord> runs(std::size_t limit, const RepositoryChoice& repository) override {
        if (repository.name.empty()) return store_->runs({limit});
        std::vector<store::RunRecord> found;
        for (store::RunFilter filter{.limit = 500}; found.size() < limit;) {
            const std::vector<store::RunRecord> page = store_->runs(filter);
            if (page.empty()) break;
            filter.before = page.back().id;
            for (const store::RunRecord& run : page) {
                if (found.size() < limit && is_of(run, repository)) found.push_back(run);
            }
        }
        return found;
    }

    RunState read(const std::string& name, std::int64_t since) override {
        const store::RunRecord run = find_run(*store_, name);
        return {run, store_->cells_since(run.id, since)};
    }

    void read_log(store::RunId run, std::size_t serial, std::uint64_t& offset,
                  const std::function<void(std::string_view)>& consume) override {
        offset = store_->log(run, serial).read(offset, consume);
    }

    report::Results results(store::RunId run, const coordinator::ResultsOptions& options) override {
        return results_of(read(std::to_string(run), -1), options);
    }

    report::Results results_of(const RunState& state, const coordinator::ResultsOptions& options) override {
        return coordinator::results_of(*store_, state.run, state.cells, options);
    }

    Json json(store::RunId run) override {
        const RunState state = read(std::to_string(run), -1);
        return store::run_to_json(state.run, state.cells, coordinator::attribution_of(*store_, state.run, state.cells));
    }

    std::string page(store::RunId run, const store::CellRecord& cell) override {
        std::string bytes;
        os::read_pieces(store_->reports(run).page(cell).get(), [&](std::string_view piece) { bytes += piece; });
        return bytes;
    }

    std::vector<protocol::Artifact> artifacts(store::RunId run) override { return store_->artifacts(run).list(); }
    os::Fd open_artifact(store::RunId run, std::uint64_t id) override { return store_->artifacts(run).open(id); }

private:
    bool is_of(const store::RunRecord& run, const RepositoryChoice& repository) {
        if (run.provenance.is_served()) return equals_ignoring_case(run.provenance.repository, repository.name);
        if (!repository.directory.empty()) return run.directory == repository.directory;
        const auto [name, is_new] = names_.try_emplace(run.directory);
        if (is_new)
            name->second = coordinator::stored_request(*store_, run.id).contexts["github"]["repository"].string();
        return equals_ignoring_case(name->second, repository.name);
    }

    /// From a working tree to the `github.repository` of its newest run.
    StringMap names_;
    std::unique_ptr<store::RunStore> store_ = store::open_run_store(store::Home::locate());
};

}  // namespace

store::RunRecord find_run(store::RunStore& store, const std::string& name) {
    const auto id = parse_count(name);
    if (!id && name != "last") throw Error("'{}' is neither the id of a run nor 'last'", name);
    auto run = id ? store.find_run(static_cast<store::RunId>(*id)) : store.last_run(std::filesystem::current_path());
    if (!run)
        throw id ? Error("there is no run {}; 'ciorch runs' lists them", name) : Error("there has been no run yet");
    return std::move(*run);
}

std::unique_ptr<HistorySource> stored_history() {
    return std::make_unique<StoredHistory>();
}

}  // namespace ciorch::cli
