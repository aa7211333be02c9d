#pragma once

// Debian has only cpp-jwt, and conda-forge only jwt-cpp. The build takes the folder of one, which implements these
// functions, sign() and base64url().

#include "ciorch/base/jwt.hpp"

namespace ciorch::jwt {

/// `text` must be ASCII, since cpp-jwt would read past its table.
std::string decode_base64url(const std::string& text);
/// `algorithm` is one of RS256 to RS512 and ES256 to ES512. The signature is still encoded.
bool has_signed(const std::string& public_key, const std::string& algorithm, const std::string& content,
                const std::string& signature);

}  // namespace ciorch::jwt
