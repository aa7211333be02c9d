// The commands that act on a run of another process.

#include "ciorch/coordinator/run_notes.hpp"
#include "ciorch/net/address.hpp"
#include "ciorch/os/platform.hpp"

#include "../history/api_client.hpp"
#include "../history/follow.hpp"
#include "../history/history_source.hpp"
#include "../settings/settings.hpp"
#include "../terminal/terminal.hpp"

namespace ciorch::cli {

void cancel(const ControlOptions& options) {
    const store::RunRecord run = open_history(options.server)->look_up(options.run);
    if (run.status == Status::completed) throw Error("run {} has ended already", run.id);
    if (is_history_here(options.server) && !run.provenance.is_served()) {
        coordinator::RunNotes(*store::open_blob_store(store::Home::locate()), run.id)
            .ask_to_cancel({"cancelled by " + os::user_name(), options.force});
    } else {
        ApiClient(options.server).call("POST", fmt::format("/runs/{}/cancel", run.id), Json{{"force", options.force}});
    }
    print(fmt::format("Cancelling run {}.\n", run.id));
}

void approve(const ControlOptions& options) {
    Json name = Json::object();
    for (const auto& [member, text] :
         {std::pair{"commit", options.commit}, {"environment", options.environment}, {"job", options.job}}) {
        if (!text.empty()) name[member] = text;
    }
    const Json run =
        ApiClient(options.server).call("POST", fmt::format("/runs/{}/approve", net::percent_encode(options.run)), name);
    print(fmt::format("Approved run {}.\n", json::text(run, "id")));
}

int dispatch(const DispatchOptions& options) {
    Json request{{"workflow", options.workflow},
                 {"ref", options.ref},
                 {"inputs", Json(parse_assignments(options.inputs, "--input"))}};
    if (options.forbids_reuse) request["no_reuse"] = true;
    // The server fetches first.
    const Json delivery = ApiClient(options.server, std::chrono::minutes(10))
                              .call("POST", repository_target(options.repository) + "/dispatches", request);
    if (json::member(delivery, "workflows").empty())
        throw Error("delivery {} waits behind earlier ones, and starts its run later; see 'ciorch repo deliveries'",
                    json::text(delivery, "id"));
    const Json id = json::member(json::member(delivery, "workflows").front(), "run");
    announce_run(options.server, json::text(id), json::text(delivery, "url"));
    print(json::text(id) + "\n");
    return options.follow ? follow_runs(options.server, {json::text(id)}, Execution()) : exit_code::success;
}

}  // namespace ciorch::cli
