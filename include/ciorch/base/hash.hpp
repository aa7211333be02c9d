#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace ciorch {

class Sha256 {
public:
    Sha256();
    ~Sha256();

    void add(std::string_view bytes);
    /// The 32 raw bytes. Nothing may be added afterwards.
    std::string finish();

private:
    struct State;
    std::unique_ptr<State> state_;
};

/// Finds accidental damage many times faster than Sha256, and is no defence against forgery.
class Checksum {
public:
    Checksum();
    ~Checksum();

    void add(std::string_view bytes);
    std::string hex() const;

private:
    struct State;
    std::unique_ptr<State> state_;
};

std::string to_hex(std::string_view bytes);
std::string sha256_hex(std::string_view bytes);
/// These two return raw bytes. MD5 is only for services that ask for it.
std::string hmac_sha256(std::string_view key, std::string_view message);
std::string md5(std::string_view bytes);
/// For what may be guessed: PBKDF2, which takes some milliseconds.
std::string slow_hash_hex(std::string_view secret, std::string_view salt);

}  // namespace ciorch
