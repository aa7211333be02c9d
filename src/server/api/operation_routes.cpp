#include "ciorch/server/backup.hpp"

#include "routes.hpp"

namespace ciorch::server {

net::Response show_health(const Api& api, const Call& /*call*/) {
    if (api.in_loop([&](auto& inside) { return inside.runs().is_store_behind(); }))
        throw net::Refusal(503, "the store cannot be written");
    return json_response(Json{{"status", "ok"}});
}

net::Response show_readiness(const Api& api, const Call& /*call*/) {
    // One answer of 200 after a pause would make a load balancer turn away from the server that has taken over.
    if (const auto& lease = api.repos.storage().lease; lease && !lease->is_current())
        throw net::Refusal(503, "this server has not renewed its lease in time, so another may have taken over");
    return json_response(Json{{"status", "leader"}});
}

net::Response show_metrics(const Api& api, const Call& call) {
    const StringMap headers{{"Content-Type", Counters::content_type}};
    // Totals would tell of the other repositories.
    const auto is_readable = [&](const StringMap& labels) {
        return call.caller->role_in(value_of(labels, "repository")).has_value();
    };
    if (!call.caller->server_role) return {.headers = headers, .body = api.daemon().counters.text(is_readable)};
    Counters gauges;
    for (const char* state : {"connected", "draining", "away"}) gauges.add("agents", {{"state", state}}, 0);
    for (const char* name : {"agent_slots", "agent_gpus", "jobs_running"}) gauges.add(name, {}, 0);
    gauges.add("leader", {}, 1);
    if (const auto& bucket = api.daemon().bucket) gauges.add("bucket_up", {}, bucket->is_working() ? 1 : 0);
    api.in_loop([&](auto& inside) {
        gauges.add("store_behind", {}, inside.runs().is_store_behind() ? 1 : 0);
        gauges.add("runs_unfinished", {}, static_cast<double>(inside.runs().run_count()));
        gauges.add("jobs_queued", {}, static_cast<double>(inside.runs().queued_count()));
        for (const AgentView& agent : api.daemon().fleet.agents()) {
            gauges.add("agents", {{"state", agent.state}});
            gauges.add("jobs_running", {}, static_cast<double>(agent.jobs.size()));
            if (agent.state != "connected") continue;
            gauges.add("agent_slots", {}, static_cast<double>(agent.machine.slots));
            gauges.add("agent_gpus", {}, static_cast<double>(agent.machine.gpus.size()));
        }
    });
    gauges.add("deliveries_pending", {}, static_cast<double>(api.registry.count_pending()));
    return {.headers = headers, .body = gauges.text() + api.daemon().counters.text()};
}

net::Response show_usage(const Api& api, const Call& call) {
    const std::int64_t days = call.query_number("days").value_or(30);
    if (days < 1 || days > 3650) throw net::Refusal(400, "'days' must be from 1 to 3650");
    std::optional<Strings> repositories;
    if (const std::string name = call.query("repository"); !name.empty()) {
        repositories = Strings{permitted_repository(api, call, name).name};
    } else if (!call.caller->server_role) {
        repositories = filter_items(map_items(api.registry.list<Repository>(), &Repository::name),
                                    [&](const std::string& each) { return call.caller->role_in(each).has_value(); });
    }
    const Timestamp since = api.clock.now() - Duration(std::chrono::days(days)).count();
    return json_response(Json{{"usage", json::encode(api.store().usage(since, repositories))}});
}

net::Response download_backup(const Api& api, const Call& /*call*/) {
    os::Fd file = api.store().blobs().new_file();
    write_backup(api.store().storage(), KeyInBackup::left_out, file.get());
    return {.headers = {{"Content-Type", "application/zstd"}}, .file = std::move(file)};
}

}  // namespace ciorch::server
