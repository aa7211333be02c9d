#include "tls.hpp"

#include <system_error>

#include <openssl/err.h>
#include <openssl/x509v3.h>

namespace ciorch::net {

std::string take_tls_error() {
    const auto code = ERR_get_error();
    ERR_clear_error();
    if (ERR_GET_LIB(code) == ERR_LIB_SYS) return std::generic_category().message(ERR_GET_REASON(code));
    if (ERR_GET_LIB(code) == ERR_LIB_PEM && ERR_GET_REASON(code) == PEM_R_NO_START_LINE) return "it is not PEM";
    const char* reason = ERR_reason_error_string(code);
    return reason != nullptr ? reason : "no reason was given";
}

TlsContext::TlsContext(const Path& certificate, const Path& key)
    : context_(SSL_CTX_new(TLS_server_method()), SSL_CTX_free) {
    if (certificate.empty() || key.empty()) throw Error("TLS needs both a certificate and its key");
    if (!context_) throw Error("cannot set up TLS: {}", take_tls_error());
    ERR_clear_error();
    if (SSL_CTX_get_min_proto_version(context_.get()) < TLS1_2_VERSION)
        SSL_CTX_set_min_proto_version(context_.get(), TLS1_2_VERSION);
    SSL_CTX_set_options(context_.get(), SSL_OP_NO_RENEGOTIATION);
    SSL_CTX_set_mode(context_.get(),
                     SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER | SSL_MODE_RELEASE_BUFFERS);
    SSL_CTX* context = context_.get();
    // OpenSSL would ask for a pass phrase on the terminal.
    SSL_CTX_set_default_passwd_cb(context, [](char*, int, int, void*) { return -1; });
    if (SSL_CTX_use_certificate_chain_file(context, certificate.c_str()) != 1)
        throw Error("cannot use the certificate {}: {}", certificate.string(), take_tls_error());
    if (SSL_CTX_use_PrivateKey_file(context, key.c_str(), SSL_FILETYPE_PEM) != 1 ||
        SSL_CTX_check_private_key(context) != 1) {
        throw Error("cannot use the key {}, which must be the certificate's, in PEM and with no pass phrase: {}",
                    key.string(), take_tls_error());
    }
}

TlsSession TlsContext::accept(int socket) const {
    TlsSession session(SSL_new(context_.get()));
    if (!session || SSL_set_fd(session.get(), socket) != 1) throw Error("cannot set up TLS: {}", take_tls_error());
    SSL_set_accept_state(session.get());
    return session;
}

}  // namespace ciorch::net
