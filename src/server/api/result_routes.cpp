#include "ciorch/base/json_codec.hpp"
#include "ciorch/coordinator/results.hpp"
#include "ciorch/store/reports.hpp"
#include "ciorch/store/run_json.hpp"

#include "routes.hpp"

namespace ciorch::server {

net::Response show_results(const Api& api, const Call& call) {
    const store::RunRecord run = named_run(api, call);
    const std::string tests = call.query("tests");
    if (!tests.empty() && tests != "all")
        throw net::Refusal(400, "'tests' can only be 'all', not '{}'", printable(tests));
    coordinator::ResultsWish wish{tests == "all"};
    if (const auto against = call.query_number("against"))
        wish.against = named_run(api, {call.request, {{"run", std::to_string(*against)}}, call.token}).id;
    store::Store& store = api.live().history;
    return json_response(json::encode(coordinator::results_of(store, run, store.cells(run.id), wish)));
}

net::Response show_kept_page(const Api& api, const Call& call) {
    const store::RunRecord run = named_run(api, call);
    const store::CellRecord cell = named_cell(api, call, run.id);
    if (!cell.reports || !cell.reports->has_page)
        throw net::Refusal(404, "run {} has no HTML report from the job {}", run.id, cell.serial);
    // With an origin of its own and no network, its scripts can neither act as the user nor tell anybody.
    constexpr const char* policy =
        "sandbox allow-scripts; default-src 'none'; script-src 'unsafe-inline' 'unsafe-eval' data: blob:; "
        "style-src 'unsafe-inline' data:; img-src data: blob:; font-src data:; media-src data: blob:; form-action "
        "'none'";
    return {.headers = {{"Content-Type", "text/html; charset=utf-8"}, {"Content-Security-Policy", policy}},
            .file = store::Reports(api.core().home(), run.id).page(cell)};
}

net::Response accept_run(const Api& api, const Call& call) {
    store::RunRecord run = named_run(api, call);
    const Fields no_fields(call, {});
    try {
        coordinator::accept_baseline(api.core().store, run, call.token->name);
    } catch (const Error& error) {
        throw net::Refusal(409, "{}", error.what());
    }
    api.core().tell(fmt::format("{} has accepted run {} as a baseline", call.token->name, run.id));
    return json_response(store::run_to_json(run));
}

}  // namespace ciorch::server
