#pragma once

#include "ciorch/net/client.hpp"
#include "ciorch/protocol/job_storage.hpp"

namespace ciorch::agent {

/// For the jobs of a server, which each call it with a credential of their own, and wait while it is away. Sources and
/// actions are kept in `folder`, with up to `download_cache` bytes of what has come from a bucket.
protocol::JobStorageFactory server_storage(const net::ClientOptions& server, const Path& folder,
                                           std::uint64_t download_cache);

/// Removes what is in `folder` that no job has asked for in that long. Throws Error.
void remove_idle_downloads(const Path& folder, Duration idle);

}  // namespace ciorch::agent
