#include <unistd.h>

#include "ciorch/os/local_socket.hpp"

#include "peers.hpp"

using namespace ciorch;
using namespace ciorch::test;

namespace {

constexpr std::string_view empty_answer = "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n";

/// The body, or the failure, when a server says `answer` and closes.
std::string outcome_of(const std::string& answer) {
    const ScriptedServer server([&](const auto& accept) {
        const RawPeer peer = accept();
        peer.read_head();
        peer.send(answer);
    });
    std::string body;
    const std::string failure = failure_of([&] { body = net::Client({server.url}).send({}).body; });
    return failure == "none" ? body : failure;
}

/// Until either side closes.
void relay(const RawPeer& one, const RawPeer& other) {
    std::array<char, 4096> piece{};
    while (true) {
        const bool is_from_one = os::wait_readable(std::array{one.socket.get(), other.socket.get()}, std::nullopt)[0];
        const std::size_t count = os::read_some((is_from_one ? one : other).socket.get(), piece).value_or(0);
        if (count == 0 || !(is_from_one ? other : one).send({piece.data(), count})) return;
    }
}

}  // namespace

TEST_CASE("bodies and files go both ways on one connection") {
    const LocalServer local(echo_body, {.most_connections = 1},
                            GENERATE(Transport::tcp, Transport::tls, Transport::unix_socket));
    net::Client client(local.client_options);
    for (const std::size_t size : {0, 1, 65536, 65537, 9'000'000}) {
        const std::string body = patterned(size);
        CHECK((client.send({.method = "POST", .body = body}).body == body));
        const os::Fd file = file_holding(body);
        std::string consumed;
        CHECK(client.send({.method = "PUT", .file = file.get(), .consume = [&](auto piece) { consumed += piece; }})
                  .body.empty());
        CHECK((consumed == body));
    }
}

TEST_CASE("a request has the prefix, the host and the headers") {
    std::string head;
    ScriptedServer server([&](const auto& accept) {
        const RawPeer peer = accept();
        head = peer.read_head();
        peer.send(empty_answer);
    });
    net::Client client({.base_url = server.url + "/ci/", .headers = {{"A", "1"}, {"B", "2"}}});
    CHECK_THAT(failure_of([&] { client.send({.headers = {{"Token", "hunter2\n"}}}); }),
               has("Error: the header 'Token'") && !has("hunter2"));
    CHECK_THAT(failure_of([&] { client.send({.target = "/a b"}); }), has("not encoded"));
    client.send({.method = "POST", .target = "/x?y=1", .headers = {{"b", "3"}}});
    server.done.get();
    CHECK(head.starts_with("POST /ci/x?y=1 HTTP/1.1\r\n"));
    for (const std::string& line : Strings{"A: 1", "b: 3", "User-Agent: ciorch", "Content-Length: 0",
                                           fmt::format("Host: 127.0.0.1:{}", server.listener.port)})
        CHECK_THAT(head, has("\r\n" + line + "\r\n"));
    CHECK_THAT(head, !has("B: 2"));
}

TEST_CASE("an answer counts only when it is whole") {
    const std::string chunked = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nab\r\n1\r\nc\r\n0\r\n\r\n";
    const std::string counted = "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200 OK\r\nContent-Length: 3\r\n\r\nabc";
    for (const std::string& answer : {chunked, counted}) {
        CHECK(outcome_of(answer) == "abc");
        // The very last line end of the chunks adds nothing.
        for (std::size_t size = 0; size < answer.size() - (answer == chunked ? 2 : 0); ++size)
            CHECK_THAT(outcome_of(answer.substr(0, size)), has("Unreachable: "));
    }
    CHECK(outcome_of("HTTP/1.0 200 OK\r\n\r\nabc") == "abc");
    CHECK_THAT(outcome_of("SSH-2.0-OpenSSH\r\n"), has("Unreachable: "));
}

TEST_CASE("a stream that is broken off is not taken for whole, and a consumer can end a call") {
    const LocalServer local(
        [](const net::Request& request) {
            if (request.path == "/missing") throw net::Refusal(404, "gone");
            if (request.path == "/fail") return broken_stream("a");
            return net::Response{.stream = [calls = 0](const net::Wake&) mutable {
                return calls++ == 0 ? net::Piece{"a"} : net::Piece{"b", true};
            }};
        },
        {}, GENERATE(Transport::tcp, Transport::tls));
    net::Client client(local.client_options);
    const auto refuse = [](std::string_view) { throw Error("enough"); };
    CHECK_THAT(failure_of([&] { client.send({.target = "/fail"}); }), has("Unreachable: "));
    CHECK(failure_of([&] { client.send({.consume = refuse}); }) == "Error: enough");
    CHECK_THAT(client.send({.target = "/missing", .consume = refuse}).body, has("gone"));
    CHECK(client.send({}).body == "ab");
}

TEST_CASE("a call is made again only when a kept connection closes before any answer") {
    const ScriptedServer server([](const auto& accept) {
        for (const char* last_words : {"", "HTTP/1.1 200 OK\r\n"}) {
            const RawPeer peer = accept();
            peer.read_head();
            peer.send(empty_answer);
            peer.read_head();
            peer.send(last_words);
        }
    });
    net::Client client({server.url});
    CHECK(client.send({}).ok());
    CHECK(client.send({.method = "POST", .headers = {{"Idempotency-Key", "0123456789abcdef"}}}).ok());
    CHECK_THAT(failure_of([&] { client.send({}); }), has("Unreachable: ") && has("halfway"));
}

TEST_CASE("a POST with no idempotency key is never sent again") {
    const ScriptedServer server([](const auto& accept) {
        const RawPeer peer = accept();
        peer.read_head();
        peer.send(empty_answer);
        peer.read_head();
    });
    net::Client client({server.url});
    CHECK(client.send({}).ok());
    CHECK_THROWS_AS(client.send({.method = "POST"}), net::Unanswered);
    // libcurl has connected again by then.
    CHECK(RawPeer{os::accept_from(server.listener.socket.get())}.read_all().empty());
}

TEST_CASE("an early answer is seen while a large file is being sent") {
    const LocalServer local(echo_at_most(10), {}, GENERATE(Transport::tcp, Transport::tls, Transport::unix_socket));
    const os::Fd file = file_holding("");
    REQUIRE(ftruncate(file.get(), off_t{8} << 30U) == 0);
    net::Client client(local.client_options);
    CHECK(client.send({.method = "PUT", .file = file.get()}).status == 413);
    CHECK(client.send({.method = "PUT", .body = "small"}).body == "small");
}

TEST_CASE("a server that is silent or gone is unreachable") {
    auto listener = net::listen_on_loopback();
    const std::string url = fmt::format("http://127.0.0.1:{}", listener.port);
    net::Client client({.base_url = url, .headers = {{"Token", "hunter2"}}, .timeout = Duration(100)});
    const auto call = [&] { client.send({.target = "/a?key=hunter2"}); };
    CHECK(failure_of(call) == fmt::format("Unreachable: no answer from {}/a: timed out after 0.1s", url));
    listener.socket.close();
    CHECK(failure_of(call) == fmt::format("Unreachable: no answer from {}/a: Connection refused", url));

    const Certificate place;
    CHECK_THAT(failure_of([&] { net::Client({"unix:" + (place.folder.path() / "gone").string()}).send({}); }),
               has("Unreachable: ") && has("No such file"));
}

TEST_CASE("a certificate must be trusted, and be for the host") {
    const Certificate certificate(GENERATE("IP:127.0.0.1", "DNS:localhost"));
    const LocalServer local(echo_body, {certificate.file, certificate.key});
    const auto outcome = [&](const char* host, const Path& ca_file) {
        return failure_of([&] { net::Client({fmt::format("https://{}:{}", host, local.port), ca_file}).send({}); });
    };
    CHECK_THAT(outcome("127.0.0.1", ""), has("Error: cannot connect to https://127.0.0.1:") && has("not trusted"));
    CHECK_THAT(outcome("127.0.0.1", certificate.key), has("Error: cannot use the certificates in"));
    const Strings outcomes{outcome("127.0.0.1", certificate.file), outcome("localhost", certificate.file)};
    CHECK_THAT(join(outcomes, " "), has("none") && has("not trusted") && !has("Unreachable"));

    const Variable system_file("SSL_CERT_FILE", certificate.file);
    CHECK(Strings{outcome("127.0.0.1", ""), outcome("localhost", local.certificate.file)} == outcomes);
}

TEST_CASE("a proxy tunnels TLS to the server") {
    const Certificate certificate("DNS:ciorch.test");
    const LocalServer local(echo_body, {certificate.file, certificate.key});
    std::string head;
    ScriptedServer proxy([&](const auto& accept) {
        for (const int status : {407, 502, 200}) {
            const RawPeer peer = accept();
            head = peer.read_head();
            peer.send(fmt::format("HTTP/1.1 {} Said\r\n\r\n", status));
            if (status == 200) relay(peer, RawPeer::connect(local.port));
        }
    });
    const Variable setting("https_proxy", replace_all(proxy.url, "//", "//me:a%40b@"));
    const Variable exempt("no_proxy", "other.test");
    const auto refused = [&] { return failure_of([&] { net::Client({"https://ciorch.test"}).send({}); }); };
    CHECK_THAT(refused(), has("Error: ") && has("answered 407"));
    CHECK_THAT(refused(), has("Unreachable: ") && has("answered 502"));
    CHECK(net::Client({"https://ciorch.test", certificate.file}).send({.method = "PUT", .body = "a"}).body == "a");
    proxy.done.get();
    CHECK_THAT(head, has("CONNECT ciorch.test:443 HTTP/1.1\r\n") && has("Proxy-Authorization: Basic bWU6YUBi\r\n"));
    // It is gone by now, and this machine is reached without it.
    const Variable plain("http_proxy", proxy.url);
    const LocalServer near(echo_body);
    CHECK(net::Client(near.client_options).send({}).ok());
}

TEST_CASE("a call of the API waits out an outage, and repeats a change under one key") {
    Strings keys;
    const LocalServer local([&](const net::Request& request) {
        keys.push_back(value_of(request.headers, "IDEMPOTENCY-KEY") + value_of(request.query, "again"));
        if (request.path == "/refused") throw net::Refusal(409, "no");
        if (keys.size() < 3) throw TemporaryError("later");
        return net::Response{.body = "done"};
    });
    net::Client client(local.client_options);
    CHECK(failure_of([&] { client.request({}); }) == "Unreachable: later");
    const net::Call change{.method = "POST", .prepare_repeat = [](net::Call& call) { call.target = "/?again=!"; }};
    CHECK(client.request(change, std::chrono::minutes(1)).body == "done");
    CHECK(keys.at(1).size() == 32);
    CHECK(keys.at(2) == keys.at(1) + "!");
    CHECK(failure_of([&] { client.request({.target = "/refused"}, std::chrono::minutes(1)); }) == "Error: no");
}

TEST_CASE("a call that goes on for too long is given up, however steadily its answer comes") {
    const LocalServer local([](const net::Request&) {
        return net::Response{.stream = [](const net::Wake&) { return net::Piece{"x", false, Duration(5)}; }};
    });
    net::ClientOptions options = local.client_options;
    options.time_limit = Duration(200);
    CHECK_THROWS_AS(net::Client(options).send({}), TemporaryError);
}
