#pragma once

#include "ciorch/net/address.hpp"

#include "channel.hpp"

namespace ciorch::net {

/// Tries the host's addresses in turn, each with its share of `patience`. Looking up a name takes as long as the
/// system's resolver does. Throws Broken.
os::Fd connect_over_tcp(const Address& address, Duration patience);

}  // namespace ciorch::net
