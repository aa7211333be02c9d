// The folder holds the snapshots in docks/, in sources/ a file for each that names it, and in actions/ the files of
// other repositories by commit. The times of the last two are those of their last use.

#include "ciorch/agent/server_storage.hpp"

#include "ciorch/archive/archive.hpp"
#include "ciorch/base/hash.hpp"
#include "ciorch/base/json_codec.hpp"
#include "ciorch/git/git.hpp"
#include "ciorch/git/transfer.hpp"
#include "ciorch/net/http.hpp"
#include "ciorch/protocol/fleet.hpp"

namespace ciorch::agent {
namespace {

/// How long a call waits for a server that is away.
constexpr Duration longest_outage = std::chrono::hours(1);

class ServerStorage : public protocol::JobStorage {
public:
    ServerStorage(net::ClientOptions server, Path folder, const protocol::Assignment& assignment)
        : server_(std::move(server)), folder_(std::move(folder)), assignment_(assignment) {
        server_.headers["Authorization"] = "Bearer " + assignment.credential;
        server_.timeout = std::chrono::minutes(10);  // it may have a repository to fetch or pack
    }

    Path source() override {
        if (assignment_.source.empty()) return {};
        const Path note = folder_ / "sources" / sha256_hex(assignment_.source).substr(0, 32);
        os::make_folders(note.parent_path());
        const os::Fd no_clean_up = os::lock(folder_, os::LockMode::shared);
        os::append_to_file(note, "");
        const os::Fd one_at_a_time = os::lock(note, os::LockMode::exclusive);
        os::touch(note);
        if (Path known = os::read_file(note).value_or(""); !known.empty() && os::exists(git::Snapshot::manifest(known)))
            return known;
        const git::Inbox inbox{folder_ / "docks", server_.base_url + " " + assignment_.source_family};
        const git::Snapshot snapshot = git::receive_snapshot(
            inbox, call("source", {json::encode(git::known_commits(inbox))}).file.get(), git::Sender::trusted);
        os::write_file(note, snapshot.folder);
        return snapshot.folder;
    }

    protocol::CurrentSource current_source(const std::string& wanted, const Strings& known) override {
        Reply reply = call("current_source", {wanted, json::encode(known)});
        auto current = json::decode<protocol::CurrentSource>(reply.result);
        current.transfer = std::move(reply.file);
        return current;
    }

    std::optional<Path> substitute(const std::string& /*repository*/) override { return std::nullopt; }

    protocol::Fetched fetch(const std::string& repository, const std::string& ref) override {
        auto fetched = json::decode<protocol::Fetched>(call("resolve", {repository, ref}).result);
        if (!git::is_commit_id(fetched.commit)) throw Error("the server names no commit for {}@{}", repository, ref);
        const Path files = folder_ / "actions" / fetched.commit;
        os::make_folders(files.parent_path());
        const os::Fd no_clean_up = os::lock(folder_, os::LockMode::shared);
        if (!os::is_folder(files)) {
            const os::TemporaryFolder draft(files.parent_path(), "draft-");
            archive::unpack(call("fetch", {repository, ref}).file.get(), {draft.path(), {draft.path()}});
            os::rename_to_new(draft.path() / "files", files);
        }
        os::touch(files);
        fetched.folder = files;
        return fetched;
    }

    os::Fd new_file() override { return os::make_unnamed_file(folder_); }

    std::optional<protocol::CacheHit> find_cache(const Strings& keys, const Strings& versions) override {
        Reply reply = call("find_cache", {json::encode(keys), json::encode(versions)});
        if (reply.result.is_null()) return std::nullopt;
        return protocol::CacheHit{json::decode<protocol::CacheEntry>(reply.result), std::move(reply.file)};
    }
    std::string cache_refusal(const protocol::CacheEntry& entry) override {
        return json::text(call("cache_refusal", {json::encode(entry)}).result);
    }
    std::string save_cache(const protocol::CacheEntry& entry, int file) override {
        return json::text(call("save_cache", {json::encode(entry)}, file).result);
    }

    std::vector<protocol::Artifact> artifacts(const std::string& run_id, const std::string& name) override {
        return json::decode<std::vector<protocol::Artifact>>(call("artifacts", {run_id, name}).result);
    }
    os::Fd open_artifact(const std::string& run_id, std::uint64_t id) override {
        return call("open_artifact", {run_id, id}).file;
    }
    protocol::Artifact save_artifact(protocol::Artifact artifact, int file, protocol::IfNameTaken policy) override {
        return json::decode<protocol::Artifact>(
            call("save_artifact", {json::encode(artifact), json::encode(policy)}, file).result);
    }
    void delete_artifact(std::uint64_t id) override { call("delete_artifact", {id}); }

    protocol::Baseline find_baseline(const protocol::BaselineQuery& query) override {
        return json::decode<protocol::Baseline>(call("find_baseline", {json::encode(query)}).result);
    }

    void save_report(protocol::ReportKind kind, int file) override { call("save_report", {json::encode(kind)}, file); }

private:
    struct Reply {
        Json result;
        /// The body of the answer.
        os::Fd file;
    };

    Reply call(std::string_view method, const Json::array_t& arguments, int file = -1) {
        net::Call request{
            .method = "POST", .target = fmt::format("{}/{}?", protocol::storage_path, method), .file = file};
        const std::string json = json::dump(arguments);
        if (file < 0) request.body = json;
        if (file >= 0) request.target += "arguments=" + net::percent_encode(json);
        Reply reply{{}, new_file()};
        request.consume = [&](std::string_view piece) {
            os::write_all(reply.file.get(), piece, "what the server sends");
        };
        request.prepare_repeat = [&, target = request.target + "&again=true"](net::Call& repeat) {
            repeat.target = target;
            reply.file = new_file();
        };
        // On a connection of its own, since this object is copied by fork.
        const net::Answer answer = net::Client(server_).request(std::move(request), longest_outage);
        os::rewind(reply.file.get());
        std::string result = net::percent_decode(value_of(answer.headers, protocol::result_header));
        if (result.empty()) os::read_pieces(reply.file.get(), [&](std::string_view piece) { result += piece; });
        reply.result = value_or_throw(json::parse(result));
        return reply;
    }

    net::ClientOptions server_;
    Path folder_;
    const protocol::Assignment& assignment_;
};

}  // namespace

protocol::JobStorageFactory server_storage(const net::ClientOptions& server, const Path& folder) {
    return [server, folder](const protocol::Assignment& assignment) {
        return std::make_unique<ServerStorage>(server, folder, assignment);
    };
}

void remove_idle_downloads(const Path& folder, Duration idle) {
    const os::Fd guard = os::try_lock(folder, os::LockMode::exclusive);
    if (!guard) return;
    for (const char* kind : {"sources", "actions"}) {
        for (const Path& entry : os::list_folder(folder / kind)) {
            if (timestamp_now() - os::modified_at(entry) >= idle.count()) os::remove_tree(entry);
        }
    }
    std::set<Path> kept;
    // All of this throws on a read error, which must not look like a snapshot that nothing needs.
    if (std::filesystem::exists(folder / "sources")) {
        for (const auto& note : std::filesystem::directory_iterator(folder / "sources"))
            git::Snapshot::collect(value_or_throw(os::read_file(note.path())), kept);
    }
    git::Snapshot::remove_others(folder / "docks", kept);
}

}  // namespace ciorch::agent
