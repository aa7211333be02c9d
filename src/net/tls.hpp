#pragma once

#include <memory>
#include <string>

#include <openssl/ssl.h>

#include "ciorch/os/files.hpp"

namespace ciorch::net {

/// What a server needs for TLS 1.2 and later. Throws Error.
std::shared_ptr<SSL_CTX> make_tls_context(const Path& certificate, const Path& key);
/// Takes the cause of OpenSSL's last failure on this thread.
std::string take_tls_error();

}  // namespace ciorch::net
