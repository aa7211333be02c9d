
#include "ciorch/base/json_codec.hpp"
#include "ciorch/os/local_socket.hpp"

#include "calls.hpp"

namespace ciorch::agent {
namespace {

using json::decode;
using protocol::Artifact;
using protocol::CacheEntry;

class CallClient {
public:
    explicit CallClient(const Path& inbox) : socket_(call_socket(inbox)) {}

    struct Reply {
        Json result;
        os::Fd file;
    };

    template <class... Arguments>
    Reply call_with(int file, std::string_view method, const Arguments&... arguments) const {
        return exchange(Json::array({method, json::encode(arguments)...}), file);
    }

    template <class Answer, class... Arguments>
    Answer call(std::string_view method, const Arguments&... arguments) const {
        return decode<Answer>(call_with(-1, method, arguments...).result);
    }

private:
    Reply exchange(const Json& request, int file) const {
        const os::LocalChannel connection(os::connect_to(socket_));
        const os::Pipe cancel_pipe = os::make_pipe();
        for (const int fd : {cancel_pipe.read.get(), os::standard_output, os::standard_error}) connection.send({}, fd);
        connection.send(json::dump(request), file);
        auto message = connection.expect();
        const Json reply = value_or_throw(json::parse(message.bytes));
        if (json::member(reply, "error").is_string()) throw Error("{}", json::text(reply, "error"));
        return {json::member(reply, "result"), std::move(message.fd)};
    }

    Path socket_;
};

class RemoteStorage : public protocol::JobStorage, private CallClient {
public:
    using CallClient::CallClient;

    Path source() override { return call<Path>("source"); }

    protocol::CurrentSource current_source(const std::string& wanted, const Strings& known) override {
        Reply reply = call_with(-1, "current_source", wanted, known);
        auto current = decode<protocol::CurrentSource>(reply.result);
        current.transfer = std::move(reply.file);
        return current;
    }

    std::optional<Path> substitute(const std::string& repository) override {
        if (!substitutes_.contains(repository))
            substitutes_[repository] = call<std::optional<Path>>("substitute", repository);
        return substitutes_[repository];
    }

    protocol::Fetched fetch(const std::string& repository, const std::string& ref) override {
        return call<protocol::Fetched>("fetch", repository, ref);
    }

    os::Fd new_file() override { return call_with(-1, "new_file").file; }

    std::optional<protocol::CacheHit> find_cache(const Strings& keys, const Strings& versions) override {
        Reply reply = call_with(-1, "find_cache", keys, versions);
        if (!reply.file) return std::nullopt;
        return protocol::CacheHit{decode<CacheEntry>(reply.result), std::move(reply.file)};
    }

    std::string cache_refusal(const CacheEntry& entry) override { return call<std::string>("cache_refusal", entry); }

    std::string save_cache(const CacheEntry& entry, int file) override {
        return json::text(call_with(file, "save_cache", entry).result);
    }

    std::vector<Artifact> artifacts(const std::string& run_id, const std::string& name) override {
        return call<std::vector<Artifact>>("artifacts", run_id, name);
    }

    os::Fd open_artifact(const std::string& run_id, std::uint64_t id) override {
        return call_with(-1, "open_artifact", run_id, id).file;
    }

    Artifact save_artifact(Artifact artifact, int file, protocol::IfNameTaken policy) override {
        return decode<Artifact>(call_with(file, "save_artifact", artifact, policy).result);
    }

    void delete_artifact(std::uint64_t id) override { call_with(-1, "delete_artifact", id); }
    protocol::Baseline find_baseline(const protocol::BaselineQuery& query) override {
        return call<protocol::Baseline>("find_baseline", query);
    }
    void save_report(protocol::ReportKind kind, int file) override { call_with(file, "save_report", kind); }

private:
    std::map<std::string, std::optional<Path>> substitutes_;
};

class RemoteHostServices : public builtin::HostServices, private CallClient {
public:
    using CallClient::CallClient;

    protocol::CondaEnvironment provide_conda(const protocol::CondaSpec& spec, bool wants_latest) override {
        return call<protocol::CondaEnvironment>("provide_conda", spec, wants_latest);
    }

    std::optional<builtin::SharedCheckout> share_checkout(const builtin::CheckoutRequest& request) override {
        return call<std::optional<builtin::SharedCheckout>>("share_checkout", request);
    }

    void add_tool(const std::string& program) override { call_with(-1, "add_tool", program); }
    void keep_cached_tool(const Path& entry, const Path& files) override {
        call_with(-1, "keep_cached_tool", entry, files);
    }

    int run_container(const protocol::ContainerStep& step) override { return call<int>("run_container", step); }
    void stop_container(const std::string& name) override { call_with(-1, "stop_container", name); }
    void print_service_logs() override { call_with(-1, "print_service_logs"); }
};

}  // namespace

std::unique_ptr<protocol::JobStorage> remote_storage(const Path& inbox) {
    return std::make_unique<RemoteStorage>(inbox);
}

void send_secret(const Path& inbox, std::string_view value) {
    CallClient(inbox).call_with(-1, "add_secret", std::string(value));
}

std::unique_ptr<builtin::HostServices> remote_host_services(const Path& inbox) {
    return std::make_unique<RemoteHostServices>(inbox);
}

}  // namespace ciorch::agent
