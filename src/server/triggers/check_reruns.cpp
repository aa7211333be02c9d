#include "check_reruns.hpp"

#include "ciorch/forge/check_runs.hpp"

namespace ciorch::server {
namespace {

/// For each run of the commit, its last attempt, by the id of its first.
std::map<store::RunId, store::RunRecord> last_attempts(store::RunStore& store, const std::string& repository,
                                                       const std::string& commit) {
    std::map<store::RunId, store::RunRecord> last;
    for (store::RunRecord& run : store.runs_of_commit(repository, commit)) last[run.first_id] = std::move(run);
    return last;
}

store::WorkflowOutcome repeat(const WorkerServices& services, const store::RunRecord& run, const Strings& cells,
                              const std::string& actor) {
    if (run.status != Status::completed) throw RunInProgress("it waits for the end of run {}", run.id);
    try {
        const store::RunId id = services.starter.repeat(run, {.cells = cells}, actor);
        record_action(services.repos, {.actor = actor,
                                       .action = "run.rerun",
                                       .repository = run.provenance.repository,
                                       .details = fmt::format("run={} on GitHub", run.id)});
        return {run.path, id, "it was asked for on GitHub"};
    } catch (const TemporaryError&) {
        throw;
    } catch (const Error& error) {
        return {run.path, 0, fmt::format("run {} cannot be repeated: {}", run.id, error.what())};
    }
}

void rerun_suite(const WorkerServices& services, store::Delivery& delivery, const std::string& commit,
                 const std::string& actor) {
    std::map<Strings, store::RunRecord> current;
    for (auto& [first, run] : last_attempts(services.store, delivery.repository, commit))
        current[{run.path, run.ref, run.event}] = std::move(run);
    for (const auto& [place, run] : current) {
        const bool is_new = run.attempt > 1 && run.started_at >= delivery.received_at;
        delivery.outcomes.push_back(
            is_new ? store::WorkflowOutcome{run.path, run.id, "it has been repeated since the request"}
                   : repeat(services, run, {}, actor));
    }
    if (current.empty()) delivery.reason = "the server has no run of that commit";
}

void rerun_cell(const WorkerServices& services, store::Delivery& delivery, const expr::Value& check,
                const std::string& actor) {
    const Strings ids = split(check["external_id"].string(), '/');
    const auto run = services.store.find_run(static_cast<store::RunId>(parse_count(ids.front()).value_or(0)));
    const bool is_its_own = run && run->provenance.repository == delivery.repository &&
                            run->provenance.status_commit == check["head_sha"].string();
    const auto cell =
        is_its_own ? services.store.find_cell(run->id, parse_count(ids.back()).value_or(0)) : std::nullopt;
    if (!cell) {
        delivery.reason = "the server no longer has the run of that check";
        return;
    }
    const store::RunRecord last =
        last_attempts(services.store, delivery.repository, run->provenance.status_commit).at(run->first_id);
    const std::vector<store::CellRecord> same = services.store.find_cells(last.id, {.key = cell->cell}).cells;
    // As after a double click.
    if (last.id != run->id && !same.empty() && !same.front().is_kept) {
        delivery.outcomes.push_back({last.path, 0, fmt::format("run {} has repeated it already", last.id)});
        return;
    }
    // A run that has failed before it began has no cells to choose from.
    const bool has_cells = !coordinator::stored_request(services.store, last.id).workflows.empty();
    delivery.outcomes.push_back(repeat(services, last, has_cells ? Strings{cell->whole_key()} : Strings(), actor));
}

}  // namespace

bool is_about_own_report(const App& app, const std::string& event, const expr::Value& payload) {
    if (event == "status") return payload["sender"]["login"].string() == app.bot();
    return (event == "check_run" || event == "check_suite") &&
           payload[event]["app"]["id"].to_string() == std::to_string(app.id);
}

bool is_rerun_request(const App& app, const std::string& event, const expr::Value& payload) {
    const std::string& action = payload["action"].string();
    return is_about_own_report(app, event, payload) &&
           (action == "rerequested" || (action == "requested_action" &&
                                        payload["requested_action"]["identifier"].string() == forge::rerun_action));
}

void rerun_checks(const WorkerServices& services, store::Delivery& delivery, const expr::Value& payload) {
    const std::string& actor = payload["sender"]["login"].string();
    if (delivery.event == "check_suite") {
        rerun_suite(services, delivery, payload["check_suite"]["head_sha"].string(), actor);
    } else {
        rerun_cell(services, delivery, payload["check_run"], actor);
    }
}

}  // namespace ciorch::server
