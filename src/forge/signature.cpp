#include <algorithm>

#include <openssl/crypto.h>
#include <openssl/evp.h>

#include "ciorch/base/encoding.hpp"
#include "ciorch/base/hash.hpp"

#include "http_message.hpp"

namespace ciorch::forge {
namespace {

const unsigned char* bytes_of(std::string_view text) {
    return reinterpret_cast<const unsigned char*>(text.data());
}

/// Compares digests, so that the time does not depend on whether the lengths agree either.
bool equals_in_constant_time(std::string_view given, std::string_view expected) {
    const std::string a = sha256_hex(given);
    const std::string b = sha256_hex(expected);
    return CRYPTO_memcmp(a.data(), b.data(), a.size()) == 0;
}

bool is_signed_by_github(const Webhook& webhook, std::string_view secret) {
    const std::string given = value_of(webhook.headers, "X-HUB-SIGNATURE-256");
    return !given.empty() && equals_in_constant_time(given, "sha256=" + to_hex(hmac_sha256(secret, webhook.body)));
}

/// Of a form, Gitea signs the JSON inside.
bool is_signed_by_gitea(const Webhook& webhook, std::string_view secret) {
    const std::string given = first_header(webhook.headers, {"X-FORGEJO-SIGNATURE", "X-GITEA-SIGNATURE"});
    const auto signs = [&](std::string_view text) {
        return equals_in_constant_time(given, to_hex(hmac_sha256(secret, text)));
    };
    return !given.empty() && (signs(webhook.body) || signs(json_text_of(webhook)));
}

/// The bytes of `whsec_BASE64`; empty for any other secret.
std::string signing_key_of(std::string_view secret) {
    constexpr std::string_view prefix = "whsec_";
    if (!secret.starts_with(prefix)) return {};
    const std::string_view encoded = secret.substr(prefix.size());
    std::string key(encoded.size(), '\0');
    const int size = EVP_DecodeBlock(reinterpret_cast<unsigned char*>(key.data()), bytes_of(encoded),
                                     static_cast<int>(encoded.size()));
    key.resize(static_cast<std::size_t>(std::max<std::ptrdiff_t>(size - std::ranges::count(encoded, '='), 0)));
    return key;
}

/// By the Standard Webhooks scheme, which sends several signatures while a key is being replaced.
bool is_signed_by_gitlab(const Webhook& webhook, std::string_view secret) {
    const std::string key = signing_key_of(secret);
    const std::string given = value_of(webhook.headers, "WEBHOOK-SIGNATURE");
    if (key.empty() || given.empty()) return false;
    const std::string message = fmt::format("{}.{}.{}", value_of(webhook.headers, "WEBHOOK-ID"),
                                            value_of(webhook.headers, "WEBHOOK-TIMESTAMP"), webhook.body);
    const std::string expected = "v1," + base64(hmac_sha256(key, message));
    return std::ranges::any_of(split(given, ' '),
                               [&](const auto& signature) { return equals_in_constant_time(signature, expected); });
}

}  // namespace

bool is_authentic(Kind kind, const Webhook& webhook, std::string_view secret) {
    if (secret.empty()) return false;
    if (kind == Kind::gitea) return is_signed_by_gitea(webhook, secret);
    if (kind != Kind::gitlab) return is_signed_by_github(webhook, secret);
    return equals_in_constant_time(value_of(webhook.headers, "X-GITLAB-TOKEN"), secret) ||
           is_signed_by_gitlab(webhook, secret);
}

}  // namespace ciorch::forge
