#pragma once

#include <optional>

#include "ciorch/os/event_loop.hpp"
#include "ciorch/server/settings.hpp"

namespace ciorch::server {

/// What a Daemon needs to itself.
struct Leadership {
    /// Of the state folder.
    os::Fd claim;
    net::Listener listener;
    /// Of the address that it listens on.
    std::string url;
    store::Storage storage;
};

struct StandbyCallbacks {
    /// Called from any thread.
    std::function<bool()> is_interrupted;
    /// Called once with the server's URL, if it has to wait.
    std::function<void(const std::string&)> on_waiting;
    /// As LeaderLease::Options::on_loss.
    std::function<void(const std::string&)> on_loss;
};

/// With SQLite it returns at once. With PostgreSQL it runs the loop, and answers as a standby, until no other server
/// leads. Unset when it is interrupted before that. Throws Error, as when another server has this state folder.
std::optional<Leadership> await_leadership(const store::Home& home, const Settings& settings, os::EventLoop& loop,
                                           const StandbyCallbacks& callbacks);

/// Keeps servers off the state folder while it is held. Throws Error when one has it.
os::Fd claim_state(const store::Home& home);
/// Whether a server has this state now, be it as a standby.
bool is_served(const store::Home& home);

/// For a command that writes while no server runs. Throws Error when one leads.
store::Storage open_storage_alone(const store::Home& home, const store::StorageSettings& settings);

}  // namespace ciorch::server
