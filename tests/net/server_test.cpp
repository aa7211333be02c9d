#include <thread>

#include "peers.hpp"
#include "support/property.hpp"

using namespace ciorch;
using namespace ciorch::test;

namespace {

std::string answer_to(const LocalServer& local, std::string_view request) {
    const auto peer = RawPeer::connect(local.port);
    peer.send(request);
    return peer.read_all();
}

}  // namespace

TEST_CASE("a handler sees the request decoded") {
    net::Request seen;
    const LocalServer local([&](const net::Request& request) {
        seen = request;
        return net::Response{.status = 204};
    });
    CHECK(answer_to(local, "DELETE /a%2Fb+c?x=1+2%2B&flag&e=a=b HTTP/1.0\r\nx-one: 1\r\nX-One: 2\r\n\r\n") ==
          "HTTP/1.1 204 No Content\r\nConnection: close\r\n\r\n");
    CHECK(seen.method == "DELETE");
    CHECK(seen.path == "/a/b+c");
    CHECK(seen.raw_path == "/a%2Fb+c");
    CHECK(seen.query == StringMap{{"x", "1 2+"}, {"flag", ""}, {"e", "a=b"}});
    CHECK(seen.headers == StringMap{{"X-ONE", "1, 2"}});
}

TEST_CASE("a target may hold what browsers leave as it is, but no broken escape") {
    CHECK(net::Request::to("GET", "//a|b?q=[x]{é}").query == StringMap{{"q", "[x]{é}"}});
    CHECK(net::Request::to("GET", "//a|b").path == "//a|b");
    CHECK_THROWS_AS(net::Request::to("GET", "/%zz"), net::Refusal);
}

TEST_CASE("each step of an answer runs on the executor that the one before has chosen, and may wait only so long") {
    os::ThreadPool other(1);
    std::promise<std::thread::id> others_thread;
    other.post([&] { others_thread.set_value(std::this_thread::get_id()); });
    const std::thread::id expected = others_thread.get_future().get();
    const LocalServer local(
        [&](const net::Request& request) {
            if (request.path == "/busy") other.post([] { std::this_thread::sleep_for(Duration(1200)); });
            return net::Response{
                .then = [&] { return net::Response{std::this_thread::get_id() == expected ? 200U : 500U}; },
                .executor = &other};
        },
        {.queue_time = Duration(1000)});
    CHECK(net::Client(local.client_options).send({}).status == 200);
    CHECK(net::Client(local.client_options).send({.target = "/busy"}).status == 503);
    CHECK(net::Client(local.client_options).send({"POST", "/busy"}).status == 200);
}

TEST_CASE("requests are understood however their bytes are split") {
    const LocalServer local(echo_body);
    CHECK(rc::check([&] {
        const std::string body = "x" + *text_over("a0\r\n");
        const std::string requests = fmt::format(
            "PUT / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n{0:x}\r\n{1}\r\n1;a=b\r\n!\r\n0\r\nA: b\r\n\r\n"
            "PUT / HTTP/1.1\r\nConnection: close\r\nContent-Length: {0}\r\n\r\n{1}",
            body.size(), body);
        const auto peer = RawPeer::connect(local.port);
        for (std::size_t at = 0, size = 0; at < requests.size(); at += size) {
            size = 1 + any_below(30);
            peer.send(requests.substr(at, size));
            std::this_thread::sleep_for(std::chrono::microseconds(100));
        }
        RC_ASSERT(peer.read_all() ==
                  fmt::format("HTTP/1.1 200 OK\r\nContent-Length: {0}\r\n\r\n{2}!"
                              "HTTP/1.1 200 OK\r\nContent-Length: {1}\r\nConnection: close\r\n\r\n{2}",
                              body.size() + 1, body.size(), body));
    }));
}

TEST_CASE("a request that is not HTTP is refused, and the server goes on") {
    const LocalServer local(echo_body);
    for (const char* request : {"\x16\x03\x01 hello", "GET / HTTP/9.9\r\n\r\n", "GET / HTTP/1.1\r\nno colon\r\n\r\n",
                                "GET x HTTP/1.0\r\n\r\n", "PUT / HTTP/1.1\r\nContent-Length: -1\r\n\r\n",
                                "PUT / HTTP/1.1\r\nContent-Length: 1\r\nContent-Length: 2\r\n\r\nab",
                                "PUT / HTTP/1.1\r\nContent-Length: 5\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n",
                                "PUT / HTTP/1.1\r\nTransfer-Encoding: gzip\r\n\r\n",
                                "PUT / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\nzz\r\n"}) {
        CAPTURE(request);
        CHECK_THAT(answer_to(local, request), has("HTTP/1.1 400 ") && has(R"({"error":")"));
    }
    std::string many_headers = "GET / HTTP/1.1\r\n";
    while (many_headers.size() < 100'000) many_headers += "A: " + std::string(100, 'b') + "\r\n";
    for (const std::string& request :
         {many_headers, "GET /" + std::string(100'000, 'a'),
          "PUT / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n1;" + std::string(100'000, 'a')})
        CHECK_THAT(answer_to(local, request), has("HTTP/1.1 431 "));
    CHECK(net::Client(local.client_options).send({}).ok());
}

TEST_CASE("a client that stalls is let go") {
    const LocalServer local(echo_body, {.header_time = Duration(300), .idle_time = Duration(50)});
    CHECK(answer_to(local, "").empty());
    CHECK_THAT(answer_to(local, "GET / HTTP/1.1\r\nA"), has("HTTP/1.1 408 "));
    CHECK_THAT(answer_to(local, "PUT / HTTP/1.1\r\nContent-Length: 2\r\n\r\na"), has("HTTP/1.1 408 "));
    CHECK(answer_to(local, "GET / HTTP/1.1\r\n\r\n") == "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n");
}

TEST_CASE("what a handler throws becomes JSON, and its headers add no lines") {
    const LocalServer local([](const net::Request& request) -> net::Response {
        if (request.path == "/refuse") throw net::Refusal(409, "\"a\"\n\xff");
        if (request.path == "/fail") throw std::runtime_error("broken");
        if (request.path == "/name") return {.headers = {{"A\r\nB", "c"}}};
        return {.headers = {{"A", "b\r\nInjected: yes"}, {"content-length", "99"}}};
    });
    net::Client client(local.client_options);
    const auto refused = client.send({.target = "/refuse"});
    CHECK(refused.status == 409);
    CHECK(refused.body == "{\"error\":\"\\\"a\\\"\\n\uFFFD\"}\n");
    const auto broken = client.send({.target = "/fail"});
    CHECK(broken.status == 500);
    CHECK(trim(broken.body) == R"({"error":"broken"})");
    CHECK(client.send({.target = "/name"}).status == 500);
    CHECK(client.send({}).headers == StringMap{{"A", "b  Injected: yes"}, {"CONTENT-LENGTH", "0"}});
}

TEST_CASE("a client is told to continue only when its body is read") {
    const LocalServer local(echo_at_most(2));
    const auto head = [](int size) {
        return fmt::format("PUT / HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: {}\r\n\r\n", size);
    };
    CHECK_THAT(answer_to(local, head(3)), has("HTTP/1.1 413 ") && !has("Continue"));
    CHECK_THAT(answer_to(local, "PUT / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n3\r\nabc\r\n"),
               has("HTTP/1.1 413 "));

    const auto peer = RawPeer::connect(local.port);
    peer.send(head(2));
    CHECK(peer.read_head() == "HTTP/1.1 100 Continue\r\n\r\n");
    peer.send("ab");
    CHECK_THAT(peer.read_through("ab"), has("HTTP/1.1 200 "));
}

TEST_CASE("a body that the handler does not want is drained only so far, unless the server reads whole bodies") {
    const bool reads_whole = GENERATE(false, true);
    const LocalServer local([](const net::Request&) { return net::Response{.status = 401}; },
                            {.reads_whole_bodies = reads_whole});
    const std::string piece(std::size_t{1} << 20U, 'x');
    const auto peer = RawPeer::connect(local.port);
    peer.send(fmt::format("PUT / HTTP/1.1\r\nContent-Length: {}\r\n\r\n", piece.size() * 128));
    int sent = 0;
    while (sent < 128 && peer.send(piece)) ++sent;
    CHECK((sent == 128) == reads_whole);
    const std::string head = peer.read_head();
    CHECK_THAT(head, has("HTTP/1.1 401 "));
    CHECK(head.contains("Connection: close") != reads_whole);
}

TEST_CASE("a file is sent whole or in the range asked for") {
    const LocalServer local([](const net::Request&) { return net::Response{.file = file_holding("0123456789")}; });
    net::Client client(local.client_options);
    const auto get = [&](const char* range) {
        const auto answer = client.send({.headers = {{"Range", range}}});
        return fmt::format("{} {} {}", answer.status, value_of(answer.headers, "CONTENT-RANGE"), answer.body);
    };
    CHECK(get("bytes=2-4") == "206 bytes 2-4/10 234");
    CHECK(get("bytes=8-99") == "206 bytes 8-9/10 89");
    CHECK(get("bytes=7-") == "206 bytes 7-9/10 789");
    CHECK(get("bytes=-2") == "206 bytes 8-9/10 89");
    CHECK(get("bytes=10-") == "416 bytes */10 ");
    CHECK(get("lines=1-2") == "200  0123456789");
    CHECK(client.send({.method = "HEAD"}).headers.at("CONTENT-LENGTH") == "10");
}

TEST_CASE("a head that comes field by field has the same limit") {
    const LocalServer local(echo_body);
    const auto peer = RawPeer::connect(local.port);
    peer.send("GET / HTTP/1.1\r\nA");
    for (int field = 0; field < 40; ++field) {
        peer.send(": " + std::string(900, 'b') + "\r\nA");
        std::this_thread::sleep_for(Duration(2));
    }
    peer.send(": b\r\nConnection: close\r\n\r\n");
    CHECK_THAT(peer.read_all(), has("HTTP/1.1 431 "));
}
