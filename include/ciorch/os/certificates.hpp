#pragma once

#include <array>
#include <optional>

#include "ciorch/base/text.hpp"
#include "ciorch/os/files.hpp"

namespace ciorch::os {

/// The file in which this distribution lists the certificate authorities that it trusts, private ones included.
std::optional<Path> system_certificates();

/// The variables that tell programs of further certificate authorities.
inline constexpr std::array certificate_variables{"SSL_CERT_FILE",  "CURL_CA_BUNDLE",      "REQUESTS_CA_BUNDLE",
                                                  "GIT_SSL_CAINFO", "NODE_EXTRA_CA_CERTS", "PIP_CERT"};

/// The text of the system's file, and of those that `variables` name.
std::string trusted_certificates(const StringMap& variables);

}  // namespace ciorch::os
