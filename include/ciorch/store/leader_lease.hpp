#pragma once

#include <functional>
#include <memory>

#include "ciorch/base/error.hpp"
#include "ciorch/base/units.hpp"

namespace ciorch::store {

class Connection;

/// The sole right to write to a PostgreSQL database. For any thread.
///
/// 1. Call try_take() until it succeeds. By then the database has ended every connection of the last holder, and lets
///    that one open no other.
/// 2. A thread renews it. It is lost when that fails, and also when any of its connections breaks, since nobody then
///    knows whether a write has been made. A lost one stays lost.
/// 3. It is given up when it is dropped.
class LeaderLease {
public:
    struct Options {
        /// How others are to name the holder.
        std::string holder;
        /// How long it outlasts a holder that is paused or cut off.
        Duration duration = std::chrono::seconds(5);
        /// Called once, with the cause, by the thread that finds it lost. Other threads that use it wait meanwhile.
        std::function<void(const std::string&)> on_loss;
    };

    virtual ~LeaderLease() = default;

    /// Fails with the holder's name, after waiting a second for it to leave. Throws Error.
    virtual Result<void> try_take() = 0;
    /// Whether its last renewal is too recent for it to have run out. It asks nobody, so a holder that has been paused
    /// knows at once.
    virtual bool is_current() const = 0;
    /// For the store's own use. Throws Error.
    virtual std::unique_ptr<Connection> connect() = 0;
};

/// `url` is libpq's. It does not connect. Throws Error.
std::shared_ptr<LeaderLease> make_lease(const std::string& url, LeaderLease::Options options);

/// The others do so at their first use. Throws Error.
void load_libpq();

/// The URL without its password, for messages. Throws Error when it is not one of libpq's, or that is not installed.
std::string describe_database(const std::string& url);

}  // namespace ciorch::store
