#include "ciorch/coordinator/local_storage.hpp"

#include "ciorch/base/hash.hpp"
#include "ciorch/coordinator/action_cache.hpp"
#include "ciorch/coordinator/run_notes.hpp"
#include "ciorch/coordinator/shared_sources.hpp"
#include "ciorch/store/artifacts.hpp"
#include "ciorch/store/reports.hpp"

#include "baselines.hpp"
#include "reuse.hpp"
#include "test_split.hpp"

namespace ciorch::coordinator {
namespace {

using protocol::Artifact;
using protocol::CacheEntry;

class LocalStorage : public StoredJobStorage {
public:
    LocalStorage(store::Home home, store::RunStore* store, const protocol::Assignment& assignment)
        : home_(std::move(home)),
          store_(store),
          assignment_(assignment),
          run_(static_cast<store::RunId>(value_or_throw(parse_count(assignment.run)))) {}

    Path source() override {
        return store_ != nullptr ? find_source(*store_, grant().source, source_guard_) : Path(grant().source);
    }

    protocol::CurrentSource current_source(const std::string& /*wanted*/, const Strings& /*known*/) override {
        throw Error("only a server keeps a copy of the remote");
    }

    std::optional<Path> substitute(const std::string& repository) override {
        const std::string folder = value_of(grant().substitutes, fold_case(repository));
        return folder.empty() ? std::nullopt : std::optional<Path>(folder);
    }

    protocol::Fetched fetch(const std::string& repository, const std::string& ref) override {
        const expr::Value& github = assignment_.contexts["github"];
        const ActionCache cache(home_.actions(), grant().actions_url, repository,
                                grant().fetch_token(github["server_url"].string(), github["token"].string()));
        const std::string name = repository + "@" + ref;
        const std::string pinned = value_of(notes(run_).pins(), name);
        protocol::Fetched fetched = cache.fetch(pinned.empty() ? ref : pinned);
        if (pinned.empty()) notes(run_).write_pin(name, fetched.commit);
        return fetched;
    }

    os::Fd new_file() override { return blobs_->new_file(); }

    std::optional<protocol::CacheHit> find_cache(const Strings& keys, const Strings& versions) override {
        if (!may_restore(assignment_.cache_mode)) return std::nullopt;
        return caches().find(grant().cache_scopes, keys, versions);
    }

    std::optional<std::pair<CacheEntry, net::RemoteObject>> locate_cache(const Strings& keys,
                                                                         const Strings& versions) override {
        if (!may_restore(assignment_.cache_mode)) return std::nullopt;
        return caches().locate(grant().cache_scopes, keys, versions);
    }

    std::string cache_refusal(const CacheEntry& entry) override {
        if (!may_save(assignment_.cache_mode)) return protocol::cache_mode_refusal;
        return caches().has(grant().cache_scopes.at(0), entry) ? already_saved : "";
    }

    std::string save_cache(const CacheEntry& entry, int file) override {
        return add_cache(entry, file, os::size_of(file));
    }

    std::string save_uploaded_cache(const CacheEntry& entry, const store::BlobStore::Draft& draft) override {
        return add_cache(entry, draft, draft.size);
    }

    std::vector<Artifact> artifacts(const std::string& run_id, const std::string& name) override {
        const bool is_own_run = run_id.empty() || run_id == assignment_.contexts["github"]["run_id"].to_string();
        const bool is_masked = !is_own_run && !assignment_.is_trusted;
        // Or an answer would confirm a guess at a secret in a name.
        std::vector<Artifact> all =
            name.empty() || is_masked ? artifacts_of(run_id).list() : artifacts_of(run_id).named(name);
        std::erase_if(all, [](const Artifact& each) { return each.is_superseded; });
        if (is_masked) std::ranges::transform(all, all.begin(), &Artifact::masked);
        return all;
    }
    os::Fd open_artifact(const std::string& run_id, std::uint64_t id) override { return artifacts_of(run_id).open(id); }
    void delete_artifact(std::uint64_t id) override { artifacts_of({}).remove(id, assignment_.cell); }

    std::optional<net::RemoteObject> locate_artifact(const std::string& run_id, std::uint64_t id) override {
        return artifacts_of(run_id).locate(id);
    }

    Artifact save_artifact(Artifact artifact, int file, protocol::IfNameTaken policy) override {
        return add_artifact(std::move(artifact), file, policy);
    }

    Artifact save_uploaded_artifact(Artifact artifact, const store::BlobStore::Draft& draft,
                                    protocol::IfNameTaken policy) override {
        return add_artifact(std::move(artifact), draft, policy);
    }

    protocol::Baseline find_baseline(const protocol::BaselineQuery& query) override {
        return answer_baseline_query(store_ != nullptr ? *store_ : *store::open_run_store(home_), run_, grant(), query,
                                     assignment_);
    }

    void save_report(protocol::ReportKind kind, int file) override {
        store::Reports(*blobs_, run_).save(assignment_.cell, assignment_.attempt, kind, file);
    }

    std::optional<protocol::EarlierResult> find_result(const std::string& key) override {
        return find_earlier_result(store_ != nullptr ? *store_ : *store::open_run_store(home_), run_, assignment_.cell,
                                   key);
    }

    protocol::ReusedResult reuse_result(const std::string& key, std::int64_t run) override {
        return reuse_earlier_result(store_ != nullptr ? *store_ : *store::open_run_store(home_), run_, assignment_, key,
                                    run, grant().artifact_cap);
    }

    std::string shard_split() override {
        return notes(run_).agree_among_shards(whole_cell(), fmt::format("split-{}", assignment_.shard.total), [&] {
            return split_tests(store_ != nullptr ? *store_ : *store::open_run_store(home_), run_, whole_cell(),
                               assignment_.shard.total);
        });
    }

    bool has_same_tests(const std::string& hash) override {
        std::string own = sha256_hex(hash);
        return notes(run_).agree_among_shards(whole_cell(), "tests", [&] { return own; }) == own;
    }

    std::string renew_token() override { throw Error("only a server can issue tokens"); }

private:
    static constexpr const char* already_saved = "it exists already";

    /// In these two, `content` is a file or a draft.
    template <class Content>
    std::string add_cache(const CacheEntry& entry, const Content& content, std::uint64_t size) {
        if (std::string refusal = cache_refusal(entry); !refusal.empty()) return refusal;
        const store::CacheLimits& limits = grant().cache_limits;
        if (size > limits.size)
            return fmt::format("it is larger than the cap of {} (--max-cache)", format_size(limits.size));
        return caches().add(grant().cache_scopes.at(0), entry, content, limits) ? "" : already_saved;
    }

    template <class Content>
    Artifact add_artifact(Artifact artifact, const Content& content, protocol::IfNameTaken policy) {
        artifact.cell = assignment_.cell;
        for (const Artifact& other :
             assignment_.shard.is_set() ? artifacts({}, artifact.name) : std::vector<Artifact>()) {
            if (other.cell != artifact.cell && other.cell.starts_with(whole_cell() + "/") &&
                policy != protocol::IfNameTaken::add)
                throw Error(
                    "another shard has uploaded an artifact of that name; put ${{{{ strategy.shard }}}} in the name");
        }
        return artifacts_of({}).add(std::move(artifact), content, policy, grant().artifact_cap);
    }

    const Grant& grant() {
        if (!grant_) grant_ = notes(run_).grant();
        if (!grant_) throw Error("the folder of run {} is gone", run_);
        return *grant_;
    }

    std::string whole_cell() const {
        if (!assignment_.shard.is_set()) throw Error("the job has no shards");
        return assignment_.shard.whole_key(assignment_.cell);
    }

    RunNotes notes(store::RunId run) const { return {*blobs_, run}; }
    const Clock& clock() const { return store_ != nullptr ? store_->clock() : system_clock(); }
    store::Caches caches() { return store::Caches::of_repository(*blobs_, clock(), grant().repository); }

    store::Artifacts artifacts_of(const std::string& run_id) {
        if (run_id.empty()) return {*blobs_, clock(), run_};
        const bool is_exact = run_id.starts_with(protocol::exact_run);
        const auto named = static_cast<store::RunId>(
            parse_count(run_id.substr(is_exact ? protocol::exact_run.size() : 0)).value_or(0));
        const store::RunId id = is_exact ? named : notes(named).latest_attempt();
        const auto other = notes(id).grant();
        if (!other || other->repository != grant().repository)
            throw Error("this repository has no run {} here", run_id);
        return {*blobs_, clock(), id};
    }

    store::Home home_;
    /// Null in a job's own process, which opens the database only to look at earlier runs.
    store::RunStore* store_;
    std::unique_ptr<store::BlobStore> own_blobs_ = store_ != nullptr ? nullptr : store::open_blob_store(home_);
    store::BlobStore* blobs_ = store_ != nullptr ? &store_->blobs() : own_blobs_.get();
    os::Fd source_guard_;
    const protocol::Assignment& assignment_;
    store::RunId run_;
    std::optional<Grant> grant_;
};

}  // namespace

protocol::JobStorageFactory local_storage(const store::Home& home) {
    return [home](const protocol::Assignment& assignment) {
        return std::make_unique<LocalStorage>(home, nullptr, assignment);
    };
}

std::unique_ptr<StoredJobStorage> local_storage(store::RunStore& store, const protocol::Assignment& assignment) {
    return std::make_unique<LocalStorage>(store.home(), &store, assignment);
}

}  // namespace ciorch::coordinator
