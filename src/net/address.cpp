#include "ciorch/net/address.hpp"

#include <algorithm>
#include <array>
#include <cctype>

#include <arpa/inet.h>

#include "ciorch/base/encoding.hpp"
#include "ciorch/base/units.hpp"
#include "ciorch/net/http.hpp"

namespace ciorch::net {
namespace {

/// The 4 or 16 bytes of an IP address; none for a name.
std::string ip_bytes(const std::string& host) {
    std::array<char, 16> bytes{};
    if (inet_pton(AF_INET, host.c_str(), bytes.data()) == 1) return {bytes.data(), 4};
    if (inet_pton(AF_INET6, host.c_str(), bytes.data()) == 1) return {bytes.data(), 16};
    return {};
}

bool is_in_block(const std::string& host, const std::string& block) {
    const Strings parts = split(block, '/');
    const std::string ours = ip_bytes(host);
    const std::string theirs = ip_bytes(parts.front());
    const auto bits = parts.size() == 1 ? ours.size() * 8 : parse_count(parts[1]).value_or(UINT64_MAX);
    if (ours.empty() || ours.size() != theirs.size() || bits > ours.size() * 8) return false;
    for (std::size_t bit = 0; bit < bits; ++bit) {
        if (((ours[bit / 8] ^ theirs[bit / 8]) & (0x80 >> (bit % 8))) != 0) return false;
    }
    return true;
}

bool is_in_domain(std::string_view host, std::string_view domain) {
    return fold_case(fmt::format(".{}", host)).ends_with(fold_case(fmt::format(".{}", domain)));
}

bool is_exempt(const Address& address, std::string_view entry) {
    if (entry == "*" || is_in_block(address.host, std::string(entry))) return true;
    entry.remove_prefix(std::min(entry.find_first_not_of("*."), entry.size()));
    const auto named = parse_address(entry, address.port);
    if (!named || named->port != address.port) return false;
    return address.is_numeric() ? is_in_block(address.host, named->host) : is_in_domain(address.host, named->host);
}

std::string in_either_case(const StringMap& variables, std::string_view name) {
    const std::string value = value_of(variables, name);
    return value.empty() ? value_of(variables, fold_case(name)) : value;
}

}  // namespace

std::string Address::text() const {
    return host.contains(':') ? fmt::format("[{}]:{}", host, port) : fmt::format("{}:{}", host, port);
}

bool Address::is_numeric() const {
    return !ip_bytes(host).empty();
}

bool Address::is_loopback() const {
    return equals_ignoring_case(host, "localhost") || is_in_block(host, "127.0.0.0/8") || is_in_block(host, "::1") ||
           is_in_block(host, "::ffff:127.0.0.0/104");
}

Result<Address> parse_address(std::string_view text, std::optional<std::uint16_t> usual_port) {
    const bool has_brackets = text.starts_with('[') && text.contains(']');
    const std::size_t end = has_brackets ? text.find(']') + 1 : std::min(text.find(':'), text.size());
    const std::string host(has_brackets ? text.substr(1, end - 2) : text.substr(0, end));
    const auto fits_name = [](unsigned char c) { return std::isalnum(c) != 0 || c == '-' || c == '.' || c == '_'; };
    if (host.empty() || (has_brackets ? ip_bytes(host).size() != 16 : !std::ranges::all_of(host, fits_name)))
        return failed("it needs a host, such as example.org, 127.0.0.1 or [::1]");
    const std::string_view rest = text.substr(end);
    if (rest.empty() && usual_port) return Address{host, *usual_port};
    const auto port = rest.starts_with(':') ? parse_count(rest.substr(1)).value_or(UINT64_MAX) : UINT64_MAX;
    if (port > UINT16_MAX) return failed("the host must be followed by ':' and a port of at most 65535");
    return Address{host, static_cast<std::uint16_t>(port)};
}

Result<BaseUrl> parse_base_url(std::string_view text) {
    if (text.starts_with("unix:")) {
        if (text == "unix:") return failed("the URL 'unix:' needs the path of a socket");
        return BaseUrl{.authority = "localhost", .socket_path = std::string(text.substr(5))};
    }
    if (text.contains('@')) return failed("a server's URL cannot hold '@', a user or a password");
    const bool is_secure = text.starts_with("https://");
    if (!is_secure && !text.starts_with("http://"))
        return failed("the URL '{}' must start with http://, https:// or unix:", printable(text));
    if (std::ranges::any_of(text, [](unsigned char c) { return c <= ' ' || c > '~' || c == '?' || c == '#'; }))
        return failed("the URL '{}' must be ASCII, with no space, '?' or '#'", printable(text));
    const std::string_view rest = text.substr(text.find("//") + 2);
    const std::string_view authority = rest.substr(0, rest.find('/'));
    const auto address = parse_address(authority, is_secure ? 443 : 80);
    if (!address) return failed("the URL '{}' is not valid: {}", text, address.error());
    return BaseUrl{is_secure, *address, std::string(authority),
                   std::string(without_trailing_slashes(rest.substr(authority.size())))};
}

std::optional<Proxy> choose_proxy(const BaseUrl& url, const StringMap& variables) {
    const char* name = url.is_secure ? "https_proxy" : "http_proxy";
    const std::string setting = in_either_case(variables, name);
    if (setting.empty() || !url.socket_path.empty() || url.address.is_loopback()) return std::nullopt;
    for (const std::string& entry : split(replace_all(in_either_case(variables, "no_proxy"), " ", ","), ',')) {
        if (is_exempt(url.address, entry)) return std::nullopt;
    }
    std::string_view rest = without_trailing_slashes(trim(setting));
    if (rest.starts_with("http://")) rest.remove_prefix(7);
    Proxy proxy;
    const bool has_other_scheme = rest.contains("://");
    if (const auto at = rest.rfind('@'); at != std::string_view::npos) {
        const std::string_view user = rest.substr(0, at);
        proxy.authorization = "Basic " + base64(percent_decode(user) + (user.contains(':') ? "" : ":"));
        rest.remove_prefix(at + 1);
    }
    const auto address = parse_address(rest, 80);
    if (has_other_scheme || !address) throw Error("{} must have the form http://[USER:PASSWORD@]HOST[:PORT]", name);
    proxy.address = *address;
    return proxy;
}

}  // namespace ciorch::net
