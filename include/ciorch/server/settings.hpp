#pragma once

#include "ciorch/coordinator/request.hpp"
#include "ciorch/net/server.hpp"
#include "ciorch/pool/settings.hpp"
#include "ciorch/schedule/scheduler.hpp"

namespace ciorch::server {

/// docs/server.md describes these.
struct Settings {
    std::string listen = "127.0.0.1:8750";
    /// Empty for the address that it listens on.
    std::string public_url;
    net::ServerOptions http;
    /// Empty for the one in the state folder.
    Path secret_key_file;
    std::string actions_url = "https://github.com";

    Duration agent_timeout = std::chrono::minutes(1);
    schedule::Patience patience{.for_machine = std::chrono::hours(24), .for_blocking = std::chrono::minutes(10)};

    std::uint64_t log_cap = coordinator::RunRequest().log_cap;
    std::uint64_t artifact_cap = coordinator::Grant().artifact_cap;
    std::uint64_t tree_cap = std::uint64_t{2} << 30U;
    store::CacheLimits caches;
    Duration run_retention = std::chrono::days(90);
    Duration delivery_retention = std::chrono::days(30);
    /// One with no `server_url` gets `public_url`.
    std::vector<pool::Settings> pools;
};

}  // namespace ciorch::server
