#include "ciorch/net/client.hpp"

#include <thread>

#include "ciorch/base/json.hpp"
#include "ciorch/os/event_loop.hpp"
#include "ciorch/os/file_parts.hpp"
#include "ciorch/os/platform.hpp"

#include "curl_handle.hpp"
#include "headers.hpp"

namespace ciorch::net {
namespace {

constexpr std::size_t largest_answer = std::size_t{256} << 20U;
constexpr long transfer_buffer = 256L << 10U;

/// One call, as libcurl's callbacks see it.
class Transfer {
public:
    Transfer(CurlHandle& handle, const Call& call) : handle_(handle), call_(call) {
        if (!is_token(call.method)) throw Error("'{}' is not a method of HTTP", printable(call.method));
        for (const auto& [name, value] : handle.headers_with(call.headers))
            header_lines_.push_back(value.empty() ? name + ";" : fmt::format("{}: {}", name, value));
        headers_.resize(header_lines_.size());
        for (std::size_t i = 0; i < headers_.size(); ++i)
            headers_[i] = {header_lines_[i].data(), i + 1 < headers_.size() ? &headers_[i + 1] : nullptr};
    }

    Answer run() {
        handle_.prepare(call_.target);
        describe_request();
        on<&Transfer::take_header>(CURLOPT_HEADERFUNCTION, CURLOPT_HEADERDATA);
        on<&Transfer::take_body>(CURLOPT_WRITEFUNCTION, CURLOPT_WRITEDATA);
        watch_progress();
        const CURLcode code = handle_.perform();
        if (failure_) std::rethrow_exception(failure_);
        if (!cause_.empty()) handle_.fail(call_.target, cause_, sends_ > 0);
        if (code != CURLE_OK) handle_.fail(call_.target, code, sends_ > 0);
        if (!has_whole_head_) handle_.fail(call_.target, "the connection was closed halfway", true);
        return std::move(answer_);
    }

private:
    /// An exception from `Method` ends the call.
    template <auto Method>
    void on(CURLoption function, CURLoption data) {
        handle_.set(data, this);
        handle_.set(
            function, +[](char* bytes, std::size_t /*one*/, std::size_t size, void* self) -> std::size_t {
                Transfer& transfer = *static_cast<Transfer*>(self);
                try {
                    const std::size_t count = (transfer.*Method)(bytes, size);
                    transfer.active_at_ = os::monotonic_now();
                    return count;
                } catch (...) {
                    transfer.failure_ = std::current_exception();
                    return CURL_READFUNC_ABORT;
                }
            });
    }

    void describe_request() {
        handle_.set(CURLOPT_HTTPHEADER, headers_.data());
        handle_.set(CURLOPT_CUSTOMREQUEST, call_.method.c_str());
        handle_.set(CURLOPT_BUFFERSIZE, transfer_buffer);
        if (call_.method == "HEAD") handle_.set(CURLOPT_NOBODY, 1L);
        const std::uint64_t size = call_.file < 0 ? call_.body.size() : os::size_of(call_.file);
        if (size == 0 && !contains({"POST", "PUT", "PATCH"}, call_.method)) return;
        handle_.set(CURLOPT_UPLOAD, 1L);
        handle_.set(CURLOPT_INFILESIZE_LARGE, static_cast<curl_off_t>(size));
        handle_.set(CURLOPT_UPLOAD_BUFFERSIZE, transfer_buffer);
        on<&Transfer::give_body>(CURLOPT_READFUNCTION, CURLOPT_READDATA);
        handle_.set(CURLOPT_SEEKDATA, this);
        handle_.set(
            CURLOPT_SEEKFUNCTION, +[](void* self, curl_off_t offset, int /*origin*/) {
                static_cast<Transfer*>(self)->sent_ = offset;
                return CURL_SEEKFUNC_OK;
            });
    }

    void watch_progress() {
        handle_.set(CURLOPT_PREREQDATA, this);
        handle_.set(
            CURLOPT_PREREQFUNCTION, +[](void* self, char*, char*, int, int) {
                return static_cast<Transfer*>(self)->may_send() ? CURL_PREREQFUNC_OK : CURL_PREREQFUNC_ABORT;
            });
        handle_.set(CURLOPT_NOPROGRESS, 0L);
        handle_.set(CURLOPT_XFERINFODATA, this);
        handle_.set(
            CURLOPT_XFERINFOFUNCTION, +[](void* self, curl_off_t, curl_off_t, curl_off_t, curl_off_t) {
                return static_cast<Transfer*>(self)->has_timed_out() ? 1 : 0;
            });
    }

    /// libcurl sends any call again when a kept connection closes before the answer.
    bool may_send() {
        active_at_ = os::monotonic_now();
        const bool is_repeatable =
            (call_.method != "POST" && call_.method != "PATCH") || call_.headers.contains("Idempotency-Key");
        if (++sends_ > 1 && !is_repeatable) cause_ = "the connection was closed";
        return cause_.empty();
    }

    bool has_timed_out() {
        const Duration limit = handle_.options().timeout;
        if (sends_ > 0 && os::monotonic_now() - active_at_ > limit)
            cause_ = "timed out after " + format_duration(limit);
        return !cause_.empty();
    }

    std::size_t give_body(char* buffer, std::size_t size) {
        const std::size_t count = call_.file < 0 ? call_.body.copy(buffer, size, sent_)
                                                 : os::read_at(call_.file, sent_, size).copy(buffer, size);
        sent_ += count;
        return count;
    }

    std::size_t take_header(const char* bytes, std::size_t size) {
        const std::string_view line = trim({bytes, size});
        const std::size_t colon = line.find(':');
        if (line.empty()) {
            answer_.status = handle_.info<long>(CURLINFO_RESPONSE_CODE);
            has_whole_head_ = answer_.status >= 200;
            if (!has_whole_head_) answer_.headers.clear();
        } else if (!has_whole_head_ && colon != std::string_view::npos && !line.starts_with("HTTP/")) {
            add_header(answer_.headers, line.substr(0, colon), trim(line.substr(colon + 1)));
        }
        return size;
    }

    std::size_t take_body(const char* bytes, std::size_t size) {
        if (call_.consume && answer_.ok()) {
            call_.consume({bytes, size});
        } else if (answer_.body.append(bytes, size).size() > largest_answer) {
            throw Error("the answer from {} is larger than {}", handle_.options().base_url,
                        format_size(largest_answer));
        }
        return size;
    }

    CurlHandle& handle_;
    const Call& call_;
    Strings header_lines_;
    std::vector<curl_slist> headers_;
    Answer answer_;
    std::uint64_t sent_ = 0;
    int sends_ = 0;
    bool has_whole_head_ = false;
    Duration active_at_{};
    /// Why a callback has ended the call.
    std::string cause_;
    std::exception_ptr failure_;
};

}  // namespace

std::string Answer::error_message() const {
    const Json parsed = json::parse(body).value_or(nullptr);
    if (const Json& error = json::member(parsed, "error"); error.is_string()) return json::text(error);
    const std::string location = value_of(headers, "LOCATION");
    return fmt::format("the server answers with status {}: {}", status,
                       abbreviate(printable(location.empty() ? trim(body) : "it has moved to " + location), 200));
}

Client::Client(ClientOptions options) : handle_(std::make_unique<CurlHandle>(std::move(options))) {}

Client::~Client() = default;

Answer Client::send(const Call& call) {
    return Transfer(*handle_, call).run();
}

Answer Client::request(Call call, Duration outage_time) {
    constexpr Duration time_for_repeats = std::chrono::seconds(10);
    const bool is_change = call.method != "GET";
    if (is_change) call.headers["Idempotency-Key"] = os::random_hex(16);
    Duration deadline = os::monotonic_now() + outage_time;
    bool may_have_acted = false;
    const auto note_lost_answer = [&] {
        if (is_change && !std::exchange(may_have_acted, true))
            deadline = std::max(deadline, os::monotonic_now() + time_for_repeats);
    };
    for (Duration pause(100);; pause = std::min(2 * pause, Duration(2000))) {
        std::string problem;
        try {
            Answer answer = send(call);
            if (answer.ok() || (call.takes_redirect && answer.status == 303)) return answer;
            problem = answer.error_message();
            if (!answer.is_outage()) throw Error("{}", problem);
            // With these two, a proxy says that it has lost the answer.
            if (answer.status == 502 || answer.status == 504) note_lost_answer();
        } catch (const Unanswered& error) {
            problem = error.what();
            note_lost_answer();
        } catch (const Unreachable& error) {
            problem = error.what();
        }
        if (os::monotonic_now() >= deadline) {
            if (!may_have_acted) throw Unreachable("{}", problem);
            throw Unanswered("{}; see whether the request took effect before you repeat it", problem);
        }
        if (call.prepare_repeat) call.prepare_repeat(call);
        std::this_thread::sleep_for(pause);
    }
}

}  // namespace ciorch::net
