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

Tls::Tls(const SSL_METHOD* method) : context_(SSL_CTX_new(method), SSL_CTX_free) {
    if (!context_) throw Error("cannot set up TLS: {}", take_tls_error());
    ERR_clear_error();
    if (SSL_CTX_get_min_proto_version(context_.get()) < TLS1_2_VERSION)
        SSL_CTX_set_min_proto_version(context_.get(), TLS1_2_VERSION);
    SSL_CTX_set_options(context_.get(), SSL_OP_NO_RENEGOTIATION);
    SSL_CTX_set_mode(context_.get(),
                     SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER | SSL_MODE_RELEASE_BUFFERS);
}

Tls Tls::for_server(const Path& certificate, const Path& key) {
    if (certificate.empty() || key.empty()) throw Error("TLS needs both a certificate and its key");
    Tls tls(TLS_server_method());
    SSL_CTX* context = tls.context_.get();
    // OpenSSL would ask for a pass phrase on the terminal.
    SSL_CTX_set_default_passwd_cb(context, [](char*, int, int, void*) { return -1; });
    if (SSL_CTX_use_certificate_chain_file(context, certificate.c_str()) != 1)
        throw Error("cannot use the certificate {}: {}", certificate.string(), take_tls_error());
    if (SSL_CTX_use_PrivateKey_file(context, key.c_str(), SSL_FILETYPE_PEM) != 1 ||
        SSL_CTX_check_private_key(context) != 1) {
        throw Error("cannot use the key {}, which must be the certificate's, in PEM and with no pass phrase: {}",
                    key.string(), take_tls_error());
    }
    return tls;
}

Tls Tls::for_client(const Path& ca_file) {
    Tls tls(TLS_client_method());
    SSL_CTX* context = tls.context_.get();
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER, nullptr);
    // A certificate in `ca_file` is trusted even when it is not a root.
    X509_VERIFY_PARAM_set_flags(SSL_CTX_get0_param(context), X509_V_FLAG_PARTIAL_CHAIN);
    if (!ca_file.empty() && SSL_CTX_load_verify_locations(context, ca_file.c_str(), nullptr) != 1)
        throw Error("cannot use the certificates in {}: {}", ca_file.string(), take_tls_error());
    SSL_CTX_set_default_verify_paths(context);
    return tls;
}

TlsSession Tls::new_session() const {
    TlsSession session(SSL_new(context_.get()));
    if (!session) throw Error("cannot set up TLS: {}", take_tls_error());
    return session;
}

TlsSession Tls::accept() const {
    TlsSession session = new_session();
    SSL_set_accept_state(session.get());
    return session;
}

TlsSession Tls::connect(const Address& server) const {
    TlsSession session = new_session();
    SSL_set_connect_state(session.get());
    SSL_set_hostflags(session.get(), X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
    const char* host = server.host.c_str();
    const bool is_set = server.is_numeric() ? X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(session.get()), host) == 1
                                            : SSL_set1_host(session.get(), host) == 1 &&
                                                  SSL_set_tlsext_host_name(session.get(), host) == 1;
    if (!is_set) throw Error("cannot set up TLS for {}: {}", server.host, take_tls_error());
    return session;
}

}  // namespace ciorch::net
