#include "ciorch/net/signed_transfer.hpp"

#include <atomic>
#include <future>
#include <map>
#include <mutex>

#include "ciorch/base/encoding.hpp"
#include "ciorch/base/hash.hpp"
#include "ciorch/os/file_parts.hpp"
#include "ciorch/os/trees.hpp"

#include "retries.hpp"
#include "xml_answer.hpp"

namespace ciorch::net {
namespace {

using PartWork = std::function<void(SignedClient& client, std::size_t part, bool is_repeat)>;

void for_each_part(std::uint64_t size, const TransferOptions& options, const PartWork& work) {
    // Each holds one part in memory.
    constexpr std::size_t most_threads = 4;
    const std::size_t count = part_count_for(size);
    std::atomic<std::size_t> next = 0;
    const auto take_parts = [&] {
        try {
            SignedClient client(options.ca_file);
            for (std::size_t part = next++; part < count; part = next++)
                keep_trying(options.outage_time, [&](bool is_repeat) { work(client, part, is_repeat); });
        } catch (...) {
            next = count;
            throw;
        }
    };
    std::vector<std::future<void>> others;
    while (others.size() + 1 < std::min(count, most_threads))
        others.push_back(std::async(std::launch::async, take_parts));
    take_parts();
    for (auto& each : others) each.get();
}

}  // namespace

std::uint64_t part_size_for(std::uint64_t size) {
    constexpr std::uint64_t usual_size = std::uint64_t{8} << 20U;
    constexpr std::uint64_t most_parts = 10'000;  // S3's limit
    return std::max(usual_size, (size / most_parts) + 1);
}

std::size_t part_count_for(std::uint64_t size) {
    return size == 0 ? 0 : ((size - 1) / part_size_for(size)) + 1;
}

Answer SignedClient::send(const std::string& url, Call call) {
    const std::string origin = url.substr(0, url.find('/', std::string_view("https://").size()));
    if (!origin.starts_with("http")) throw Error("a signed URL must start with http:// or https://");
    if (!client_ || origin != origin_)
        client_ = std::make_unique<Client>(ClientOptions{origin, ca_file_, {}, std::chrono::seconds(10)});
    origin_ = origin;
    call.target = url.substr(origin.size());
    if (!call.body.empty()) call.headers["Content-MD5"] = base64(md5(call.body));
    Answer answer;
    try {
        answer = client_->send(call);
    } catch (const Error& error) {
        throw BucketError("the bucket is not reached: {}", error.what());
    }
    // A POST may fail after its status has gone out.
    const std::string code = answer.ok() && call.method != "POST" ? "" : xml_text(answer.body, "Code");
    if (answer.ok() && code.empty()) return answer;
    const std::string problem =
        fmt::format("the bucket at {} answers {}{}", origin, answer.status,
                    code.empty() ? "" : printable(fmt::format(" {}: {}", code, xml_text(answer.body, "Message"))));
    if (code == "NoSuchKey" || code == "NoSuchUpload" || code == "InvalidRange") throw LostObject("{}", problem);
    throw BucketError("{}", problem);
}

std::string SignedClient::read(const std::string& url, std::uint64_t offset, std::uint64_t size) {
    std::string bytes;
    bytes.reserve(size);
    send(url, {.headers = {{"Range", fmt::format("bytes={}-{}", offset, offset + size - 1)}},
               .consume = [&](std::string_view piece) {
                   if (bytes.append(piece).size() > size)
                       throw Error("it sends more than the range that was asked for");
               }});
    if (bytes.size() < size) throw LostObject("an object in the bucket is shorter than it was");
    return bytes;
}

Strings upload_parts(int file, const PartSigner& sign, const TransferOptions& options) {
    const std::uint64_t size = os::size_of(file);
    const std::uint64_t part_size = part_size_for(size);
    Strings tags(part_count_for(size));
    std::mutex mutex;
    std::map<std::size_t, std::string> urls;
    const auto url_of = [&](std::size_t part, bool is_repeat) {
        const std::scoped_lock lock(mutex);
        if (is_repeat || !urls.contains(part)) {
            std::size_t next = part;
            for (std::string& url : sign(part)) urls[next++] = std::move(url);
        }
        return std::exchange(urls[part], {});
    };
    for_each_part(size, options, [&](SignedClient& client, std::size_t part, bool is_repeat) {
        const std::uint64_t offset = part * part_size;
        Call call{.method = "PUT", .body = os::read_at(file, offset, std::min(part_size, size - offset))};
        tags[part] = value_of(client.send(url_of(part, is_repeat), std::move(call)).headers, "ETAG");
    });
    return tags;
}

void download(const RemoteObject& object, const std::function<std::string()>& renew_url, int file,
              const TransferOptions& options) {
    const std::uint64_t part_size = part_size_for(object.size);
    std::mutex mutex;
    std::string url = object.url;
    const auto current_url = [&](bool is_repeat) {
        const std::scoped_lock lock(mutex);
        if (is_repeat) url = renew_url();
        return url;
    };
    for_each_part(object.size, options, [&](SignedClient& client, std::size_t part, bool is_repeat) {
        const std::uint64_t offset = part * part_size;
        const std::string bytes =
            client.read(current_url(is_repeat), offset, std::min(part_size, object.size - offset));
        const std::scoped_lock lock(mutex);
        os::seek(file, offset);
        os::write_all(file, bytes, "a download");
    });
    if (os::checksum_of(file) != object.checksum)
        throw LostObject("the object {} in the bucket is damaged", object.name);
}

}  // namespace ciorch::net
