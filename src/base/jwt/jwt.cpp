#include "ciorch/base/jwt.hpp"

#include <openssl/core_names.h>
#include <openssl/evp.h>
#include <openssl/param_build.h>
#include <openssl/pem.h>

#include "ciorch/base/hash.hpp"
#include "ciorch/base/text.hpp"

#include "library.hpp"

namespace ciorch::jwt {
namespace {

using Key = std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)>;
using Number = std::unique_ptr<BIGNUM, decltype(&BN_free)>;
using Buffer = std::unique_ptr<BIO, decltype(&BIO_free)>;

template <class Write>
std::string write_pem(const Write& write) {
    const Buffer memory(BIO_new(BIO_s_mem()), BIO_free);
    if (!memory || write(memory.get()) != 1) throw Error("OpenSSL cannot write a key");
    std::string text(BIO_ctrl_pending(memory.get()), '\0');
    BIO_read(memory.get(), text.data(), static_cast<int>(text.size()));
    return text;
}

std::string encoded_number(const Key& key, const char* name) {
    BIGNUM* found = nullptr;
    if (!key || EVP_PKEY_get_bn_param(key.get(), name, &found) != 1) throw Error("the key is not a private RSA key");
    const Number number(found, BN_free);
    std::string bytes(BN_num_bytes(found), '\0');
    BN_bn2bin(found, reinterpret_cast<unsigned char*>(bytes.data()));
    return base64url(bytes);
}

std::string decoded_member(const Json& key, std::string_view name) {
    const std::string text = json::text(key, name);
    return is_alphanumeric(text, "-_=") ? decode_base64url(text) : "";
}

Number decoded_number(const Json& key, std::string_view name) {
    const std::string bytes = decoded_member(key, name);
    return {BN_bin2bn(reinterpret_cast<const unsigned char*>(bytes.data()), static_cast<int>(bytes.size()), nullptr),
            BN_free};
}

/// The library takes keys only as PEM. Empty for a key that is malformed or of another type.
std::string pem_of(const Json& web_key) {
    const std::string type = json::text(web_key, "kty");
    const Number modulus = decoded_number(web_key, "n");
    const Number exponent = decoded_number(web_key, "e");
    const std::string curve = json::text(web_key, "crv");
    const std::string point = '\4' + decoded_member(web_key, "x") + decoded_member(web_key, "y");

    const std::unique_ptr<OSSL_PARAM_BLD, decltype(&OSSL_PARAM_BLD_free)> builder(OSSL_PARAM_BLD_new(),
                                                                                  OSSL_PARAM_BLD_free);
    if (type == "RSA") {
        OSSL_PARAM_BLD_push_BN(builder.get(), OSSL_PKEY_PARAM_RSA_N, modulus.get());
        OSSL_PARAM_BLD_push_BN(builder.get(), OSSL_PKEY_PARAM_RSA_E, exponent.get());
    } else if (type == "EC") {
        OSSL_PARAM_BLD_push_utf8_string(builder.get(), OSSL_PKEY_PARAM_GROUP_NAME, curve.c_str(), 0);
        OSSL_PARAM_BLD_push_octet_string(builder.get(), OSSL_PKEY_PARAM_PUB_KEY, point.data(), point.size());
    } else {
        return {};
    }
    const std::unique_ptr<OSSL_PARAM, decltype(&OSSL_PARAM_free)> parts(OSSL_PARAM_BLD_to_param(builder.get()),
                                                                        OSSL_PARAM_free);
    const std::unique_ptr<EVP_PKEY_CTX, decltype(&EVP_PKEY_CTX_free)> context(
        EVP_PKEY_CTX_new_from_name(nullptr, type.c_str(), nullptr), EVP_PKEY_CTX_free);
    EVP_PKEY* made = nullptr;
    if (EVP_PKEY_fromdata_init(context.get()) != 1 ||
        EVP_PKEY_fromdata(context.get(), &made, EVP_PKEY_PUBLIC_KEY, parts.get()) != 1)
        return {};
    const Key key(made, EVP_PKEY_free);
    return write_pem([&](BIO* out) { return PEM_write_bio_PUBKEY(out, made); });
}

}  // namespace

std::string make_private_key() {
    const Key key(EVP_PKEY_Q_keygen(nullptr, nullptr, "RSA", std::size_t{2048}), EVP_PKEY_free);
    return write_pem(
        [&](BIO* out) { return PEM_write_bio_PrivateKey(out, key.get(), nullptr, nullptr, 0, nullptr, nullptr); });
}

Json public_key_of(const std::string& private_key) {
    const Buffer text(BIO_new_mem_buf(private_key.data(), static_cast<int>(private_key.size())), BIO_free);
    const Key key(PEM_read_bio_PrivateKey(text.get(), nullptr, nullptr, nullptr), EVP_PKEY_free);
    Json web_key{{"e", encoded_number(key, OSSL_PKEY_PARAM_RSA_E)},
                 {"kty", "RSA"},
                 {"n", encoded_number(key, OSSL_PKEY_PARAM_RSA_N)}};
    Sha256 thumbprint;
    thumbprint.add(json::dump(web_key));
    web_key.update({{"kid", base64url(thumbprint.finish())}, {"alg", "RS256"}, {"use", "sig"}});
    return web_key;
}

Json verify_signature(const std::string& token, const Json& keys) {
    const Strings parts = split(token, '.');
    const auto read = [&](std::size_t place) { return json::parse(decode_base64url(parts[place])).value_or(nullptr); };
    if (!is_alphanumeric(token, "-_.") || parts.size() != 3 || !read(0).is_object() || !read(1).is_object())
        throw Error("it is not a signed JSON Web Token");
    const std::string algorithm = json::text(read(0), "alg");
    const std::string key_id = json::text(read(0), "kid");
    if (!contains({"RS256", "RS384", "RS512", "ES256", "ES384", "ES512"}, algorithm))
        throw Error("its algorithm '{}' is neither RS256 nor ES256, nor one of their longer forms",
                    abbreviate(printable(algorithm), 20));
    for (const Json& key : keys) {
        if (!key_id.empty() && json::text(key, "kid") != key_id) continue;
        if ((json::text(key, "kty") == "RSA") != algorithm.starts_with("RS")) continue;
        const std::string pem = pem_of(key);
        if (!pem.empty() && has_signed(pem, algorithm, parts[0] + "." + parts[1], parts[2])) return read(1);
    }
    throw Error("none of the issuer's keys has signed it");
}

}  // namespace ciorch::jwt
