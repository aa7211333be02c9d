#include "ciorch/net/address.hpp"

#include "ciorch/net/http.hpp"

#include "support/property.hpp"

using namespace ciorch;

namespace {

std::string proxy_for(const std::string& url, const StringMap& variables) {
    const auto proxy = net::choose_proxy(net::parse_base_url(url).value(), variables);
    return proxy ? proxy->address.text() : "direct";
}

}  // namespace

TEST_CASE("a base URL is taken apart, or refused with the reason") {
    const auto url = net::parse_base_url("https://[::1]:8443/ci/").value();
    CHECK(url.is_secure);
    CHECK(url.address == net::Address{"::1", 8443});
    CHECK(url.authority == "[::1]:8443");
    CHECK(url.prefix == "/ci");
    CHECK(net::parse_base_url("http://a.test")->address.port == 80);
    CHECK(net::parse_base_url("https://a.test")->address.port == 443);
    CHECK(net::parse_base_url("unix:/run/a b")->socket_path == "/run/a b");

    const auto reason = [](const char* text) {
        const auto parsed = net::parse_base_url(text);
        return parsed ? "" : parsed.error();
    };
    CHECK_THAT(reason("a.test:80"), has("must start with"));
    CHECK_THAT(reason("http://"), has("needs a host"));
    CHECK_THAT(reason("http://[a]"), has("needs a host"));
    CHECK_THAT(reason("http://a.test:65536"), has("port"));
    CHECK_THAT(reason("http://a.test/?x"), has("'?'"));
    CHECK_THAT(reason("unix:"), has("path"));
    CHECK_THAT(reason("https://me:hunter2@a.test"), has("password") && !has("hunter2"));
}

TEST_CASE("an address that is accepted reads back the same") {
    CHECK(rc::check([] {
        const std::string host = *text_over("a1.:[]");
        const auto address = net::parse_address(host, *rc::gen::arbitrary<std::uint16_t>());
        if (address) RC_ASSERT(net::parse_address(address->text()).value() == *address);
    }));
}

TEST_CASE("percent encoding can be undone") {
    CHECK(
        rc::check([](const std::string& text) { RC_ASSERT(net::percent_decode(net::percent_encode(text)) == text); }));
}

TEST_CASE("the proxy is chosen by scheme, and never for this machine") {
    StringMap variables{{"HTTPS_PROXY", "http://secure.test:3128/"}, {"http_proxy", "plain.test"}};
    CHECK(proxy_for("https://a.test", variables) == "secure.test:3128");
    CHECK(proxy_for("http://a.test", variables) == "plain.test:80");
    for (const char* url : {"http://localhost:1", "https://127.1.2.3", "http://[::1]", "unix:/a"})
        CHECK(proxy_for(url, variables) == "direct");
    CHECK(proxy_for("http://127.0.0.1.test", variables) == "plain.test:80");

    variables["no_proxy"] = ".a.test, b.test:8080,192.0.2.0/25,2001:db8::1,2.200";
    for (const char* url :
         {"http://A.test", "http://x.a.test", "http://b.test:8080", "http://192.0.2.127", "http://[2001:db8:0::1]"})
        CHECK(proxy_for(url, variables) == "direct");
    for (const char* url : {"http://xa.test", "http://b.test", "http://192.0.2.200"})
        CHECK(proxy_for(url, variables) == "plain.test:80");
    variables["no_proxy"] = "*";
    CHECK(proxy_for("http://c.test", variables) == "direct");

    CHECK_THROWS_WITH(proxy_for("http://a.test", {{"http_proxy", "socks5://me:hunter2@p.test"}}),
                      has("http_proxy must") && !has("hunter2"));
}
