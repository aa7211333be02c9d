#pragma once

#include <functional>
#include <memory>
#include <string>

#include "ciorch/base/error.hpp"
#include "ciorch/base/text.hpp"
#include "ciorch/base/units.hpp"
#include "ciorch/net/web_socket.hpp"
#include "ciorch/os/files.hpp"

namespace ciorch::net {

/// No whole answer came, and trying again may help. A certificate that is not trusted is a plain Error.
class Unreachable : public TemporaryError {
public:
    using TemporaryError::TemporaryError;
};

/// The request has gone out, so the server may have acted on it.
class Unanswered : public Unreachable {
public:
    using Unreachable::Unreachable;
};

struct ClientOptions {
    /// `http[s]://HOST[:PORT][/PREFIX]`, or `unix:PATH`.
    std::string base_url;
    /// PEM certificates to trust besides the system's.
    Path ca_file;
    /// For every request.
    StringMap headers;
    /// For connecting, and for each piece in either direction. A WebSocket's peer is pinged, and may be silent this
    /// long.
    Duration timeout = std::chrono::seconds(30);
    /// For the whole of a call; zero for none.
    Duration time_limit{};
};

struct Call {
    std::string method = "GET";
    /// Behind the base URL, encoded already, with its query.
    std::string target;
    StringMap headers;
    std::string body;
    /// The whole of this file is sent in place of `body`.
    int file = -1;
    /// Gets the body of a 2xx answer piece by piece, in place of Answer::body. An exception from it ends the call.
    std::function<void(std::string_view)> consume;
    /// For Client::request(): called with the call before each repeat.
    std::function<void(Call&)> prepare_repeat;
    /// For the same: whether a 303 returns too.
    bool takes_redirect = false;
};

struct Answer {
    unsigned status = 0;
    /// By their names in upper case.
    StringMap headers;
    /// Of at most 256 MiB.
    std::string body;

    bool ok() const { return status >= 200 && status < 300; }
    /// As from a proxy whose server is away, or from a server that is too busy.
    bool is_outage() const { return status == 408 || status == 429 || (status >= 502 && status <= 504); }
    /// The `error` of a JSON body, or else the status and the start of the body.
    std::string error_message() const;
};

/// Loads libcurl, which a client would else do when it is made. Throws Error.
void load_libcurl();

/// Calls to one server, from one thread at a time, on a connection that is kept. It verifies TLS, heeds https_proxy,
/// http_proxy and no_proxy, and follows no redirect. When a kept connection closes before any answer, it sends the call
/// again, but a POST or PATCH only if that has an `Idempotency-Key`. All of it throws Unreachable or Error.
class Client {
public:
    /// Checks the URL and `ca_file`, and does not connect.
    explicit Client(ClientOptions options);
    ~Client();

    Answer send(const Call& call);
    /// A call of ciorch's own API, of which only a 2xx returns. It waits up to `outage_time` for a server that is away.
    /// A change whose answer was lost is repeated under a key by which the server knows it again.
    Answer request(Call call, Duration outage_time = {});
    /// On a connection of its own, which may outlive the client. Fails with the answer that refuses the upgrade.
    std::expected<std::shared_ptr<WebSocket>, Answer> open_socket(const std::string& target);

private:
    std::unique_ptr<class CurlHandle> handle_;
};

}  // namespace ciorch::net
