#pragma once

#include <set>

#include "ciorch/base/text.hpp"
#include "ciorch/store/home.hpp"

namespace ciorch::cli {

/// Both ask all at once, give each only seconds, and return why for those that are not to be had.

/// Each is `http[s]://HOST[:PORT]`. Any answer will do. Addresses in place of names are not asked.
StringMap probe_hosts(const std::set<std::string>& hosts);

struct ActionSource {
    /// Where `owner/repo` is fetched from.
    std::string url;
    /// May be empty.
    std::string token;
};
/// Each is `owner/repo@ref`. One that an earlier run has fetched is not asked for.
StringMap probe_actions(const std::set<std::string>& actions, const ActionSource& source, const store::Home& home);

}  // namespace ciorch::cli
