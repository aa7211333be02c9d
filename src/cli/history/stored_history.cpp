#include "ciorch/archive/streams.hpp"
#include "ciorch/coordinator/launch.hpp"
#include "ciorch/git/git.hpp"
#include "ciorch/os/platform.hpp"
#include "ciorch/store/artifacts.hpp"
#include "ciorch/store/logs.hpp"
#include "ciorch/store/reports.hpp"
#include "ciorch/store/run_json.hpp"

#include "history_source.hpp"

namespace ciorch::cli {
namespace {

constexpr std::size_t most_earlier_runs = 100;

/// Oldest first. Empty when the folder has not both.
Json commits_between(const Path& folder, const std::string& from, const std::string& to) {
    Json commits = Json::array();
    if (!os::is_folder(folder) || !git::is_commit_id(from) || !git::is_commit_id(to)) return commits;
    const auto log = git::Git(folder, os::environment_variables())
                         .ask({"log", "-20", "--reverse", "--format=%H%x09%an%x09%s", from + ".." + to});
    for (const std::string& line : nonblank_lines(log.value_or(""))) {
        if (const Strings fields = split(line, '\t'); fields.size() >= 3)
            commits.push_back({{"sha", fields[0]}, {"subject", fields[2]}, {"author", fields[1]}});
    }
    return commits;
}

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

    Json last_pass(const store::RunRecord& run, const store::CellRecord& cell) override {
        if (run.provenance.is_served()) return served_history({})->last_pass(run, cell);  // for the mirror's commits
        const auto pass =
            coordinator::find_last_pass(*store_, coordinator::runs_before(*store_, run, most_earlier_runs), run, cell);
        return pass ? coordinator::last_pass_to_json(*pass, commits_between(run.directory, pass->run.sha, run.sha))
                    : Json();
    }

    coordinator::TestHistory test_history(const store::RunRecord& run, const store::CellRecord& cell,
                                          const std::string& glob) override {
        return coordinator::test_history(*store_, coordinator::runs_before(*store_, run, most_earlier_runs), run, cell,
                                         glob);
    }

    std::vector<store::Usage> usage(std::size_t days, const RepositoryChoice& repository) override {
        auto all = store_->usage(timestamp_now() - Duration(std::chrono::days(days)).count(), std::nullopt);
        std::erase_if(all, [&](const store::Usage& each) {
            return !repository.name.empty() && !equals_ignoring_case(each.repository, repository.name) &&
                   each.repository != repository.directory;
        });
        return all;
    }

    std::string page(store::RunId run, const store::CellRecord& cell) override {
        std::string bytes;
        os::Fd file = store_->reports(run).page(cell);
        if (!archive::is_packed(file.get())) {
            os::read_pieces(file.get(), [&](std::string_view piece) { bytes += piece; });
            return bytes;
        }
        const archive::Stream zip = archive::stream_zip(std::move(file));
        for (std::string piece = zip(); !piece.empty(); piece = zip()) bytes += piece;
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
    auto run = id ? store.find_run(static_cast<store::RunId>(*id)) : store.last_run(os::current_path());
    if (!run)
        throw id ? Error("there is no run {}; 'ciorch runs' lists them", name) : Error("there has been no run yet");
    return std::move(*run);
}

std::unique_ptr<HistorySource> stored_history() {
    return std::make_unique<StoredHistory>();
}

}  // namespace ciorch::cli
