#pragma once

#include <memory>
#include <string>

#include <openssl/ssl.h>

#include "ciorch/os/files.hpp"

namespace ciorch::net {

struct FreeTlsSession {
    void operator()(SSL* session) const { SSL_free(session); }
};
using TlsSession = std::unique_ptr<SSL, FreeTlsSession>;

/// What a server needs for TLS 1.2 and later. All of it throws Error.
class TlsContext {
public:
    TlsContext(const Path& certificate, const Path& key);

    /// Its first read does the handshake.
    TlsSession accept(int socket) const;

private:
    std::shared_ptr<SSL_CTX> context_;
};

/// Takes the cause of OpenSSL's last failure on this thread.
std::string take_tls_error();

}  // namespace ciorch::net
