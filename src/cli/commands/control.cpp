// The commands that act on a run of another process.

#include "ciorch/coordinator/cancel_request.hpp"
#include "ciorch/net/http.hpp"
#include "ciorch/os/system.hpp"

#include "../history/follow.hpp"
#include "../history/history_source.hpp"
#include "../history/server_link.hpp"
#include "../settings/settings.hpp"
#include "../terminal/terminal.hpp"

namespace ciorch::cli {

int cancel(const ControlOptions& options) {
    const store::RunRecord run = open_history(options.server)->look_up(options.run);
    if (run.status == Status::completed) throw Error("run {} has ended already", run.id);
    if (options.server.url.empty() && !run.provenance.is_served()) {
        coordinator::ask_to_cancel(store::Home::locate(), run.id, {"cancelled by " + os::user_name(), options.force});
    } else {
        ServerLink(options.server)
            .call("POST", fmt::format("/runs/{}/cancel", run.id), expr::Object{{"force", options.force}});
    }
    print(fmt::format("Cancelling run {}.\n", run.id));
    return exit_code::success;
}

int approve(const ControlOptions& options) {
    expr::Object name;
    for (const auto& [member, text] :
         {std::pair{"commit", options.commit}, {"environment", options.environment}, {"job", options.job}}) {
        if (!text.empty()) name.set(member, text);
    }
    const expr::Value run = ServerLink(options.server)
                                .call("POST", fmt::format("/runs/{}/approve", net::percent_encode(options.run)), name);
    print(fmt::format("Approved run {}.\n", run["id"].to_string()));
    return exit_code::success;
}

int dispatch(const DispatchOptions& options) {
    const expr::Object request{{"workflow", options.workflow},
                               {"ref", options.ref},
                               {"inputs", expr::Object(parse_assignments(options.inputs, "--input"))}};
    ServerOptions patient = options.server;
    patient.patience = std::chrono::minutes(10);  // it fetches first
    const expr::Value delivery =
        ServerLink(patient).call("POST", repository_target(options.repository) + "/dispatches", request);
    if (delivery["workflows"].items().empty())
        throw Error("delivery {} waits behind earlier ones, and starts its run later; see 'ciorch repo deliveries'",
                    delivery["id"].to_string());
    const expr::Value id = delivery["workflows"].items().front()["run"];
    announce_run(options.server, id, delivery["url"]);
    print(id.to_string() + "\n");
    return options.follow ? follow_runs(options.server, {id}, Execution()) : exit_code::success;
}

}  // namespace ciorch::cli
