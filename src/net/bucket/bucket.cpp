#include "ciorch/net/bucket.hpp"

#include <sstream>

#include "ciorch/base/hash.hpp"
#include "ciorch/net/address.hpp"
#include "ciorch/os/event_loop.hpp"

#include "credentials.hpp"
#include "retries.hpp"
#include "xml_answer.hpp"

namespace ciorch::net {
namespace {

constexpr std::string_view bucket_scheme = "s3://";
constexpr std::chrono::seconds url_life = std::chrono::minutes(15);

struct ObjectPlace {
    std::string scheme;
    /// As the Host header will have it.
    std::string host;
    /// Encoded.
    std::string path;
};

ObjectPlace place_of(const BucketSettings& settings, std::string endpoint, const std::string& name) {
    Strings segments =
        split(without_trailing_slashes(std::string_view(settings.url).substr(bucket_scheme.size())), '/');
    const std::string bucket = segments.front();
    // Amazon's certificates cover no name with a further dot.
    if (endpoint.empty())
        endpoint =
            fmt::format("https://{}s3.{}.amazonaws.com", bucket.contains('.') ? "" : bucket + ".", settings.region);
    const BaseUrl base = value_or_throw(parse_base_url(endpoint));
    if (base.address.host.starts_with(bucket + ".s3")) segments.erase(segments.begin());
    segments.push_back(name);
    std::string host = base.address.text();
    if (base.address.port == (base.is_secure ? 443 : 80)) host.resize(host.rfind(':'));
    return {base.is_secure ? "https" : "http", host,
            base.prefix + "/" + join(map_items(segments, percent_encode), "/")};
}

/// Such as 20260302T091407Z.
std::string signing_time() {
    std::string time = format_timestamp(timestamp_now());
    std::erase_if(time, [](char c) { return c == '-' || c == ':'; });
    return time.substr(0, time.find('.')) + "Z";
}

}  // namespace

Result<void> check_bucket_url(std::string_view url) {
    const Strings segments = url.starts_with(bucket_scheme)
                                 ? split(without_trailing_slashes(url.substr(bucket_scheme.size())), '/')
                                 : Strings{""};
    if (segments.empty() || !is_alphanumeric(segments.front(), ".-_") || contains(segments, "") ||
        contains(segments, ".") || contains(segments, ".."))
        return failed("it must have the form s3://BUCKET or s3://BUCKET/PREFIX");
    return {};
}

Bucket::Bucket(BucketSettings settings)
    : settings_(std::move(settings)), credentials_(std::make_unique<CredentialSource>(settings_)) {}

Bucket::~Bucket() = default;

/// By Signature Version 4, in the query.
std::string Bucket::sign(Request request, User user) {
    const bool is_public = user == User::client && !settings_.public_endpoint.empty();
    const ObjectPlace place =
        place_of(settings_, is_public ? settings_.public_endpoint : settings_.endpoint, request.name);
    const Credentials credentials = credentials_->current();
    const std::string time = signing_time();
    const Strings scope{time.substr(0, time.find('T')), settings_.region, "s3", "aws4_request"};

    request.signed_headers["host"] = place.host;
    Strings names;
    std::string headers;
    for (const auto& [name, value] : request.signed_headers) {
        names.push_back(name);
        headers += fmt::format("{}:{}\n", name, value);
    }
    request.query.insert({{"X-Amz-Algorithm", "AWS4-HMAC-SHA256"},
                          {"X-Amz-Credential", credentials.key_id + "/" + join(scope, "/")},
                          {"X-Amz-Date", time},
                          {"X-Amz-Expires", std::to_string(url_life.count())},
                          {"X-Amz-SignedHeaders", join(names, ";")}});
    if (!credentials.token.empty()) request.query["X-Amz-Security-Token"] = credentials.token;
    const std::string query = encode_query(request.query);
    const std::string canonical =
        join({request.method, place.path, query, headers, join(names, ";"), "UNSIGNED-PAYLOAD"}, "\n");

    std::string key = "AWS4" + credentials.secret;
    for (const std::string& each : scope) key = hmac_sha256(key, each);
    const std::string signature =
        hmac_sha256(key, join({"AWS4-HMAC-SHA256", time, join(scope, "/"), sha256_hex(canonical)}, "\n"));
    return fmt::format("{}://{}{}?{}&X-Amz-Signature={}", place.scheme, place.host, place.path, query,
                       to_hex(signature));
}

void Bucket::check_last_call() {
    const std::scoped_lock lock(mutex_);
    if (!last_failure_.empty()) throw BucketError("{}", last_failure_);
}

void Bucket::with_client(const std::function<void(SignedClient&)>& work) {
    std::unique_lock lock(mutex_);
    if (!last_failure_.empty() && os::monotonic_now() < next_try_) throw BucketError("{}", last_failure_);
    next_try_ = Duration::max();
    if (idle_.empty()) idle_.push_back(std::make_unique<SignedClient>(settings_.ca_file));
    std::unique_ptr<SignedClient> client = std::move(idle_.back());
    idle_.pop_back();
    lock.unlock();
    const auto note_outcome = [&](std::string failure) {
        lock.lock();
        last_failure_ = std::move(failure);
        next_try_ = os::monotonic_now() + std::chrono::seconds(1);
    };
    try {
        keep_trying({}, [&](bool /*is_repeat*/) { work(*client); });
    } catch (const std::exception& error) {
        note_outcome(dynamic_cast<const BucketError*>(&error) != nullptr ? error.what() : "");
        throw;
    }
    note_outcome({});
    idle_.push_back(std::move(client));
}

Answer Bucket::send(const Request& request, const std::string& body) {
    Answer answer;
    with_client([&](SignedClient& client) {
        answer = client.send(sign(request, User::server), {.method = request.method, .body = body});
    });
    return answer;
}

void Bucket::put(const std::string& name, const std::string& bytes) {
    send({"PUT", name}, bytes);
}

std::string Bucket::read(const std::string& name, std::uint64_t offset, std::uint64_t size) {
    std::string bytes;
    with_client([&](SignedClient& client) { bytes = client.read(url_to_read(name, User::server), offset, size); });
    return bytes;
}

/// The answer to a HEAD would not tell a missing object from a missing bucket.
std::optional<std::uint64_t> Bucket::size_of(const std::string& name) try {
    std::string range;
    with_client([&](SignedClient& client) {
        const Answer answer = client.send(url_to_read(name, User::server), {.headers = {{"Range", "bytes=0-0"}}});
        range = value_of(answer.headers, "CONTENT-RANGE");
    });
    return parse_count(range.substr(range.rfind('/') + 1)).value_or(0);
} catch (const LostObject&) {
    return std::nullopt;
}

void Bucket::remove(const std::string& name) try { send({"DELETE", name}); } catch (const LostObject&) {
    return;
}

std::string Bucket::url_to_read(const std::string& name, User user, const std::string& disposition) {
    Request request{"GET", name};
    if (!disposition.empty())
        request.query = {{"response-content-disposition", disposition},
                         {"response-content-type", "application/octet-stream"}};
    return sign(std::move(request), user);
}

std::string Bucket::begin_upload(const std::string& name) {
    std::string id = xml_text(send({"POST", name, {{"uploads", ""}}}).body, "UploadId");
    if (id.empty()) throw BucketError("the bucket has begun no upload; is {} an S3 service?", settings_.endpoint);
    return id;
}

Strings Bucket::urls_for_parts(const Upload& upload, std::size_t first, User user) {
    constexpr std::size_t most_at_once = 64;
    const std::uint64_t part_size = part_size_for(upload.size);
    Strings urls;
    for (std::size_t part = first; part < part_count_for(upload.size) && urls.size() < most_at_once; ++part) {
        urls.push_back(
            sign({"PUT",
                  upload.name,
                  {{"partNumber", std::to_string(part + 1)}, {"uploadId", upload.id}},
                  {{"content-length", std::to_string(std::min(part_size, upload.size - (part * part_size)))}}},
                 user));
    }
    return urls;
}

void Bucket::finish_upload(const Upload& upload, const Strings& tags) {
    pugi::xml_document document;
    pugi::xml_node list = document.append_child("CompleteMultipartUpload");
    for (std::size_t i = 0; i < tags.size(); ++i) {
        pugi::xml_node part = list.append_child("Part");
        part.append_child("PartNumber").text() = std::to_string(i + 1).c_str();
        part.append_child("ETag").text() = tags[i].c_str();
    }
    std::ostringstream body;
    document.save(body, "", pugi::format_raw);
    try {
        send({"POST", upload.name, {{"uploadId", upload.id}}}, body.str());
    } catch (const LostObject&) {  // NOLINT(bugprone-empty-catch): an earlier try may have finished it
    }
    if (size_of(upload.name) != upload.size) throw LostObject("the bucket does not have the whole of an upload");
}

void Bucket::abort_upload(const Upload& upload) try {
    send({"DELETE", upload.name, {{"uploadId", upload.id}}});
} catch (const LostObject&) {
    return;
}

}  // namespace ciorch::net
