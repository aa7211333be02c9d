#pragma once

#include <functional>
#include <future>
#include <optional>
#include <string>
#include <string_view>

#include "ciorch/net/client.hpp"
#include "ciorch/net/server.hpp"

#include "support/catch.hpp"
#include "support/http_server.hpp"

namespace ciorch::test {

/// A new self-signed certificate and its key, as PEM files.
struct Certificate {
    explicit Certificate(const std::string& names = "IP:127.0.0.1,DNS:localhost");

    os::TemporaryFolder folder;
    Path file;
    Path key;
};

enum class Transport : std::uint8_t { tcp, tls, unix_socket };

/// The real server, on loopback or a Unix socket with a long path.
struct LocalServer {
    explicit LocalServer(net::Handler handler, net::ServerOptions options = {}, Transport transport = Transport::tcp);

    Certificate certificate;
    std::uint16_t port = 0;
    net::ClientOptions client_options;
    std::optional<test::HttpServer> server;
};

/// One end of a connection, which the test speaks for byte by byte.
struct RawPeer {
    static RawPeer connect(std::uint16_t port);

    bool send(std::string_view bytes) const;
    /// Up to and with `end`, or all there is when the connection ends before.
    std::string read_through(std::string_view end) const;
    std::string read_head() const { return read_through("\r\n\r\n"); }
    std::string read_all() const;

    os::Fd socket;
};

/// Runs `script` on a thread, with a function that waits for the next client on loopback.
struct ScriptedServer {
    using Accept = std::function<RawPeer()>;
    explicit ScriptedServer(const std::function<void(const Accept&)>& script);

    net::Listener listener = net::listen_on_loopback();
    std::string url;
    std::future<void> done;
};

/// Sets an environment variable for as long as it lives.
class Variable {
public:
    Variable(const char* name, const std::string& value);
    Variable(const Variable&) = delete;
    Variable& operator=(const Variable&) = delete;
    ~Variable();

private:
    const char* name_;
    std::optional<std::string> before_;
};

net::Response echo_body(const net::Request& request);
net::Handler echo_at_most(std::size_t limit);
net::SocketListener echo_messages(const std::shared_ptr<net::SocketSender>& socket);
/// Bytes in which a piece that is lost, doubled or moved shows.
std::string patterned(std::size_t size);
os::Fd file_holding(std::string_view bytes);
/// "Unreachable: MESSAGE", "Error: MESSAGE", or "none".
std::string failure_of(const std::function<void()>& action);

}  // namespace ciorch::test
