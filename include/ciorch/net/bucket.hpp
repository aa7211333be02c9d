#pragma once

#include <mutex>

#include "ciorch/net/bucket_settings.hpp"
#include "ciorch/net/signed_transfer.hpp"

namespace ciorch::net {

/// Objects below one prefix of an S3 bucket, for any thread. Its own calls use signed URLs too, since libcurl can sign
/// only headers. All of it throws BucketError or LostObject.
class Bucket {
public:
    /// Who is to use a URL.
    enum class User : std::uint8_t { server, client };

    /// It neither connects nor looks for credentials.
    explicit Bucket(BucketSettings settings);
    ~Bucket();

    const BucketSettings& settings() const { return settings_; }

    void put(const std::string& name, const std::string& bytes);
    std::string read(const std::string& name, std::uint64_t offset, std::uint64_t size);
    /// Unset when there is no such object.
    std::optional<std::uint64_t> size_of(const std::string& name);
    void remove(const std::string& name);
    /// With a `disposition`, a browser saves the answer as that header says.
    std::string url_to_read(const std::string& name, User user, const std::string& disposition = {});

    struct Upload {
        std::string name;
        std::string id;
        std::uint64_t size = 0;
    };
    /// Returns the id of an upload in parts.
    std::string begin_upload(const std::string& name);
    /// As for a PartSigner. Each URL takes exactly the size of its part, and only until the upload has ended.
    Strings urls_for_parts(const Upload& upload, std::size_t first, User user);
    /// These two do no harm a second time.
    void finish_upload(const Upload& upload, const Strings& tags);
    void abort_upload(const Upload& upload);

    /// After a call has failed, others throw at once for some seconds, and while one tries again. So few threads wait
    /// for a bucket that is away. This throws until a call has worked.
    void check_last_call();

private:
    struct Request {
        std::string method;
        std::string name;
        StringMap query;
        /// By their names in lower case.
        StringMap signed_headers;
    };
    std::string sign(Request request, User user);
    Answer send(const Request& request, const std::string& body = {});
    void with_client(const std::function<void(SignedClient&)>& work);

    BucketSettings settings_;
    std::unique_ptr<class CredentialSource> credentials_;
    std::mutex mutex_;
    std::vector<std::unique_ptr<SignedClient>> idle_;
    std::string last_failure_;
    Duration next_try_{};
};

}  // namespace ciorch::net
