#pragma once

#include <memory>
#include <string>

#include <openssl/ssl.h>

#include "ciorch/net/address.hpp"
#include "ciorch/os/files.hpp"

namespace ciorch::net {

struct FreeTlsSession {
    void operator()(SSL* session) const { SSL_free(session); }
};
using TlsSession = std::unique_ptr<SSL, FreeTlsSession>;

/// What one side needs for TLS 1.2 and later. All of it throws Error.
class Tls {
public:
    static Tls for_server(const Path& certificate, const Path& key);
    /// Trusts the system's authorities, and those in `ca_file` unless that is empty.
    static Tls for_client(const Path& ca_file);

    TlsSession accept() const;
    /// Its handshake fails unless the certificate is for the host of `server`.
    TlsSession connect(const Address& server) const;

private:
    explicit Tls(const SSL_METHOD* method);
    TlsSession new_session() const;

    std::shared_ptr<SSL_CTX> context_;
};

/// Takes the cause of OpenSSL's last failure on this thread.
std::string take_tls_error();

}  // namespace ciorch::net
