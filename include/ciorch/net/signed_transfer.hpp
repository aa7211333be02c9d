#pragma once

// Moves large objects to and from a bucket by signed URLs, in several parts at a time. Each part is tried again on its
// own. All of it throws Error.

#include <boost/describe/class.hpp>

#include "ciorch/net/client.hpp"

namespace ciorch::net {

/// The bucket is away, or refuses us. Both may pass, or be put right.
class BucketError : public TemporaryError {
public:
    using TemporaryError::TemporaryError;
};

/// The bucket answers, and has no such object or upload, or has other bytes under its name.
class LostObject : public Error {
public:
    using Error::Error;
};

/// The member names are a part of the agents' protocol.
struct RemoteObject {
    /// Letters and digits. An object never changes, and its name is never used again.
    std::string name;
    std::uint64_t size = 0;
    /// As os::checksum_of() gives it.
    std::string checksum;
    /// Lets anybody read it for some minutes.
    std::string url;
};
BOOST_DESCRIBE_STRUCT(RemoteObject, (), (name, size, checksum, url))

struct TransferOptions {
    Path ca_file;
    /// For how long a part that fails is tried again.
    Duration outage_time{};
};

/// A smaller blob goes through the server, which takes fewer requests.
constexpr std::uint64_t smallest_direct_transfer = std::uint64_t{1} << 20U;

/// Of each part but the last.
std::uint64_t part_size_for(std::uint64_t size);
std::size_t part_count_for(std::uint64_t size);

/// Calls signed URLs, from one thread at a time, and keeps its connection.
class SignedClient {
public:
    explicit SignedClient(Path ca_file) : ca_file_(std::move(ca_file)) {}

    /// Only a 2xx returns. A body goes with its MD5, by which the bucket checks it.
    Answer send(const std::string& url, Call call);
    /// Exactly those bytes.
    std::string read(const std::string& url, std::uint64_t offset, std::uint64_t size);

private:
    Path ca_file_;
    std::string origin_;
    std::unique_ptr<Client> client_;
};

/// Gives new URLs for the part with that index and for some of those after it.
using PartSigner = std::function<Strings(std::size_t first)>;
/// Returns the ETag of each part.
Strings upload_parts(int file, const PartSigner& sign, const TransferOptions& options);

/// Fills the empty `file`, and checks it. `renew_url` is asked after a failure, since the URL may have expired.
void download(const RemoteObject& object, const std::function<std::string()>& renew_url, int file,
              const TransferOptions& options);

}  // namespace ciorch::net
