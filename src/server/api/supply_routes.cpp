// The server's end of agent::server_supplies().

#include "ciorch/archive/archive.hpp"
#include "ciorch/base/hash.hpp"
#include "ciorch/base/json.hpp"
#include "ciorch/coordinator/housekeeping.hpp"
#include "ciorch/coordinator/local_supplies.hpp"
#include "ciorch/forge/webhook.hpp"
#include "ciorch/git/shipment.hpp"
#include "ciorch/os/trees.hpp"
#include "ciorch/workflow/uses.hpp"

#include "routes.hpp"

namespace ciorch::server {
namespace {

using json::encode;

class Supplier {
public:
    Supplier(const Core& core, const Call& call)
        : core_(core),
          call_(call),
          assignment_(held_job()),
          supplies_(coordinator::local_supplies(core.home())(assignment_)) {}

    net::Response answer() {
        const std::string& method = call_.parameter("method");
        const bool has_file = method.starts_with("save_");
        arguments_ = parse_body(has_file ? call_.query("arguments") : call_.request.text(std::size_t{1} << 20U));
        const Json result = has_file ? take_file(method) : look_up(method);
        if (!file_) return json_response(result);
        return {.headers = {{"Content-Type", "application/octet-stream"},
                            {protocol::result_header, net::percent_encode(json::dump(result))}},
                .file = std::move(file_)};
    }

private:
    protocol::Assignment held_job() const {
        auto assignment = core_.in_loop([&] { return core_.coordinator.assignment_for(call_.bearer()); });
        if (!assignment)
            throw net::Refusal(
                401, "the credential is not that of a running job; the job may have been given to another agent");
        return std::move(*assignment);
    }

    template <class T = std::string>
    T argument(std::size_t place) const {
        if (!arguments_.is_array() || place >= arguments_.size())
            throw net::Refusal(400, "argument {} is missing", place + 1);
        return json::decode<T>(arguments_[place]);
    }

    protocol::Fetched fetch() const {
        const auto uses = value_or_throw(workflow::Uses::parse(argument(0) + "@" + argument(1)));
        if (uses.kind != workflow::Uses::Kind::remote) throw Error("'{}' is not a repository", printable(argument(0)));
        return supplies_->fetch(uses.repository, uses.ref);
    }

    Json ship_current_source() {
        const git::Snapshot earlier = git::Snapshot::open(supplies_->source());
        if (!earlier.can_push) throw Error("the run's source is a working tree, and no copy of the remote");
        const Repository repository = core_.catalog.repository(assignment_.contexts["github"]["repository"].string());
        const std::string wanted = argument(0);
        const Strings parts = split(wanted, '/');
        const bool is_request_head = parts.size() == 4 && wanted.starts_with("refs/pull/") && parts[3] == "head";
        const auto number = parse_count(is_request_head ? parts[2] : "");
        const os::Fd no_clean_up = coordinator::protect_sources(core_.home());
        const os::TemporaryFolder folder(core_.home().sources(), "current-");
        const auto [current, ref] =
            core_.catalog.mirror_of(repository)
                .current_snapshot(earlier, wanted, number ? forge::head_ref_of(repository.forge, *number) : wanted,
                                  folder.path());
        file_ = supplies_->new_file();
        git::ship(current, argument<Strings>(1), file_.get());
        return encode(protocol::CurrentSource{ref, current.commit});
    }

    Json look_up(const std::string& method) {
        if (method == "current_source") return ship_current_source();
        if (method == "cache_refusal") return supplies_->cache_refusal(argument<protocol::CacheEntry>(0));
        if (method == "artifacts")
            return encode(supplies_->artifacts(argument(0), arguments_.size() > 1 ? argument(1) : ""));
        if (method == "find_baseline") return encode(supplies_->find_baseline(argument<protocol::BaselineQuery>(0)));
        if (method == "resolve") {
            protocol::Fetched fetched = fetch();
            fetched.folder.clear();
            return encode(fetched);
        }
        if (method == "find_cache") {
            auto hit = supplies_->find_cache(argument<Strings>(0), argument<Strings>(1));
            if (hit) file_ = std::move(hit->content);
            return hit ? encode(hit->entry) : Json();
        }
        if (method == "source") {
            file_ = supplies_->new_file();
            git::ship(git::Snapshot::open(supplies_->source()), argument<Strings>(0), file_.get());
        } else if (method == "fetch") {
            file_ = supplies_->new_file();
            archive::pack({{fetch().folder, "files"}}, archive::Fidelity::exact, 1, file_.get());
        } else if (method == "open_artifact") {
            file_ = supplies_->open_artifact(argument(0), argument<std::uint64_t>(1));
        } else if (method == "delete_artifact") {
            supplies_->delete_artifact(argument<std::uint64_t>(0));
        } else {
            throw net::Refusal(404, "there is no method '{}'", printable(method));
        }
        return {};
    }

    bool exceeds(std::uint64_t cap) const {
        return parse_count(value_of(call_.request.headers, "CONTENT-LENGTH")).value_or(cap + 1) > cap;
    }

    os::Fd receive_body() const {
        os::Fd file = supplies_->new_file();
        call_.request.read_body([&](std::string_view piece) { os::write_all(file.get(), piece, "an upload"); });
        held_job();  // it may have been fenced off meanwhile
        return file;
    }

    Json take_file(const std::string& method) {
        if (method == "save_report") {
            if (exceeds(protocol::largest_report))
                throw net::Refusal(413, "a report is larger than the limit of {}",
                                   format_size(protocol::largest_report));
            supplies_->save_report(argument<protocol::ReportKind>(0), receive_body().get());
            return {};
        }
        const bool is_cache = method == "save_cache";
        if (!is_cache && method != "save_artifact")
            throw net::Refusal(404, "there is no method '{}'", printable(method));
        const std::uint64_t cap = is_cache ? core_.settings.caches.size : core_.settings.artifact_cap;
        if (exceeds(cap)) {
            const std::string refusal = fmt::format("it is larger than the server's cap of {}", format_size(cap));
            if (is_cache) return refusal;
            throw net::Refusal(413, "the artifact is not saved: {}", refusal);
        }
        const os::Fd file = receive_body();
        if (is_cache) return supplies_->save_cache(argument<protocol::CacheEntry>(0), file.get());

        const auto artifact = argument<protocol::Artifact>(0);
        if (const auto saved =
                call_.request.query.contains("again") ? saved_already(artifact.name, file.get()) : std::nullopt)
            return encode(*saved);
        return encode(supplies_->save_artifact(artifact, file.get(), argument<protocol::IfNameTaken>(1)));
    }

    /// By a try whose answer was lost.
    std::optional<protocol::Artifact> saved_already(const std::string& name, int file) const {
        os::rewind(file);
        const std::string digest = to_hex(os::sha256_of(file));
        for (const protocol::Artifact& each : supplies_->artifacts({}, name)) {
            if (each.name == name && each.cell == assignment_.cell && each.digest == digest) return each;
        }
        return std::nullopt;
    }

    const Core& core_;
    const Call& call_;
    protocol::Assignment assignment_;
    std::unique_ptr<protocol::Supplies> supplies_;
    Json arguments_;
    os::Fd file_;
};

}  // namespace

net::Response supply_job(const Api& api, const Call& call) {
    return answer_supply_call(api.core(), call);
}

net::Response answer_supply_call(const Core& core, const Call& call) {
    try {
        return Supplier(core, call).answer();
    } catch (const net::Refusal&) {
        throw;
    } catch (const Error& error) {
        throw net::Refusal(422, "{}", error.what());
    }
}

}  // namespace ciorch::server
