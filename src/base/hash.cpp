#include "ciorch/base/hash.hpp"

#include <boost/algorithm/hex.hpp>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <xxhash.h>

#include "ciorch/base/error.hpp"

namespace ciorch {

struct Sha256::State {
    std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context{EVP_MD_CTX_new(), EVP_MD_CTX_free};
};

Sha256::Sha256() : state_(std::make_unique<State>()) {
    if (!state_->context || EVP_DigestInit_ex(state_->context.get(), EVP_sha256(), nullptr) != 1) {
        throw Error("OpenSSL provides no SHA-256");
    }
}

Sha256::~Sha256() = default;

void Sha256::add(std::string_view bytes) {
    EVP_DigestUpdate(state_->context.get(), bytes.data(), bytes.size());
}

std::string Sha256::finish() {
    std::string digest(32, '\0');
    EVP_DigestFinal_ex(state_->context.get(), reinterpret_cast<unsigned char*>(digest.data()), nullptr);
    return digest;
}

struct Checksum::State {
    std::unique_ptr<XXH3_state_t, decltype(&XXH3_freeState)> context{XXH3_createState(), XXH3_freeState};
};

Checksum::Checksum() : state_(std::make_unique<State>()) {
    XXH3_64bits_reset(state_->context.get());
}

Checksum::~Checksum() = default;

void Checksum::add(std::string_view bytes) {
    XXH3_64bits_update(state_->context.get(), bytes.data(), bytes.size());
}

std::string Checksum::hex() const {
    return fmt::format("{:016x}", XXH3_64bits_digest(state_->context.get()));
}

std::string to_hex(std::string_view bytes) {
    return boost::algorithm::hex_lower(std::string(bytes));
}

std::string sha256_hex(std::string_view bytes) {
    Sha256 hash;
    hash.add(bytes);
    return to_hex(hash.finish());
}

std::string hmac_sha256(std::string_view key, std::string_view message) {
    std::string digest(32, '\0');
    if (HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()),
             reinterpret_cast<const unsigned char*>(message.data()), message.size(),
             reinterpret_cast<unsigned char*>(digest.data()), nullptr) == nullptr)
        throw Error("OpenSSL provides no HMAC with SHA-256");
    return digest;
}

std::string md5(std::string_view bytes) {
    std::string digest(16, '\0');
    if (EVP_Digest(bytes.data(), bytes.size(), reinterpret_cast<unsigned char*>(digest.data()), nullptr, EVP_md5(),
                   nullptr) != 1)
        throw Error("OpenSSL provides no MD5");
    return digest;
}

std::string slow_hash_hex(std::string_view secret, std::string_view salt) {
    constexpr int rounds = 20'000;
    std::string digest(32, '\0');
    if (PKCS5_PBKDF2_HMAC(secret.data(), static_cast<int>(secret.size()),
                          reinterpret_cast<const unsigned char*>(salt.data()), static_cast<int>(salt.size()), rounds,
                          EVP_sha256(), static_cast<int>(digest.size()),
                          reinterpret_cast<unsigned char*>(digest.data())) != 1)
        throw Error("OpenSSL provides no PBKDF2");
    return to_hex(digest);
}

}  // namespace ciorch
