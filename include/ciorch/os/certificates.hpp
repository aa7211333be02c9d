#pragma once

#include <optional>

#include "ciorch/base/text.hpp"
#include "ciorch/os/files.hpp"

namespace ciorch::os {

/// The file in which this distribution lists the certificate authorities that it trusts, private ones included.
std::optional<Path> system_certificates();

/// The text of that file, and of those that SSL_CERT_FILE, REQUESTS_CA_BUNDLE and CURL_CA_BUNDLE name in `variables`.
std::string trusted_certificates(const StringMap& variables);

}  // namespace ciorch::os
