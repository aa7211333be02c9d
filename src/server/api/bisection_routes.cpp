#include "ciorch/coordinator/earlier_runs.hpp"
#include "ciorch/os/platform.hpp"

#include "../bisect/served_trials.hpp"
#include "routes.hpp"

namespace ciorch::server {
namespace {

net::Response bisection_response(const std::optional<BisectionRecord>& record, unsigned status = 200) {
    if (!record) return json_response(Json{{"bisection", nullptr}});
    Json json = json::encode(record->search);
    json.update(Json{{"id", record->id},
                     {"cell", record->cell},
                     {"actor", record->actor},
                     {"status", json::encode(record->status)},
                     {"reason", record->reason},
                     {"trials", json::encode(record->trials)}});
    return json_response(Json{{"bisection", std::move(json)}}, status);
}

std::string key_for(const Api& api, const Call& call, const store::RunRecord& run) {
    return BisectionRecord::key_of(run.provenance.repository, run.id, named_cell(api, call, run.id).whole_key());
}

std::shared_ptr<RepositoryWorker> worker_of(const Api& api, const store::RunRecord& run) {
    if (!run.provenance.is_served())
        throw net::Refusal(409, "run {} is a local one, which 'ciorch bisect' searches on its machine", run.id);
    auto worker = api.daemon().workers.find(run.provenance.repository);
    if (!worker) throw net::Refusal(409, "the repository of run {} has been removed", run.id);
    return worker;
}

coordinator::BisectCommit commit_in_mirror(const git::Git& mirror, const std::string& name, std::string_view end) {
    auto commit = coordinator::BisectCommit::find(mirror, name);
    if (!commit)
        throw Error("the server's copy of the repository has no commit {}; name a {} commit that has been pushed",
                    printable(name), end);
    return std::move(*commit);
}

/// The mirror has the commits of all forks too. `own` is the run's commit.
void check_is_approved(const git::Git& mirror, const coordinator::BisectCommit& commit, const std::string& own) {
    Strings others{"rev-list", "-1", commit.sha, "--not", "--branches", "--tags"};
    if (const auto found = coordinator::BisectCommit::find(mirror, own)) others.push_back(found->sha);
    if (!trim(mirror.run(others)).empty())
        throw Error("{} is on no branch or tag of the repository, and is not among the run's own commits",
                    commit.text());
}

std::string last_good_commit(store::RunStore& store, const store::RunRecord& run, const store::CellRecord& cell) {
    const auto pass =
        coordinator::find_last_pass(store, coordinator::runs_before(store, run, most_earlier_runs), run, cell);
    if (!pass) throw Error("{} has passed in no recent run; name a good commit", cell.cell);
    return pushed_commit(coordinator::stored_request(store, pass->run.id).contexts["github"]);
}

BisectionRecord new_bisection(const Api& api, const store::RunRecord& run, const store::CellRecord& cell,
                              const Fields& fields, const std::string& actor) {
    const Repository repository = api.repos.repository(run.provenance.repository);
    BisectionRecord record{.id = os::random_hex(8),
                           .repository = repository.name,
                           .run = run.id,
                           .cell = cell.cell,
                           .actor = actor,
                           .search = {fields.text("test"), fields.text("metric")},
                           .env = fields.text_map("env")};
    if (!record.search.test.empty() && !record.search.metric.empty())
        throw net::Refusal(400, "give 'test' or 'metric', and not both");
    coordinator::Launch given{.request = {.provenance = {repository.name}},
                              .secrets = fields.text_map("secrets"),
                              .passed_env = fields.text_map("secret_env")};
    api.daemon().starter.seal_given_values(given);
    record.sealed = given.request.sealed;

    const std::string own = pushed_commit(coordinator::stored_request(api.store(), run.id).contexts["github"]);
    const std::string good =
        fields.text("good").empty() ? last_good_commit(api.store(), run, cell) : fields.text("good");
    const git::Git mirror = api.repos.mirror_of(repository).git();
    const auto bad = commit_in_mirror(mirror, fields.text("bad").empty() ? own : fields.text("bad"), "bad");
    check_is_approved(mirror, bad, own);
    record.search.set_range(mirror, commit_in_mirror(mirror, good, "good"), bad);
    return record;
}

}  // namespace

net::Response show_bisection(const Api& api, const Call& call) {
    return bisection_response(api.registry.find<BisectionRecord>(key_for(api, call, named_run(api, call))));
}

net::Response start_bisection(const Api& api, const Call& call) {
    const store::RunRecord run = named_run(api, call);
    const Fields fields(call, {"test", "metric", "good", "bad", "env", "secret_env", "secrets"});
    const auto worker = worker_of(api, run);
    const store::CellRecord cell = whole_cell(api.store(), run.id, named_cell(api, call, run.id).whole_key());
    if (!cell.conclusion) throw net::Refusal(409, "{} has not ended", cell.cell);
    call.audit.details += " cell=" + cell.cell;
    std::optional<BisectionRecord> started;
    refuse_on_error(
        422, [&] { started = worker->bisections.start(new_bisection(api, run, cell, fields, call.caller->name)); });
    if (!started) throw net::Refusal(409, "{} of run {} is being bisected already", cell.cell, run.id);
    api.daemon().coordinator.save();
    return bisection_response(started, 201);
}

net::Response cancel_bisection(const Api& api, const Call& call) {
    const store::RunRecord run = named_run(api, call);
    const std::string reason = "cancelled by " + call.caller->name;
    const auto record = worker_of(api, run)->bisections.cancel(key_for(api, call, run), reason);
    if (!record) throw net::Refusal(409, "the job is not being bisected");
    api.in_loop([&](auto& inside) { return inside.runs().cancel(record->trials.back().run, false, reason); });
    return bisection_response(record);
}

}  // namespace ciorch::server
