#include "conda_credentials.hpp"

#include <algorithm>

#include "ciorch/base/hash.hpp"
#include "ciorch/protocol/conda_spec.hpp"

namespace ciorch::environment {
namespace {

bool is_at_or_below(std::string_view url, std::string_view base) {
    return url.starts_with(base) && (url.size() == base.size() || url[base.size()] == '/' || url[base.size()] == '#');
}

/// Changes only what lies between a `start` and the end of its word, since a short secret occurs in much else.
std::string conceal_words_from(std::string_view start, std::string_view text, const Strings& secrets) {
    std::string result;
    for (auto at = text.find(start); at != std::string_view::npos; at = text.find(start)) {
        const std::size_t end = std::min(text.find_first_of(" \"\n", at), text.size());
        std::string word = without_credentials(std::string(text.substr(at, end - at)));
        for (const auto& secret : secrets) {
            if (!secret.empty()) word = replace_all(word, secret, "***");
        }
        result.append(text.substr(0, at)).append(word);
        text.remove_prefix(end);
    }
    return result.append(text);
}

/// The `USER:PASSWORD@` and `/t/TOKEN` of a URL.
Strings credentials_in(std::string_view url) {
    if (!url.contains("://") || protocol::local_path_of(url)) return {};
    url.remove_prefix(url.find("://") + 3);
    Strings found;
    const std::size_t path = std::min(url.find('/'), url.size());
    if (const auto at = url.rfind('@', path); at != std::string_view::npos) found.emplace_back(url.substr(0, at + 1));
    url.remove_prefix(path);
    if (url.starts_with("/t/")) found.emplace_back(url.substr(0, url.find('/', 3)));
    return found;
}

}  // namespace

std::string without_credentials(std::string url) {
    for (const auto& piece : credentials_in(url)) url.erase(url.find(piece, url.find("://") + 3), piece.size());
    return url;
}

std::string without_secrets_in_urls(std::string_view text, const Strings& secrets) {
    return conceal_words_from("://", text, secrets);
}

std::string without_secrets_in_record(std::string_view text, const Strings& secrets) {
    // Micromamba names the folders of its package cache after the URLs.
    return conceal_words_from("/packages/", without_secrets_in_urls(text, secrets), secrets);
}

SpecCredentials::SpecCredentials(const protocol::CondaSpec& spec, const Strings& secrets) {
    for (const auto& url : protocol::locations_in(spec)) {
        if (!url.contains("://") || protocol::local_path_of(url)) continue;
        Location location{std::string(without_trailing_slashes(url))};
        location.concealed = location.bare = without_credentials(location.whole);
        append(secrets_, credentials_in(url));
        for (const auto& secret : secrets) {
            if (secret.empty() || !location.concealed.contains(secret)) continue;
            location.concealed = replace_all(location.concealed, secret, "***");
            secrets_.push_back(secret);
        }
        if (location.concealed != location.whole) locations_.push_back(std::move(location));
    }
    std::ranges::sort(secrets_);
    secrets_.erase(std::ranges::unique(secrets_).begin(), secrets_.end());
}

std::string SpecCredentials::digest() const {
    return secrets_.empty() ? "" : sha256_hex(join(secrets_, "\n")).substr(0, 32);
}

std::string SpecCredentials::conceal(const std::string& url) const {
    const std::string bare = without_credentials(url);
    for (const Location& location : locations_) {
        if (is_at_or_below(bare, location.bare)) return location.concealed + bare.substr(location.bare.size());
    }
    return without_credentials(url);
}

std::string SpecCredentials::restore(const std::string& concealed) const {
    for (const Location& location : locations_) {
        if (is_at_or_below(concealed, location.concealed))
            return location.whole + concealed.substr(location.concealed.size());
    }
    return concealed;
}

}  // namespace ciorch::environment
