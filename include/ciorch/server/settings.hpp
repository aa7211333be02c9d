#pragma once

#include "ciorch/forge/sign_in.hpp"
#include "ciorch/net/mail.hpp"
#include "ciorch/net/server.hpp"
#include "ciorch/pool/settings.hpp"
#include "ciorch/schedule/scheduler.hpp"
#include "ciorch/settings/table.hpp"
#include "ciorch/store/storage.hpp"

namespace ciorch::server {

/// docs/server.md describes these.
struct Settings {
    std::string listen = "127.0.0.1:8750";
    /// Empty for the address that it listens on.
    std::string public_url;
    net::ServerOptions http;
    /// Empty for the one in the state folder.
    Path secret_key_file;
    store::StorageSettings storage;
    Duration lease_time = store::LeaderLease::Options().duration;
    /// After which a log moves from the database to the bucket.
    Duration log_idle_time = std::chrono::minutes(5);
    /// For which the bucket keeps an object that nothing uses, and an upload that has not ended.
    Duration object_retention = std::chrono::days(1);

    Duration agent_timeout = std::chrono::minutes(1);
    schedule::WaitLimits wait_limits{.for_machine = std::chrono::hours(24), .for_blocking = std::chrono::minutes(10)};

    /// For each run, before its repository narrows them. Those of a machine are the agents' own.
    settings::Values runs = settings::defaults();
    std::uint64_t tree_cap = std::uint64_t{2} << 30U;
    Duration run_retention = std::chrono::days(90);
    Duration delivery_retention = std::chrono::days(30);
    Duration audit_retention = std::chrono::days(400);

    /// How long a job waits for its GITHUB_TOKEN, and the age at which it asks for a new one.
    Duration token_timeout = std::chrono::minutes(10);
    Duration token_renewal = std::chrono::minutes(10);
    /// For each GitHub App. GitHub allows 80 requests that create something, and commit statuses need some.
    std::uint64_t checks_in_a_minute = 60;

    std::vector<forge::SignInSettings> sign_in;
    /// How often a provider is asked about a person again, and how long its last answer counts.
    Duration recheck_interval = std::chrono::minutes(10);
    Duration sign_in_life = std::chrono::hours(12);
    /// Its URL is empty when there is none.
    net::MailServer mail;

    /// One with no `server_url` gets `public_url`.
    std::vector<pool::Settings> pools;

    std::string sign_in_callback() const { return public_url + "/api/v1/sign-in-callback"; }
    std::string page_of_run(std::int64_t run) const { return fmt::format("{}/runs/{}", public_url, run); }
};

}  // namespace ciorch::server
