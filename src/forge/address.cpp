#include <algorithm>
#include <cctype>
#include <optional>
#include <ranges>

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
    bool is_on_web = false;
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
        site.is_on_web = true;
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

Address address_of(Kind kind, std::string_view clone_url, const std::string& server_url) {
    const auto site = parse_clone_url(trim(clone_url));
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
