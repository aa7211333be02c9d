#pragma once

#include <mutex>
#include <optional>

#include "ciorch/base/units.hpp"
#include "ciorch/net/bucket_settings.hpp"

namespace ciorch::net {

struct Credentials {
    std::string key_id;
    std::string secret;
    /// Of temporary ones.
    std::string token;
};

/// Finds a bucket's credentials where Amazon's own tools do, and again each minute, since they may be replaced. For any
/// thread.
class CredentialSource {
public:
    explicit CredentialSource(BucketSettings settings) : settings_(std::move(settings)) {}

    /// Throws BucketError.
    Credentials current();

private:
    BucketSettings settings_;
    std::mutex mutex_;
    std::optional<Credentials> known_;
    Duration found_at_{};
};

}  // namespace ciorch::net
