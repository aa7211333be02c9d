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

std::shared_ptr<SSL_CTX> make_tls_context(const Path& certificate, const Path& key) {
    if (certificate.empty() || key.empty()) throw Error("TLS needs both a certificate and its key");
    std::shared_ptr<SSL_CTX> made(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
    SSL_CTX* context = made.get();
    if (context == nullptr) throw Error("cannot set up TLS: {}", take_tls_error());
    ERR_clear_error();
    if (SSL_CTX_get_min_proto_version(context) < TLS1_2_VERSION) SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
    SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION);
    SSL_CTX_set_mode(context,
                     SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER | SSL_MODE_RELEASE_BUFFERS);
    // OpenSSL would ask for a pass phrase on the terminal.
    SSL_CTX_set_default_passwd_cb(context, [](char*, int, int, void*) { return -1; });
    if (SSL_CTX_use_certificate_chain_file(context, certificate.c_str()) != 1)
        throw Error("cannot use the certificate {}: {}", certificate.string(), take_tls_error());
    if (SSL_CTX_use_PrivateKey_file(context, key.c_str(), SSL_FILETYPE_PEM) != 1 ||
        SSL_CTX_check_private_key(context) != 1) {
        throw Error("cannot use the key {}, which must be the certificate's, in PEM and with no pass phrase: {}",
                    key.string(), take_tls_error());
    }
    return made;
}

}  // namespace ciorch::net
