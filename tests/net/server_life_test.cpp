#include <latch>
#include <thread>

#include <fcntl.h>
#include <sys/resource.h>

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

TEST_CASE("WebSockets leave room for other clients, and take two descriptors and no thread") {
    const LocalServer local(
        [](const net::Request& request) {
            if (request.path != "/socket") return net::Response();
            return net::Response{.upgrade = echo_messages};
        },
        {.most_connections = 4});
    std::vector<std::shared_ptr<net::WebSocket>> sockets;
    const auto descriptors_with_one_more = [&] {
        sockets.push_back(net::Client(local.client_options).open_socket("/socket").value());
        sockets.back()->send("ping");
        CHECK(sockets.back()->receive() == "ping");
        return os::list_names("/proc/self/fd").size();
    };
    for (int i = 0; i < 10; ++i) descriptors_with_one_more();
    const std::size_t before = descriptors_with_one_more();
    CHECK(descriptors_with_one_more() == before + 4);
    CHECK(os::list_names("/proc/self/task").size() < sockets.size());
    CHECK(net::Client(local.client_options).send({}).ok());
}

TEST_CASE("a server outlasts having no descriptors left") {
    auto listener = net::listen_on_loopback();
    const auto peer = RawPeer::connect(listener.port);
    peer.send("GET / HTTP/1.0\r\n\r\n");
    rlimit limit{};
    getrlimit(RLIMIT_NOFILE, &limit);
    // The server takes the one that is left for itself.
    const rlimit one_more{static_cast<rlim_t>(os::duplicate(0).get()) + 1, limit.rlim_max};
    setrlimit(RLIMIT_NOFILE, &one_more);
    const net::Server server(std::move(listener.socket), {}, echo_body);
    const bool was_answered = os::wait_readable(std::array{peer.socket.get()}, Duration(100))[0];
    setrlimit(RLIMIT_NOFILE, &limit);
    CHECK_FALSE(was_answered);
    CHECK_THAT(peer.read_all(), has("HTTP/1.1 200 "));
}

TEST_CASE("no connection's descriptor reaches a program that is started") {
    const auto inherited = [] {
        return std::ranges::count_if(os::list_names("/proc/self/fd"),
                                     [](const auto& name) { return fcntl(std::stoi(name), F_GETFD) == 0; });
    };
    const auto before = inherited();
    const LocalServer local([](const net::Request&) { return net::Response{.upgrade = echo_messages}; }, {},
                            GENERATE(Transport::tls, Transport::unix_socket));
    const auto socket = net::Client(local.client_options).open_socket("/").value();
    CHECK(inherited() == before);
}

TEST_CASE("a stream is sent piece by piece, and learns that its client has left") {
    std::latch has_ended(1);
    const LocalServer local([&](const net::Request&) {
        return net::Response{.stream = [&](const auto& send) {
            send("first");
            while (send("")) std::this_thread::sleep_for(Duration(1));
            has_ended.count_down();
        }};
    });
    auto peer = RawPeer::connect(local.port);
    peer.send("GET / HTTP/1.1\r\n\r\n");
    CHECK(peer.read_through("first\r\n") == "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n5\r\nfirst\r\n");
    peer.socket.close();
    has_ended.wait();
}

TEST_CASE("a server that ends finishes its answers, breaks off streams and uploads, and frees its port") {
    std::latch have_begun(3);
    std::latch has_stream_ended(1);
    LocalServer local([&](const net::Request& request) -> net::Response {
        have_begun.count_down();
        if (request.path == "/upload") return echo_body(request);
        if (request.path == "/slow") {
            has_stream_ended.wait();
            return {.body = "late"};
        }
        return {.stream = [&](const auto& send) {
            while (send("")) std::this_thread::sleep_for(Duration(1));
            has_stream_ended.count_down();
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
    CHECK(peers[3].read_all().empty());
    CHECK(net::listen_on(fmt::format("127.0.0.1:{}", local.port)).port == local.port);
}

TEST_CASE("an address or certificate that cannot be used is named") {
    const auto taken = net::listen_on_loopback();
    CHECK_THROWS_WITH(net::listen_on(fmt::format("127.0.0.1:{}", taken.port)), has("Address already in use"));
    CHECK_THROWS_WITH(net::listen_on("127.0.0.1"), has("'127.0.0.1'") && has("port"));

    const Certificate one;
    const Certificate other;
    const auto start = [](const Path& certificate, const Path& key) {
        const net::Server server(net::listen_on_loopback().socket, {certificate, key}, echo_body);
    };
    CHECK_THROWS_WITH(start(one.file, ""), has("both"));
    CHECK_THROWS_WITH(start(one.folder.path() / "gone", one.key), has("gone: No such file"));
    CHECK_THROWS_WITH(start(one.key, one.key), has("key.pem: it is not PEM"));
    CHECK_THROWS_WITH(start(one.file, other.key), has(other.key.string()) && has("mismatch"));
}
