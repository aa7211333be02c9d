#include "ciorch/coordinator/results.hpp"
#include "ciorch/coordinator/run_notes.hpp"
#include "ciorch/store/run_json.hpp"

#include "routes.hpp"

namespace ciorch::server {
namespace {

/// For the runs that the caller may read, of the repository that the query asks for or of all.
store::RunFilter readable_runs(const Api& api, const Call& call) {
    const std::string name = call.query("repository");
    if (name.empty() && call.caller && call.caller->server_role) return {};
    store::RunFilter filter{.repositories = Strings()};
    for (const Repository& each :
         name.empty() ? api.registry.list<Repository>() : std::vector{permitted_repository(api, call, name)}) {
        const bool has_role = call.caller && call.caller->role_in(each.name);
        if (has_role || each.is_public) filter.repositories->push_back(each.name);
        if (!has_role && each.is_public) filter.hides_trees_of.push_back(each.name);
    }
    if (!call.caller && filter.repositories->empty()) ask_for_token();
    return filter;
}

Strings query_as_list(const Call& call, std::string_view name) {
    return call.query(name).empty() ? Strings() : Strings{call.query(name)};
}

store::RunFilter run_filter_of(const Api& api, const Call& call) {
    store::RunFilter filter = readable_runs(api, call);
    filter.workflow = call.query("workflow");
    filter.refs = query_as_list(call, "branch");
    filter.event = call.query("event");
    filter.results = query_as_list(call, "result");
    filter.before = call.query_number("before").value_or(filter.before);
    const Strings results{"queued", "in_progress", "success", "failure", "cancelled", "skipped", "not_run"};
    for (const auto& result : filter.results) {
        if (!contains(results, result))
            throw net::Refusal(400, "unknown result '{}'{}", printable(result), suggest(result, results));
    }
    return filter;
}

}  // namespace

store::RunRecord named_run(const Api& api, const Call& call) {
    store::RunStore& store = api.store();
    const std::string& name = call.parameter("run");
    std::optional<store::RunRecord> run;
    if (name == "last") {
        store::RunFilter filter = readable_runs(api, call);
        filter.limit = 1;
        auto newest = store.runs(filter);
        if (newest.empty()) throw net::Refusal(404, "there has been no run yet");
        run = std::move(newest.front());
    } else if (const auto id = parse_count(name)) {
        run = store.find_run(static_cast<store::RunId>(*id));
    }
    const store::Provenance provenance = run ? run->provenance : store::Provenance();
    if (!check_role(api, call, provenance.repository, provenance.trust == store::Trust::tree) || !run)
        throw net::Refusal(404, "there is no run {}; 'ciorch runs' lists them", printable(name));
    call.audit.repository = provenance.repository;
    call.audit.details = fmt::format("run={}", run->id);
    return std::move(*run);
}

std::string actor_in(const Api& api, const Call& call, const std::string& repository) {
    const Caller& caller = call.caller.value();
    const auto known = api.repos.find_repository(repository);
    const bool is_of_its_forge =
        caller.person && known && caller.person->subject.starts_with(known->address().server_url + " ");
    return is_of_its_forge ? caller.login() : caller.name;
}

std::string page_of_saved_run(const Api& api, store::RunId id) {
    api.daemon().coordinator.save();
    return api.daemon().settings.page_of_run(id);
}

net::Response changed_run(const Api& api, store::RunId id, unsigned status) {
    const std::string page = page_of_saved_run(api, id);
    Json run = store::run_to_json(api.store().find_run(id).value());
    run["url"] = page;
    return json_response(run, status);
}

store::CellRecord named_cell(const Api& api, const Call& call, store::RunId run) {
    const std::uint64_t serial = call.number_parameter("serial");
    auto cell = api.store().find_cell(run, serial);
    if (!cell) throw net::Refusal(404, "run {} has no job with the serial {}", run, serial);
    return std::move(*cell);
}

coordinator::Waits waits_of(const Api& api, const store::RunRecord& run,
                            std::optional<std::span<const store::CellRecord>> cells) {
    if (run.status == Status::completed) return {};
    std::optional<std::set<std::size_t>> serials;
    if (cells) {
        serials.emplace();
        for (const store::CellRecord& cell : *cells) {
            if (!cell.conclusion) serials->insert(cell.serial);
        }
    }
    return api.in_loop([&](auto& inside) { return inside.runs().waits(run.id, serials); });
}

Json describe_waiting_run(const store::RunRecord& run, const coordinator::Waits& waits) {
    Json json = store::run_to_json(run);
    if (!waits.run.empty()) json["reason"] = "waits for " + waits.run;
    return json;
}

Json describe_waiting_cell(const store::CellRecord& cell, const coordinator::Waits& waits) {
    Json json = store::cell_to_json(cell);
    const auto found = waits.cells.find(cell.serial);
    if (found != waits.cells.end() && !found->second.empty() && !cell.conclusion)
        json["reason"] = "waits for " + found->second;
    return json;
}

Json describe_waiting_cells(const std::vector<store::CellRecord>& cells, const coordinator::Waits& waits) {
    return map_items(cells, [&](const store::CellRecord& cell) { return describe_waiting_cell(cell, waits); });
}

Json describe_live_run(const Api& api, const store::RunRecord& run, std::int64_t since) {
    store::RunStore& store = api.store();
    std::vector<store::CellRecord> cells = store::with_other_shards(store, run.id, store.cells_since(run.id, since));
    const coordinator::Waits waits = waits_of(api, run, cells);
    cells = store::merge_shards(std::move(cells));
    Json whole = describe_waiting_run(run, waits);
    if (since < 0) whole["attribution"] = json::encode(coordinator::attribution_of(store, run, cells));
    whole["jobs"] = describe_waiting_cells(cells, waits);
    return whole;
}

protocol::ResumeRequest resume_request_in(const Fields& fields) {
    if (!fields.flag("resume") && fields.text("from").empty()) return {};
    return {protocol::ResumeRequest::Mode::after_edit, fields.text("from")};
}

net::Response list_runs(const Api& api, const Call& call) {
    const std::size_t size = call.page_size();
    store::RunFilter filter = run_filter_of(api, call);
    filter.limit = size + 1;
    const auto describe = [&](const store::RunRecord& run) {
        const std::span<const store::CellRecord> no_cells;
        return describe_waiting_run(run,
                                    run.status == Status::queued ? waits_of(api, run, no_cells) : coordinator::Waits());
    };
    return page_response("runs", map_items(api.store().runs(filter), describe), size);
}

net::Response list_run_choices(const Api& api, const Call& call) {
    return json_response(json::encode(api.store().run_choices(readable_runs(api, call))));
}

net::Response show_run(const Api& api, const Call& call) {
    return json_response(describe_live_run(api, named_run(api, call), call.query_number("since").value_or(-1)));
}

net::Response show_log(const Api& api, const Call& call) {
    constexpr std::int64_t largest_part = std::int64_t{16} << 20U;
    const store::RunRecord run = named_run(api, call);
    const store::Log log = api.store().log(run.id, named_cell(api, call, run.id).serial);
    const auto offset = static_cast<std::uint64_t>(call.query_number("offset").value_or(0));
    net::Response response{.headers = {{"Content-Type", "text/plain; charset=utf-8"}}};
    // Waiting for a bucket must not take the threads of all other requests.
    Executors& executors = api.daemon().executors;
    const bool has_bucket = api.store().blobs().bucket() != nullptr;
    if (const auto limit = call.query_number("limit")) {
        const auto read_part = [log, offset, headers = response.headers,
                                size = std::min(*limit, std::int64_t{largest_part})] {
            net::Response part{.headers = headers};
            const auto next = log.read(offset, [&](std::string_view text) { part.body += text; }, size);
            part.headers["X-Ciorch-Next-Offset"] = std::to_string(next);
            return part;
        };
        return has_bucket ? net::Response{.then = read_part, .executor = &executors.blobs} : read_part();
    }
    response.stream = [log, next = offset](const net::Wake& /*wake*/) mutable {
        constexpr std::size_t piece_size = std::size_t{128} << 10U;
        net::Piece piece;
        next = log.read(next, [&](std::string_view text) { piece.text += text; }, piece_size);
        piece.is_last = piece.text.size() < piece_size;
        return piece;
    };
    response.executor = has_bucket ? &executors.blobs : &executors.streams;
    return response;
}

net::Response cancel_run(const Api& api, const Call& call) {
    const store::RunRecord run = named_run(api, call);
    const coordinator::CancelRequest request{"cancelled by " + call.caller->name,
                                             Fields(call, {"force"}).flag("force")};
    const bool is_local = !run.provenance.is_served() && run.status != Status::completed;
    if (is_local) coordinator::RunNotes(api.store().blobs(), run.id).ask_to_cancel(request);
    if (!is_local) api.daemon().starter.await_starts();
    if (!is_local &&
        !api.in_loop([&](auto& inside) { return inside.runs().cancel(run.id, request.at_once, request.reason); }))
        throw net::Refusal(409, "run {} has ended already", run.id);
    return changed_run(api, run.id, 202);
}

net::Response rerun_run(const Api& api, const Call& call) {
    const store::RunRecord run = named_run(api, call);
    const Fields fields(call, {"failed", "cells", "resume", "from"});
    const RerunChoice choice{fields.flag("failed"), fields.texts("cells"), resume_request_in(fields)};
    if (!run.provenance.is_served())
        throw net::Refusal(409, "run {} is a local one, which 'ciorch rerun' repeats on its machine", run.id);
    if (run.status != Status::completed) throw net::Refusal(409, "run {} has not ended", run.id);
    if (choice.resume.is_set() && run.provenance.trust != store::Trust::tree)
        throw net::Refusal(409, "run {} is not of a working tree, so its result counts, and its jobs run whole",
                           run.id);
    store::RunId started = 0;
    try {
        return changed_run(
            api, started = api.daemon().starter.repeat(run, choice, actor_in(api, call, run.provenance.repository)),
            201);
    } catch (const TemporaryError& error) {
        if (started == 0) throw;
        throw net::Refusal(409, "run {} has started, but cannot be read now: {}", started, error.what());
    } catch (const Error& error) {
        throw net::Refusal(409, "run {} cannot be repeated: {}", run.id, error.what());
    }
}

}  // namespace ciorch::server
