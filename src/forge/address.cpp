#include "ciorch/net/address.hpp"

#include <algorithm>
#include <optional>
#include <ranges>

#include <boost/url/encode.hpp>
#include <boost/url/parse.hpp>
#include <boost/url/rfc/pchars.hpp>
#include <boost/url/url.hpp>

#include "ciorch/forge/api.hpp"

namespace ciorch::forge {
namespace {

/// Where the web server of a clone URL is likely to be.
struct Site {
    std::string scheme;
    /// With its port.
    std::string host;
    Strings path;
    bool is_on_web = false;
};

/// The first colon that is not inside the brackets of an IPv6 address.
std::size_t colon_after_host(std::string_view text) {
    const std::size_t first = text.find_first_of("[:");
    return first != std::string_view::npos && text[first] == '[' ? text.find(':', text.find(']')) : first;
}

/// Empty for a path on this machine.
std::optional<Site> parse_clone_url(std::string url) {
    if (!url.contains("://")) {  // git's short form, `user@host:path`
        const std::size_t colon = colon_after_host(url);
        if (colon == std::string::npos || url.find('/') < colon) return std::nullopt;
        url = "ssh://" + url.replace(colon, 1, "/");
    }
    // git takes passwords and paths that are not escaped. An `@` in the path may end a password with a `/` in it.
    const std::size_t host = url.find("://") + 3;
    if (const std::size_t at = url.rfind('@'); at != std::string::npos) {
        if (at < host || at > url.find('/', host)) return std::nullopt;
        url.erase(host, at + 1 - host);
    }
    Strings between_escapes = split(url, '%');
    for (std::string& each : between_escapes) each = boost::urls::encode(each, boost::urls::pchars + "/?#[]");
    const std::string escaped = join(between_escapes, "%");
    const auto parsed = boost::urls::parse_uri(escaped);
    if (!parsed || parsed->scheme_id() == boost::urls::scheme::file || parsed->host().empty()) return std::nullopt;

    const bool is_http = parsed->scheme_id() == boost::urls::scheme::http;
    Site site{.scheme = is_http ? "http" : "https",
              .host = boost::urls::url(*parsed).normalize_authority().host(),
              .path = split(parsed->path(), '/'),
              .is_on_web = is_http || parsed->scheme_id() == boost::urls::scheme::https};
    std::erase(site.path, "");
    if (site.is_on_web && parsed->has_port() && parsed->port_number() != (is_http ? 80 : 443))
        site.host += fmt::format(":{}", parsed->port_number());
    if (site.host == "ssh.github.com" || site.host == "www.github.com") site.host = "github.com";
    if (site.host == "altssh.gitlab.com") site.host = "gitlab.com";
    return site;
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

Address address_of(Kind kind, std::string_view clone_url, const std::string& server_url) {
    const auto site = parse_clone_url(std::string(trim(clone_url)));
    const auto given = parse_clone_url(server_url + "/");
    Address address{.server_url = server_url};
    Strings path = site ? site->path : Strings();
    // Gitea has no subgroups, so what comes before the owner is the folder that it is served from.
    Strings folder(path.begin(), kind == Kind::gitea && path.size() > 2 ? path.end() - 2 : path.begin());
    // A URL for SSH has no such folder.
    if (given && site && site->is_on_web && path.size() > given->path.size() &&
        std::ranges::equal(given->path, path | std::views::take(given->path.size())))
        folder = std::ranges::max(folder, given->path, {}, &Strings::size);
    path.erase(path.begin(), path.begin() + std::ssize(folder));
    address.project = join(path, "/");
    if (constexpr std::string_view suffix = ".git"; address.project.ends_with(suffix))
        address.project.resize(address.project.size() - suffix.size());

    if (site && server_url.empty()) {
        address.server_url = site->scheme + "://" + site->host;
        for (const auto& name : folder) address.server_url += "/" + net::percent_encode(name);
    }
    if (const auto& web = server_url.empty() ? site : given)
        address.api_url = api_url_of(kind, web->host, address.server_url);
    return address;
}

}  // namespace ciorch::forge
