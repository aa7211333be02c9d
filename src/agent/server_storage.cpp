// The folder holds the snapshots in docks/, in sources/ a file for each that names it, and in actions/ the files of
// other repositories by commit, and in objects/ what has come from a bucket. The times of the last three are those of
// their last use.

#include "ciorch/agent/server_storage.hpp"

#include "ciorch/archive/archive.hpp"
#include "ciorch/base/hash.hpp"
#include "ciorch/git/git.hpp"
#include "ciorch/git/transfer.hpp"
#include "ciorch/net/http.hpp"
#include "ciorch/protocol/fleet.hpp"

#include "bucket_transfers.hpp"

namespace ciorch::agent {
namespace {

/// How long a call waits for a server that is away.
constexpr Duration longest_outage = std::chrono::hours(1);

class ServerStorage : public ForwardingStorage {
public:
    ServerStorage(net::ClientOptions server, Path folder, std::uint64_t download_cache,
                  const protocol::Assignment& assignment)
        : ForwardingStorage(std::bind_front(&ServerStorage::exchange, this)),
          server_(std::move(server)),
          folder_(std::move(folder)),
          assignment_(assignment),
          bucket_(*this, folder_, download_cache, server_.ca_file) {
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
            inbox, call_with(-1, "source", git::known_commits(inbox)).file.get(), git::Sender::trusted);
        os::write_file(note, snapshot.folder);
        return snapshot.folder;
    }

    std::optional<Path> substitute(const std::string& /*repository*/) override { return std::nullopt; }

    protocol::Fetched fetch(const std::string& repository, const std::string& ref) override {
        auto fetched = call<protocol::Fetched>("resolve", repository, ref);
        if (!git::is_commit_id(fetched.commit)) throw Error("the server names no commit for {}@{}", repository, ref);
        const Path files = folder_ / "actions" / fetched.commit;
        os::make_folders(files.parent_path());
        const os::Fd no_clean_up = os::lock(folder_, os::LockMode::shared);
        if (!os::is_folder(files)) {
            const os::TemporaryFolder draft(files.parent_path(), "draft-");
            archive::unpack(call_with(-1, "fetch", repository, ref).file.get(), {draft.path(), {draft.path()}});
            // Another job may have been quicker.
            if (!os::rename_to_new(draft.path() / "files", files) && !os::is_folder(files))
                os::move_path(draft.path() / "files", files);
        }
        os::touch(files);
        fetched.folder = files;
        return fetched;
    }

    os::Fd new_file() override { return os::make_unnamed_file(folder_); }

    std::optional<protocol::CacheHit> find_cache(const Strings& keys, const Strings& versions) override {
        Reply reply =
            fetch_file([&](bool is_direct) { return call_with(-1, "find_cache", keys, versions, is_direct); });
        if (reply.result.is_null()) return std::nullopt;
        const Json& entry = reply.result.contains("entry") ? reply.result["entry"] : reply.result;
        return protocol::CacheHit{json::decode<protocol::CacheEntry>(entry), std::move(reply.file)};
    }

    os::Fd open_artifact(const std::string& run_id, std::uint64_t id) override {
        return fetch_file([&](bool is_direct) { return call_with(-1, "open_artifact", run_id, id, is_direct); }).file;
    }

    /// The server does not know yet that a job has been resumed, which lowers its mode.
    std::string cache_refusal(const protocol::CacheEntry& entry) override {
        return may_save(assignment_.cache_mode) ? ForwardingStorage::cache_refusal(entry)
                                                : protocol::cache_mode_refusal;
    }

    std::string save_cache(const protocol::CacheEntry& entry, int file) override {
        if (!may_save(assignment_.cache_mode)) return protocol::cache_mode_refusal;
        const auto uploaded = bucket_.upload("save_cache", file);
        return uploaded ? call<std::string>("keep_uploaded_cache", uploaded->object, entry)
                        : ForwardingStorage::save_cache(entry, file);
    }

    protocol::Artifact save_artifact(protocol::Artifact artifact, int file, protocol::IfNameTaken policy) override {
        const auto uploaded = bucket_.upload("save_artifact", file);
        if (!uploaded) return ForwardingStorage::save_artifact(std::move(artifact), file, policy);
        artifact.digest = uploaded->digest;
        return call<protocol::Artifact>("keep_uploaded_artifact", uploaded->object, artifact, policy);
    }

private:
    Reply fetch_file(const std::function<Reply(bool is_direct)>& ask) const {
        Reply reply = ask(true);
        if (!reply.result.contains("object")) return reply;
        reply.file = bucket_.download(reply.result, [&] { return ask(true).result; });
        return reply.file ? std::move(reply) : ask(false);
    }

    /// The file of the reply is the body of the answer.
    Reply exchange(std::string_view method, const Json::array_t& arguments, int file) {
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
    BucketTransfers bucket_;
};

}  // namespace

protocol::JobStorageFactory server_storage(const net::ClientOptions& server, const Path& folder,
                                           std::uint64_t download_cache) {
    return [server, folder, download_cache](const protocol::Assignment& assignment) {
        return std::make_unique<ServerStorage>(server, folder, download_cache, assignment);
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
    for (const Path& entry : os::list_folder(folder / "objects")) {
        if (timestamp_now() - os::modified_at(entry / "data") < idle.count()) continue;
        if (const os::Fd unused = os::try_lock(entry, os::LockMode::exclusive)) os::remove_tree(entry);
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
