#include "ciorch/net/certificate.hpp"

#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include "ciorch/net/address.hpp"

#include "tls.hpp"

namespace ciorch::net {
namespace {

template <class Write>
std::string pem_text(const Write& write) {
    const std::unique_ptr<BIO, decltype(&BIO_free)> memory(BIO_new(BIO_s_mem()), BIO_free);
    if (!memory || write(memory.get()) != 1) throw Error("cannot write a certificate: {}", take_tls_error());
    std::string text(BIO_ctrl_pending(memory.get()), '\0');
    BIO_read(memory.get(), text.data(), static_cast<int>(text.size()));
    return text;
}

}  // namespace

Certificate make_certificate(const std::string& host) {
    constexpr long day = 24L * 3600;
    const std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> key(EVP_PKEY_Q_keygen(nullptr, nullptr, "ED25519"),
                                                                  EVP_PKEY_free);
    const std::unique_ptr<X509, decltype(&X509_free)> made(X509_new(), X509_free);
    const std::string subject = (Address{host}.is_numeric() ? "IP:" : "DNS:") + host;
    const std::unique_ptr<X509_EXTENSION, decltype(&X509_EXTENSION_free)> names(
        X509V3_EXT_conf_nid(nullptr, nullptr, NID_subject_alt_name, subject.c_str()), X509_EXTENSION_free);
    X509* const certificate = made.get();
    const bool is_made =
        key && made && names && X509_set_version(certificate, X509_VERSION_3) == 1 &&
        ASN1_INTEGER_set(X509_get_serialNumber(certificate), 1) == 1 &&
        // The clocks of other machines may be behind.
        X509_gmtime_adj(X509_getm_notBefore(certificate), -day) != nullptr &&
        X509_gmtime_adj(X509_getm_notAfter(certificate), 365 * day) != nullptr &&
        X509_NAME_add_entry_by_txt(X509_get_subject_name(certificate), "CN", MBSTRING_ASC,
                                   reinterpret_cast<const unsigned char*>("ciorch run"), -1, -1, 0) == 1 &&
        X509_set_issuer_name(certificate, X509_get_subject_name(certificate)) == 1 &&
        X509_set_pubkey(certificate, key.get()) == 1 && X509_add_ext(certificate, names.get(), -1) == 1 &&
        X509_sign(certificate, key.get(), nullptr) > 0;
    if (!is_made) throw Error("cannot make a certificate for '{}': {}", host, take_tls_error());
    return {pem_text([&](BIO* out) { return PEM_write_bio_X509(out, certificate); }), pem_text([&](BIO* out) {
                return PEM_write_bio_PrivateKey(out, key.get(), nullptr, nullptr, 0, nullptr, nullptr);
            })};
}

}  // namespace ciorch::net
