#include "ciorch/net/address.hpp"

#include "ciorch/net/http.hpp"

#include "support/property.hpp"

using namespace ciorch;

TEST_CASE("a base URL is taken apart, or refused with the reason") {
    const auto url = net::parse_base_url("https://[::1]:8443/ci/").value();
    CHECK(url.is_secure);
    CHECK(url.address == net::Address{"::1", 8443});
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
