#pragma once

#include <boost/describe/class.hpp>

#include "ciorch/base/error.hpp"
#include "ciorch/base/path.hpp"

namespace ciorch::net {

/// docs/scaling.md describes these. The member names are the stored format.
struct BucketSettings {
    /// `s3://NAME[/PREFIX]`; empty for no bucket.
    std::string url;
    /// Empty for Amazon's.
    std::string endpoint;
    /// The one that agents and browsers use; empty for the same.
    std::string public_endpoint;
    std::string region;
    Path ca_file;
    /// Empty for the usual places.
    Path credentials_file;
    bool uses_instance_role = false;
    /// Whether agents and browsers get signed URLs.
    bool is_direct = true;
};
BOOST_DESCRIBE_STRUCT(BucketSettings, (),
                      (url, endpoint, public_endpoint, region, ca_file, credentials_file, uses_instance_role,
                       is_direct))

Result<void> check_bucket_url(std::string_view url);

}  // namespace ciorch::net
