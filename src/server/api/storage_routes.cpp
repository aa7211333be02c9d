// The server's end of agent::server_storage().

#include "ciorch/archive/archive.hpp"
#include "ciorch/base/hash.hpp"
#include "ciorch/coordinator/local_storage.hpp"
#include "ciorch/coordinator/retention.hpp"
#include "ciorch/forge/webhook.hpp"
#include "ciorch/git/transfer.hpp"
#include "ciorch/os/trees.hpp"
#include "ciorch/workflow/uses.hpp"

#include "routes.hpp"

namespace ciorch::server {
namespace {

using json::encode;

class JobCall {
public:
    JobCall(const JobServices& services, const Call& call)
        : services_(services), request_(call.request), method_(call.parameter("method")), credential_(call.bearer()) {}

    /// Has the body read, and the call answered on the executor that suits it.
    static net::Response begin(const std::shared_ptr<JobCall>& self) {
        constexpr std::size_t largest_arguments = std::size_t{1} << 20U;
        net::Response step;
        if (!self->method_.starts_with("save_")) {
            step = net::read_text(self->request_, largest_arguments, [self](const std::string& body) {
                self->arguments_ = parse_body(body);
                return self->answer([&] { return self->look_up(self->method_); });
            });
        } else if (const std::string refusal = self->check_upload(); !refusal.empty()) {
            return json_response(refusal);
        } else {
            self->arguments_ = parse_body(value_of(self->request_.query, "arguments"));
            step = net::read_into(self->storage_->new_file(), self->request_, self->cap_for(self->method_),
                                  [self](os::Fd file) { return self->answer([&] { return self->save(file.get()); }); });
        }
        step.executor = self->is_for_remote() ? &self->services_.git : &self->services_.blobs;
        return self->is_worth_waiting() ? std::move(step) : net::refusing_failures(std::move(step), 422);
    }

private:
    bool is_for_remote() const { return contains({"resolve", "fetch", "current_source", "renew_token"}, method_); }

    /// A job waits for this server's own disk and database, but not for another host, and not to save a cache. What
    /// it cannot send to the bucket directly, it sends here.
    bool is_worth_waiting() const {
        return !is_for_remote() && !contains({"save_cache", "begin_upload", "finish_upload"}, method_);
    }

    net::Response answer(const std::function<Json()>& work) {
        Json result;
        try {
            result = work();
        } catch (const net::Refusal&) {
            throw;
        } catch (const Error& error) {
            if (dynamic_cast<const net::BucketError*>(&error) != nullptr && method_ == "current_source") throw;
            if (dynamic_cast<const TemporaryError*>(&error) != nullptr && is_worth_waiting()) throw;
            throw net::Refusal(422, "{}", error.what());
        }
        if (!file_) return json_response(result);
        return {.headers = {{"Content-Type", "application/octet-stream"},
                            {protocol::result_header, net::percent_encode(json::dump(result))}},
                .file = std::move(file_)};
    }

    protocol::Assignment held_job() const {
        auto assignment =
            services_.coordinator.call([&](auto& inside) { return inside.agents().assignment_for(credential_); });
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

    Json renew_token() const {
        const auto request =
            services_.coordinator.call([&](auto& inside) { return inside.agents().token_request_for(credential_); });
        if (!request || services_.tokens == nullptr) throw Error("the job has no token that can be renewed");
        return services_.tokens->renew(*request);
    }

    protocol::Fetched fetch() {
        if (const expr::Value github = assignment_.contexts["github"];
            !github["token"].truthy() && services_.repos != nullptr) {
            const std::string token = services_.repos->fetch_token(github["repository"].string());
            assignment_.contexts = with(assignment_.contexts, {{"github", with(github, {{"token", token}})}});
        }
        const auto uses = value_or_throw(workflow::Uses::parse(argument(0) + "@" + argument(1)));
        if (uses.kind != workflow::Uses::Kind::remote) throw Error("'{}' is not a repository", printable(argument(0)));
        return storage_->fetch(uses.repository, uses.ref);
    }

    Json send_current_source() {
        const git::Snapshot earlier = git::Snapshot::open(storage_->source());
        if (!earlier.can_push || services_.repos == nullptr)
            throw Error("the run's source is a working tree, not a copy of the remote");
        const Repository repository =
            services_.repos->repository(assignment_.contexts["github"]["repository"].string());
        const std::string wanted = argument(0);
        const Strings parts = split(wanted, '/');
        const bool is_request_head = parts.size() == 4 && wanted.starts_with("refs/pull/") && parts[3] == "head";
        const auto number = parse_count(is_request_head ? parts[2] : "");
        const os::Fd no_clean_up = coordinator::protect_sources(services_.store.home());
        const os::TemporaryFolder folder(services_.store.home().sources(), "current-");
        const auto [current, ref] =
            services_.repos->mirror_of(repository)
                .current_snapshot(earlier, wanted, number ? forge::head_ref_of(repository.forge, *number) : wanted,
                                  folder.path());
        file_ = storage_->new_file();
        git::send_snapshot(current, argument<Strings>(1), file_.get());
        return encode(protocol::CurrentSource{ref, current.commit});
    }

    /// Of a download: whether the agent would rather fetch it from the bucket.
    bool takes_location() const { return arguments_.size() > 2 && argument<bool>(2); }

    Json find_cache() {
        const auto keys = argument<Strings>(0);
        const auto versions = argument<Strings>(1);
        try {
            if (const auto found = takes_location() ? storage_->locate_cache(keys, versions) : std::nullopt)
                return Json{{"entry", encode(found->first)}, {"object", encode(found->second)}};
            auto hit = storage_->find_cache(keys, versions);
            if (hit) file_ = std::move(hit->content);
            return hit ? encode(hit->entry) : Json();
        } catch (const net::BucketError& error) {
            throw Error("{}", error.what());  // the job is to go on without it
        }
    }

    Json go_on_with_upload(const std::string& method) {
        store::BucketAccess* bucket = services_.store.blobs().bucket();
        const std::string owner = sha256_hex(credential_);
        if (method == "begin_upload") {
            const auto size = argument<std::uint64_t>(1);
            return bucket == nullptr || size > cap_for(argument(0)) ? "" : bucket->begin_upload(owner, size);
        }
        if (bucket == nullptr) throw Error("the server has no bucket");
        const std::string object = argument(0);
        if (method == "sign_upload") return encode(bucket->sign_parts(owner, object, argument<std::size_t>(1)));
        if (method == "finish_upload") {
            bucket->finish_upload(owner, object, argument<Strings>(1), argument(2));
            return {};
        }
        const store::BlobStore::Draft draft = bucket->uploaded(owner, object);
        if (method == "keep_uploaded_cache")
            return storage_->save_uploaded_cache(argument<protocol::CacheEntry>(1), draft);
        if (method != "keep_uploaded_artifact") throw net::Refusal(404, "there is no method '{}'", printable(method));
        const auto artifact = argument<protocol::Artifact>(1);
        if (artifact.digest.size() != sha256_hex("").size() || !is_alphanumeric(artifact.digest, ""))
            throw net::Refusal(400, "the artifact has no proper digest");
        if (const auto saved = is_repeat() ? saved_already(artifact) : std::nullopt) return encode(*saved);
        return encode(storage_->save_uploaded_artifact(artifact, draft, argument<protocol::IfNameTaken>(2)));
    }

    Json look_up(const std::string& method) {
        if (method == "current_source") return send_current_source();
        if (method == "renew_token") return renew_token();
        if (method == "cache_refusal") return storage_->cache_refusal(argument<protocol::CacheEntry>(0));
        if (method == "artifacts")
            return encode(storage_->artifacts(argument(0), arguments_.size() > 1 ? argument(1) : ""));
        if (method == "find_baseline") return encode(storage_->find_baseline(argument<protocol::BaselineQuery>(0)));
        if (method == "shard_split") return storage_->shard_split();
        if (method == "has_same_tests") return storage_->has_same_tests(argument(0));
        if (method == "find_result") return encode(storage_->find_result(argument(0)));
        if (method == "reuse_result") return encode(storage_->reuse_result(argument(0), argument<std::int64_t>(1)));
        if (method == "resolve") {
            protocol::Fetched fetched = fetch();
            fetched.folder.clear();
            return encode(fetched);
        }
        if (method == "find_cache") return find_cache();
        if (method.ends_with("_upload") || method.starts_with("keep_uploaded_")) return go_on_with_upload(method);
        if (method == "source") {
            file_ = storage_->new_file();
            git::send_snapshot(git::Snapshot::open(storage_->source()), argument<Strings>(0), file_.get());
        } else if (method == "fetch") {
            file_ = storage_->new_file();
            archive::pack({{fetch().folder, "files"}}, archive::Fidelity::exact, 1, file_.get());
        } else if (method == "open_artifact") {
            if (const auto object = takes_location()
                                        ? storage_->locate_artifact(argument(0), argument<std::uint64_t>(1))
                                        : std::nullopt)
                return Json{{"object", encode(*object)}};
            file_ = storage_->open_artifact(argument(0), argument<std::uint64_t>(1));
        } else if (method == "delete_artifact") {
            storage_->delete_artifact(argument<std::uint64_t>(0));
        } else {
            throw net::Refusal(404, "there is no method '{}'", printable(method));
        }
        return {};
    }

    std::uint64_t cap_for(const std::string& method) const {
        if (method == "save_report") return protocol::largest_report;
        if (method == "save_cache") return services_.settings.runs.cache_limits.size;
        if (method == "save_artifact") return services_.settings.runs.artifact_cap;
        throw net::Refusal(404, "there is no method '{}'", printable(method));
    }

    /// Returns why a cache is not saved, which fails no job.
    std::string check_upload() const {
        const std::uint64_t cap = cap_for(method_);
        const std::uint64_t size = parse_count(value_of(request_.headers, "CONTENT-LENGTH")).value_or(0);
        // Or each try of a job that waits for room would fill the disk again.
        if (size <= cap && is_worth_waiting()) services_.store.blobs().check_room(size);
        if (size <= cap) return {};
        if (method_ == "save_report")
            throw net::Refusal(413, "a report is larger than the limit of {}", format_size(cap));
        std::string refusal = fmt::format("it is larger than the server's cap of {}", format_size(cap));
        if (method_ == "save_cache") return refusal;
        throw net::Refusal(413, "the artifact is not saved: {}", refusal);
    }

    Json save(int file) {
        held_job();  // it may have been given to another agent meanwhile
        if (method_ == "save_cache") return storage_->save_cache(argument<protocol::CacheEntry>(0), file);
        if (method_ == "save_report") {
            storage_->save_report(argument<protocol::ReportKind>(0), file);
            return {};
        }
        auto artifact = argument<protocol::Artifact>(0);
        if (is_repeat()) {
            os::rewind(file);
            artifact.digest = to_hex(os::sha256_of(file));
            if (const auto saved = saved_already(artifact)) return encode(*saved);
        }
        return encode(storage_->save_artifact(artifact, file, argument<protocol::IfNameTaken>(1)));
    }

    bool is_repeat() const { return request_.query.contains("again"); }

    /// By a try whose answer was lost.
    std::optional<protocol::Artifact> saved_already(const protocol::Artifact& artifact) const {
        for (const protocol::Artifact& each : storage_->artifacts({}, artifact.name)) {
            if (each.name == artifact.name && each.cell == assignment_.cell && each.digest == artifact.digest)
                return each;
        }
        return std::nullopt;
    }

    JobServices services_;
    const net::Request& request_;
    std::string method_;
    std::string credential_;
    protocol::Assignment assignment_ = held_job();
    std::unique_ptr<coordinator::StoredJobStorage> storage_ = coordinator::local_storage(services_.store, assignment_);
    Json arguments_;
    os::Fd file_;
};

}  // namespace

net::Response call_job_storage(const Api& api, const Call& call) {
    const DaemonServices& daemon = api.daemon();
    return answer_job_call({daemon.settings, daemon.store, daemon.coordinator, &api.repos, daemon.executors.blobs,
                            daemon.executors.git, &daemon.tokens},
                           call);
}

net::Response answer_job_call(const JobServices& services, const Call& call) {
    return JobCall::begin(std::make_shared<JobCall>(services, call));
}

}  // namespace ciorch::server
