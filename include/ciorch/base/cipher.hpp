#pragma once

#include <string>
#include <string_view>

namespace ciorch {

/// AES-256-GCM. All of it throws Error.
class Cipher {
public:
    /// `key` is any text that cannot be guessed.
    explicit Cipher(std::string_view key);

    /// In hexadecimal. It opens only for the same `purpose`, so that it cannot be moved to another's place.
    std::string seal(std::string_view text, std::string_view purpose) const;
    std::string open(std::string_view sealed, std::string_view purpose) const;

private:
    std::string key_;
};

}  // namespace ciorch
