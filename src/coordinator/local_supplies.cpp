#include "ciorch/coordinator/local_supplies.hpp"

#include "ciorch/coordinator/mirror.hpp"
#include "ciorch/store/artifacts.hpp"
#include "ciorch/store/reports.hpp"

#include "baselines.hpp"
#include "run_files.hpp"

namespace ciorch::coordinator {
namespace {

using protocol::Artifact;
using protocol::CacheEntry;

class LocalSupplies : public protocol::Supplies {
public:
    LocalSupplies(store::Home home, const protocol::Assignment& assignment)
        : home_(std::move(home)),
          assignment_(assignment),
          run_(static_cast<store::RunId>(value_or_throw(parse_count(assignment.run)))) {}

    Path source() override { return grant().source; }

    protocol::CurrentSource current_source(const std::string& /*wanted*/, const Strings& /*known*/) override {
        throw Error("only a server keeps a copy of the remote");
    }

    std::optional<Path> substitute(const std::string& repository) override {
        const std::string folder = value_of(grant().substitutes, fold_case(repository));
        return folder.empty() ? std::nullopt : std::optional<Path>(folder);
    }

    protocol::Fetched fetch(const std::string& repository, const std::string& ref) override {
        const expr::Value& github = assignment_.contexts["github"];
        const bool is_tokens_server = grant().actions_url == github["server_url"].string();
        const Mirror mirror(home_.actions(), grant().actions_url, repository,
                            is_tokens_server ? github["token"].string() : "");
        const std::string name = repository + "@" + ref;
        const std::string pinned = value_of(read_pins(home_.run(run_)), name);
        protocol::Fetched fetched = mirror.fetch(pinned.empty() ? ref : pinned);
        if (pinned.empty()) write_pin(home_.run(run_), name, fetched.commit);
        return fetched;
    }

    os::Fd new_file() override { return os::make_unnamed_file(home_.caches()); }

    std::optional<protocol::CacheHit> find_cache(const Strings& keys, const Strings& versions) override {
        if (!may_restore(assignment_.cache_mode)) return std::nullopt;
        return caches().find(grant().cache_scopes, keys, versions);
    }

    std::string cache_refusal(const CacheEntry& entry) override {
        if (!may_save(assignment_.cache_mode)) return "the job's cache-mode does not allow it";
        return caches().has(grant().cache_scopes.at(0), entry) ? already_saved : "";
    }

    std::string save_cache(const CacheEntry& entry, int file) override {
        if (std::string refusal = cache_refusal(entry); !refusal.empty()) return refusal;
        const store::CacheLimits& limits = grant().cache_limits;
        if (os::size_of(file) > limits.size)
            return fmt::format("it is larger than the cap of {} (--max-cache)", format_size(limits.size));
        if (!caches().add(grant().cache_scopes.at(0), entry, file)) return already_saved;
        caches().evict(limits);
        return {};
    }

    std::vector<Artifact> artifacts(const std::string& run_id, const std::string& name) override {
        std::vector<Artifact> all = artifacts_of(run_id).list();
        std::erase_if(all, [](const Artifact& each) { return each.is_superseded; });
        if (!name.empty()) std::erase_if(all, [&](const Artifact& each) { return each.name != name; });
        const bool is_own_run = run_id.empty() || run_id == assignment_.contexts["github"]["run_id"].to_string();
        if (!is_own_run && !assignment_.is_trusted) std::ranges::transform(all, all.begin(), &Artifact::masked);
        return all;
    }
    os::Fd open_artifact(const std::string& run_id, std::uint64_t id) override { return artifacts_of(run_id).open(id); }
    void delete_artifact(std::uint64_t id) override { artifacts_of({}).remove(id, assignment_.cell); }

    Artifact save_artifact(Artifact artifact, int file, protocol::IfNameTaken policy) override {
        artifact.cell = assignment_.cell;
        return artifacts_of({}).add(std::move(artifact), file, policy, grant().artifact_cap);
    }

    protocol::Baseline find_baseline(const protocol::BaselineQuery& query) override {
        store::Store store(home_);
        return answer_baseline_query(store, run_, grant(), query, assignment_);
    }

    void save_report(protocol::ReportKind kind, int file) override {
        store::Reports(home_, run_).save(assignment_.cell, assignment_.attempt, kind, file);
    }

private:
    static constexpr const char* already_saved = "it exists already";

    const Grant& grant() {
        if (!grant_) grant_ = read_grant(home_.run(run_));
        if (!grant_) throw Error("the folder of run {} is gone", run_);
        return *grant_;
    }

    store::Caches caches() { return store::Caches::of_repository(home_.caches(), grant().repository); }

    store::Artifacts artifacts_of(const std::string& run_id) {
        if (run_id.empty()) return {home_, run_};
        const bool is_exact = run_id.starts_with(protocol::exact_run);
        const auto named = static_cast<store::RunId>(
            parse_count(run_id.substr(is_exact ? protocol::exact_run.size() : 0)).value_or(0));
        const store::RunId id = is_exact ? named : read_latest_attempt(home_, named);
        const auto other = read_grant(home_.run(id));
        if (!other || other->repository != grant().repository)
            throw Error("this repository has no run {} here", run_id);
        return {home_, id};
    }

    store::Home home_;
    const protocol::Assignment& assignment_;
    store::RunId run_;
    std::optional<Grant> grant_;
};

}  // namespace

protocol::SuppliesFactory local_supplies(const store::Home& home) {
    return [home](const protocol::Assignment& assignment) { return std::make_unique<LocalSupplies>(home, assignment); };
}

}  // namespace ciorch::coordinator
