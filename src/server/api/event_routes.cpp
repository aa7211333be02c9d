// Server-sent events.

#include <thread>

#include "ciorch/base/hash.hpp"
#include "ciorch/base/json.hpp"
#include "ciorch/store/run_json.hpp"

#include "routes.hpp"

namespace ciorch::server {
namespace {

using namespace std::chrono_literals;

/// Returns the events that there are now, and whether more may come.
using Source = std::function<std::pair<std::string, bool>(const std::set<store::RunId>& changed)>;

std::string event_text(std::string_view name, const Json& data) {
    return fmt::format("event: {}\ndata: {}\n\n", name, json::dump(data));
}

/// Throws net::Refusal when the caller may no longer read the repository.
void check_again(const Api& api, const std::optional<Token>& token, const std::string& repository) {
    const bool may_read = token ? token->hash.empty() || api.catalog.registry.find<Token>(token->hash).has_value()
                                : api.catalog.find_repository(repository).value_or(Repository()).is_public;
    if (!may_read) throw net::Refusal(401, "the right to read has ended");
}

net::Response event_stream(const Api& api, Source source) {
    net::Response response{.headers = {{"Content-Type", "text/event-stream"}, {"X-Accel-Buffering", "no"}}};
    response.stream = [&changes = api.live().changes, start = api.live().changes.position(),
                       source = std::move(source)](const auto& write) {
        std::uint64_t position = start;
        Duration last_write = -1h;
        // A local run's changes are seen only by looking.
        for (std::set<store::RunId> changed;; changed = changes.await(position, 500ms)) {
            auto [text, goes_on] = source(changed);
            if (text.empty() && os::monotonic_now() - last_write > 15s) text = ": alive\n\n";  // for proxies
            if (!text.empty()) last_write = os::monotonic_now();
            if (!write(text) || !goes_on) return;
            std::this_thread::sleep_for(20ms);  // so that a busy server's changes come in batches
        }
    };
    return response;
}

}  // namespace

net::Response stream_runs(const Api& api, const Call& call) {
    std::string repository = call.query("repository");
    check_readable(api, call, repository);
    if (!repository.empty()) repository = api.catalog.repository(repository).name;
    return event_stream(api, [&api, repository, token = call.token](const std::set<store::RunId>& changed) {
        check_again(api, token, repository);
        std::string text;
        for (const store::RunId id : changed) {
            const auto run = api.core().store.find_run(id);
            if (!run || (!token && run->provenance.trust == store::Trust::tree)) continue;
            if (repository.empty() || run->provenance.repository == repository)
                text += event_text("run", store::run_to_json(*run));
        }
        return std::pair(text, true);
    });
}

net::Response stream_run(const Api& api, const Call& call) {
    const store::RunRecord first = named_run(api, call);
    std::int64_t since = call.query_number("since").value_or(-1);
    if (const auto last = parse_count(value_of(call.request.headers, "LAST-EVENT-ID")))
        since = static_cast<std::int64_t>(*last);
    return event_stream(api, [&api, id = first.id, since, token = call.token](const std::set<store::RunId>&) mutable {
        const store::RunRecord run = api.core().store.find_run(id).value();
        check_again(api, token, run.provenance.repository);
        std::string text;
        if (run.revision > since) {
            Json whole = describe_live_run(api, run, std::exchange(since, run.revision));
            for (const Json& job : whole["jobs"]) text += event_text("job", job);
            whole.erase("jobs");
            text += fmt::format("id: {}\n{}", run.revision, event_text("run", whole));
        }
        const bool has_ended = run.status == Status::completed;
        return std::pair(has_ended ? text + event_text("end", Json::object()) : text, !has_ended);
    });
}

}  // namespace ciorch::server
