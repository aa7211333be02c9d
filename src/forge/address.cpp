#include <algorithm>
#include <cctype>
#include <optional>

#include "ciorch/forge/api.hpp"
#include "ciorch/net/http.hpp"

namespace ciorch::forge {
namespace {

/// Where the web server of a clone URL is likely to be.
struct Site {
    std::string scheme = "https";
    /// With its port.
    std::string host;
    Strings path;
};

std::string lower_case(std::string_view text) {
    std::string lower(text);
    for (char& c : lower) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
    return lower;
}

/// The first colon that is not inside the brackets of an IPv6 address.
std::size_t colon_after_host(std::string_view text) {
    const std::size_t first = text.find_first_of("[:");
    return first != std::string_view::npos && text[first] == '[' ? text.find(':', text.find(']')) : first;
}

std::optional<Site> site_of(std::string_view scheme, std::string_view authority, std::string_view path) {
    const std::string host = lower_case(authority.substr(authority.rfind('@') + 1));
    const std::size_t colon = colon_after_host(host);
    Site site{.host = host.substr(0, colon), .path = split(path, '/')};
    if (site.host.empty()) return std::nullopt;
    std::erase(site.path, "");

    if (scheme == "http" || scheme == "https") {
        site.scheme = scheme;
        if (!host.ends_with(scheme == "http" ? ":80" : ":443")) site.host = host;
    }
    if (site.host == "ssh.github.com" || site.host == "www.github.com") site.host = "github.com";
    if (site.host == "altssh.gitlab.com") site.host = "gitlab.com";
    return site;
}

/// Empty for a path on this machine.
std::optional<Site> parse_clone_url(std::string_view url) {
    if (const std::size_t end = url.find("://"); end != std::string_view::npos) {
        const std::string scheme = lower_case(url.substr(0, end));
        const std::string_view rest = url.substr(end + 3);
        const std::size_t slash = rest.find('/');
        if (scheme == "file" || slash == std::string_view::npos) return std::nullopt;
        const std::string_view path = rest.substr(slash);
        // The `@` may end a password that has a `/` in it.
        if (path.contains('@')) return std::nullopt;
        return site_of(scheme, rest.substr(0, slash), net::percent_decode(path.substr(0, path.find_first_of("?#"))));
    }
    const std::size_t colon = colon_after_host(url);
    if (colon == std::string_view::npos || url.find('/') < colon || url.substr(colon).contains('@'))
        return std::nullopt;
    return site_of("ssh", url.substr(0, colon), url.substr(colon + 1));
}

std::string api_url_of(Kind kind, const std::string& host, const std::string& server_url) {
    switch (kind) {
        case Kind::github:
            return host == "github.com" || host.ends_with(".ghe.com") ? "https://api." + host : server_url + "/api/v3";
        case Kind::gitea: return server_url + "/api/v1";
        case Kind::gitlab: return server_url + "/api/v4";
        case Kind::git: break;
    }
    return {};
}

}  // namespace

Address address_of(Kind kind, std::string_view clone_url) {
    auto site = parse_clone_url(trim(clone_url));
    if (!site) return {};
    Address address{.server_url = site->scheme + "://" + site->host};
    // Gitea has no subgroups, so what comes before the owner is the folder that it is served from.
    while (kind == Kind::gitea && site->path.size() > 2) {
        address.server_url += "/" + net::percent_encode(site->path.front());
        site->path.erase(site->path.begin());
    }
    address.api_url = api_url_of(kind, site->host, address.server_url);
    address.project = join(site->path, "/");
    if (constexpr std::string_view suffix = ".git"; address.project.ends_with(suffix)) {
        address.project.resize(address.project.size() - suffix.size());
    }
    return address;
}

}  // namespace ciorch::forge
