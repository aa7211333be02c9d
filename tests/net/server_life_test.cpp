#include <latch>
#include <thread>

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include "peers.hpp"

using namespace ciorch;
using namespace ciorch::test;

TEST_CASE("clients past the limit get a 503 until there is room") {
    const LocalServer local(echo_body, {.most_connections = 1},
                            GENERATE(Transport::tcp, Transport::tls, Transport::unix_socket));
    std::optional<net::Client> first(local.client_options);
    CHECK(first->send({}).ok());
    net::Client second(local.client_options);
    const auto refused = second.send({.method = "PUT", .body = patterned(1'000'000)});
    CHECK(refused.status == 503);
    CHECK_THAT(refused.body, has("too many connections"));
    first.reset();
    for (int tries = 0; tries < 1000 && !second.send({}).ok(); ++tries) std::this_thread::sleep_for(Duration(10));
    CHECK(second.send({}).ok());
}

TEST_CASE("WebSockets leave room for other clients, and no connection takes a thread") {
    const LocalServer local(
        [](const net::Request& request) {
            if (request.path != "/socket") return net::Response();
            return net::Response{.upgrade = echo_messages};
        },
        {.most_connections = 4});
    const std::size_t threads = os::list_names("/proc/self/task").size();
    std::vector<std::shared_ptr<net::WebSocket>> sockets(12);
    for (auto& socket : sockets) {
        socket = net::Client(local.client_options).open_socket("/socket").value();
        socket->send("ping");
        CHECK(socket->receive() == "ping");
    }
    const std::array stalled{RawPeer::connect(local.port), RawPeer::connect(local.port)};
    for (const RawPeer& each : stalled) each.send("GET / HTTP/1.1\r\n");
    CHECK(os::list_names("/proc/self/task").size() == threads);
    CHECK(net::Client(local.client_options).send({}).ok());
}

TEST_CASE("a server outlasts having no descriptors left") {
    const LocalServer local(echo_body);
    rlimit limit{};
    getrlimit(RLIMIT_NOFILE, &limit);
    // The client takes the one that is left.
    const rlimit one_more{static_cast<rlim_t>(os::duplicate(0).get()) + 1, limit.rlim_max};
    setrlimit(RLIMIT_NOFILE, &one_more);
    const auto peer = RawPeer::connect(local.port);
    peer.send("GET / HTTP/1.0\r\n\r\n");
    const bool was_answered = os::wait_readable(std::array{peer.socket.get()}, Duration(100))[0];
    setrlimit(RLIMIT_NOFILE, &limit);
    CHECK_FALSE(was_answered);
    CHECK_THAT(peer.read_all(), has("HTTP/1.1 200 "));
}

TEST_CASE("no connection's descriptor reaches a program that is started") {
    const auto inherited = [] {
        return std::ranges::count_if(os::list_names("/proc/self/fd"), [](const auto& name) {
            // The pair with which libcurl wakes itself has no names.
            const auto has_name = [fd = std::stoi(name)](const auto& get) {
                sockaddr_storage address{};
                socklen_t size = sizeof address;
                return get(fd, reinterpret_cast<sockaddr*>(&address), &size) == 0 && size > sizeof(sa_family_t);
            };
            return fcntl(std::stoi(name), F_GETFD) == 0 && (has_name(getsockname) || has_name(getpeername));
        });
    };
    const auto before = inherited();
    const LocalServer local([](const net::Request&) { return net::Response{.upgrade = echo_messages}; }, {},
                            GENERATE(Transport::tls, Transport::unix_socket));
    const auto socket = net::Client(local.client_options).open_socket("/").value();
    CHECK(inherited() == before);
}

TEST_CASE("a stream is sent piece by piece, goes on when it is woken, and ends when its client has left") {
    std::promise<net::Wake> waker;
    std::latch has_ended(1);
    const LocalServer local([&](const net::Request&) {
        const std::shared_ptr<void> alive(nullptr, [&](void*) { has_ended.count_down(); });
        return net::Response{.stream = [&, alive, calls = 0](const net::Wake& wake) mutable {
            if (calls == 0) waker.set_value(wake);
            return net::Piece{fmt::format("piece {}", ++calls), false, std::chrono::hours(1)};
        }};
    });
    auto peer = RawPeer::connect(local.port);
    peer.send("GET / HTTP/1.1\r\n\r\n");
    CHECK(peer.read_through("piece 1\r\n") == "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n7\r\npiece 1\r\n");
    waker.get_future().get()();
    CHECK(peer.read_through("piece 2\r\n") == "7\r\npiece 2\r\n");
    peer.socket.close();
    has_ended.wait();
}

TEST_CASE("a server that ends finishes its answers, breaks off streams and uploads, and frees its port") {
    std::latch have_begun(3);
    std::latch has_stream_ended(1);
    LocalServer local([&](const net::Request& request) -> net::Response {
        if (request.path != "/stream") have_begun.count_down();
        if (request.path == "/upload") return echo_body(request);
        if (request.path == "/slow") {
            has_stream_ended.wait();
            std::this_thread::sleep_for(Duration(200));  // until each of the server's threads has heard of the end
            return {.body = "late"};
        }
        const std::shared_ptr<void> alive(nullptr, [&](void*) { has_stream_ended.count_down(); });
        return {.stream = [&, alive](const net::Wake&) {
            have_begun.count_down();
            return net::Piece{.pause = std::chrono::hours(1)};
        }};
    });
    const std::array peers{RawPeer::connect(local.port), RawPeer::connect(local.port), RawPeer::connect(local.port),
                           RawPeer::connect(local.port)};
    peers[1].send("GET /slow HTTP/1.1\r\n\r\n");
    peers[2].send("GET /stream HTTP/1.1\r\n\r\n");
    peers[3].send("PUT /upload HTTP/1.1\r\nContent-Length: 9\r\n\r\n");
    have_begun.wait();
    local.server.reset();
    CHECK(peers[0].read_all().empty());
    CHECK_THAT(peers[1].read_all(), has("Connection: close\r\n\r\nlate"));
    CHECK(peers[2].read_all().ends_with("chunked\r\n\r\n"));
    CHECK_THAT(peers[3].read_all(), !has("200 OK"));
    CHECK(net::listen_on(fmt::format("127.0.0.1:{}", local.port)).port == local.port);
}

TEST_CASE("an address or certificate that cannot be used is named") {
    const auto taken = net::listen_on_loopback();
    CHECK_THROWS_WITH(net::listen_on(fmt::format("127.0.0.1:{}", taken.port)), has("Address already in use"));
    CHECK_THROWS_WITH(net::listen_on("127.0.0.1"), has("'127.0.0.1'") && has("port"));

    const Certificate one;
    const Certificate other;
    const auto start = [](const Path& certificate, const Path& key) {
        const HttpServer server(net::listen_on_loopback().socket, {certificate, key}, echo_body);
    };
    CHECK_THROWS_WITH(start(one.file, ""), has("both"));
    CHECK_THROWS_WITH(start(one.folder.path() / "gone", one.key), has("gone: No such file"));
    CHECK_THROWS_WITH(start(one.key, one.key), has("key.pem: it is not PEM"));
    CHECK_THROWS_WITH(start(one.file, other.key), has(other.key.string()) && has("mismatch"));
}
