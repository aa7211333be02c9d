#include "../library.hpp"

#include <jwt/jwt.hpp>

namespace ciorch::jwt {

std::string base64url(std::string_view bytes) {
    std::string text = ::jwt::base64_encode(bytes.data(), bytes.size());
    text.resize(::jwt::base64_uri_encode(text.data(), text.size()));
    return text;
}

std::string decode_base64url(const std::string& text) {
    return ::jwt::base64_uri_decode(text.data(), text.size());
}

std::string sign(const Json& claims, const std::string& private_key, const std::string& key_id) {
    ::jwt::jwt_object token{::jwt::params::algorithm("RS256"), ::jwt::params::secret(private_key)};
    if (!key_id.empty()) token.header().add_header("kid", key_id);
    const nlohmann::json plain = nlohmann::json::parse(json::dump(claims));
    for (const auto& [name, value] : plain.items()) token.add_claim(name, value);
    std::error_code problem;
    std::string text = token.signature(problem);
    if (problem) throw Error("cannot sign a token: {}", problem.message());
    return text;
}

bool has_signed(const std::string& public_key, const std::string& algorithm, const std::string& content,
                const std::string& signature) {
    return ::jwt::jwt_signature(public_key)
        .verify(::jwt::jwt_header(::jwt::str_to_alg(algorithm)), content, signature)
        .first;
}

}  // namespace ciorch::jwt
