#include "../library.hpp"

#define JWT_DISABLE_PICOJSON
#include <jwt-cpp/traits/nlohmann-json/traits.h>

namespace ciorch::jwt {
namespace {

using Alphabet = ::jwt::alphabet::base64url;
using Traits = ::jwt::traits::nlohmann_json;

template <class Algorithm>
bool verifies(const std::string& public_key, const std::string& content, const std::string& signature) {
    std::error_code problem;
    Algorithm(public_key).verify(content, decode_base64url(signature), problem);
    return !problem;
}

}  // namespace

std::string base64url(std::string_view bytes) {
    return ::jwt::base::trim<Alphabet>(::jwt::base::encode<Alphabet>(std::string(bytes)));
}

std::string decode_base64url(const std::string& text) {
    try {
        return ::jwt::base::decode<Alphabet>(::jwt::base::pad<Alphabet>(text.substr(0, text.find('='))));
    } catch (const std::runtime_error&) {
        return {};
    }
}

std::string sign(const Json& claims, const std::string& private_key, const std::string& key_id) {
    try {
        auto token = ::jwt::create<Traits>().set_type("JWT");
        if (!key_id.empty()) token.set_key_id(key_id);
        const nlohmann::json plain = nlohmann::json::parse(json::dump(claims));
        for (const auto& [name, value] : plain.items()) token.set_payload_claim(name, value);
        return token.sign(::jwt::algorithm::rs256("", private_key));
    } catch (const std::system_error& error) {
        throw Error("cannot sign a token: {}", error.what());
    }
}

bool has_signed(const std::string& public_key, const std::string& algorithm, const std::string& content,
                const std::string& signature) {
    namespace kinds = ::jwt::algorithm;
    const std::map<std::string, decltype(&verifies<kinds::rs256>)> checks{
        {"RS256", verifies<kinds::rs256>}, {"RS384", verifies<kinds::rs384>}, {"RS512", verifies<kinds::rs512>},
        {"ES256", verifies<kinds::es256>}, {"ES384", verifies<kinds::es384>}, {"ES512", verifies<kinds::es512>}};
    try {
        return checks.at(algorithm)(public_key, content, signature);
    } catch (const std::system_error&) {
        return false;  // the key does not suit the algorithm
    }
}

}  // namespace ciorch::jwt
