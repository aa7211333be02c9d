#include <unistd.h>

#include "ciorch/base/json_codec.hpp"
#include "ciorch/os/local_socket.hpp"

#include "calls.hpp"

namespace ciorch::agent {
namespace {

using json::decode;
using protocol::Artifact;
using protocol::CacheEntry;

class Caller {
public:
    explicit Caller(const Path& inbox) : socket_(call_socket(inbox)) {}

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
        const os::Fd connection = os::connect_to(socket_);
        const os::Pipe lifeline = os::make_pipe();
        for (const int fd : {lifeline.read.get(), STDOUT_FILENO, STDERR_FILENO})
            os::send_descriptor(connection.get(), 0, fd);
        os::send_parcel(connection.get(), json::dump(request), file);
        os::Parcel parcel = os::receive_parcel(connection.get());
        const Json reply = value_or_throw(json::parse(parcel.bytes));
        if (json::member(reply, "error").is_string()) throw Error("{}", json::text(reply, "error"));
        return {json::member(reply, "result"), std::move(parcel.fd)};
    }

    Path socket_;
};

class RemoteSupplies : public protocol::Supplies, private Caller {
public:
    using Caller::Caller;

    Path source() override { return call<Path>("source"); }

    protocol::CurrentSource current_source(const std::string& wanted, const Strings& known) override {
        Reply reply = call_with(-1, "current_source", wanted, known);
        auto current = decode<protocol::CurrentSource>(reply.result);
        current.shipment = std::move(reply.file);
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

class RemoteKeeper : public builtin::Keeper, private Caller {
public:
    using Caller::Caller;

    protocol::CondaEnvironment provide_conda(const protocol::CondaSpec& spec, bool wants_latest) override {
        return call<protocol::CondaEnvironment>("provide_conda", spec, wants_latest);
    }

    std::optional<builtin::SharedCheckout> share_checkout(const builtin::CheckoutWish& wish) override {
        return call<std::optional<builtin::SharedCheckout>>("share_checkout", wish);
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

std::unique_ptr<protocol::Supplies> remote_supplies(const Path& inbox) {
    return std::make_unique<RemoteSupplies>(inbox);
}

void send_secret(const Path& inbox, std::string_view value) {
    Caller(inbox).call_with(-1, "add_secret", std::string(value));
}

std::unique_ptr<builtin::Keeper> remote_keeper(const Path& inbox) {
    return std::make_unique<RemoteKeeper>(inbox);
}

}  // namespace ciorch::agent
