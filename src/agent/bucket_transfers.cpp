#include "bucket_transfers.hpp"

#include <future>

#include "ciorch/base/hash.hpp"
#include "ciorch/os/file_parts.hpp"

namespace ciorch::agent {
namespace {

/// The checksum and the digest, in one pass that leaves the file's position alone.
std::pair<std::string, std::string> hashes_of(int file, bool needs_digest) {
    constexpr std::size_t piece_size = std::size_t{64} << 10U;
    Checksum checksum;
    Sha256 digest;
    for (std::uint64_t offset = 0;; offset += piece_size) {
        const std::string piece = os::read_at(file, offset, piece_size);
        if (piece.empty()) return {checksum.hex(), needs_digest ? to_hex(digest.finish()) : ""};
        checksum.add(piece);
        if (needs_digest) digest.add(piece);
    }
}

}  // namespace

BucketTransfers::BucketTransfers(const Caller& server, const Path& folder, std::uint64_t capacity, Path ca_file)
    : server_(server),
      folder_(folder),
      copies_(folder / "objects", capacity),
      options_{std::move(ca_file), std::chrono::seconds(10)} {}

std::optional<BucketTransfers::Uploaded> BucketTransfers::upload(std::string_view method, int file) const try {
    const std::uint64_t size = os::size_of(file);
    if (size < net::smallest_direct_transfer) return std::nullopt;
    auto object = server_.call<std::string>("begin_upload", method, size);
    if (object.empty()) return std::nullopt;
    const auto sign = [&](std::size_t first) { return server_.call<Strings>("sign_upload", object, first); };
    auto hashes = std::async(std::launch::async, hashes_of, file, method == "save_artifact");
    const Strings tags = net::upload_parts(file, sign, options_);
    auto [checksum, digest] = hashes.get();
    server_.call_with(-1, "finish_upload", object, tags, checksum);
    return Uploaded{std::move(object), std::move(digest)};
} catch (const net::Unreachable&) {
    throw;  // it has waited for the server as long as a job does
} catch (const Error&) {
    return std::nullopt;
}

os::Fd BucketTransfers::download(const Json& answer, const std::function<Json()>& ask_again) const try {
    const auto object_in = [](const Json& each) {
        return json::decode<net::RemoteObject>(json::member(each, "object"));
    };
    const net::RemoteObject object = object_in(answer);
    const auto renew_url = [&] {
        const net::RemoteObject again = object_in(ask_again());
        if (again.name != object.name) throw Error("another object has taken its place");
        return again.url;
    };
    const os::Fd shared = copies_.open(object, renew_url, options_);
    // A job could write to a file that it was given, and so change what the next one gets.
    os::Fd own = os::make_unnamed_file(folder_);
    os::copy_content(shared.get(), own.get(), "a download");
    os::rewind(own.get());
    return own;
} catch (const net::Unreachable&) {
    throw;
} catch (const Error&) {
    return {};
}

}  // namespace ciorch::agent
