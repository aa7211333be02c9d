#pragma once

#include <exception>
#include <mutex>

#include "ciorch/store/registry.hpp"

namespace ciorch::server {

/// Stores webhooks. Those that come while the disk is being flushed share the next flush, so a burst takes about as
/// long on a slow disk as on a fast one. For any thread.
class Inbox {
public:
    explicit Inbox(const store::Home& home) : registry_(home) {}

    /// As store::Registry::add_delivery().
    bool add(store::Delivery& delivery, const Strings& marks, const expr::Value& payload);

private:
    struct Letter {
        store::Delivery& delivery;
        const Strings& marks;
        const expr::Value& payload;
        bool is_settled = false;
        bool is_new = false;
        std::exception_ptr failure;
    };

    void store_waiting();

    std::mutex waiting_mutex_;
    std::vector<Letter*> waiting_;
    std::mutex storing_mutex_;
    /// A connection of its own, so that the next webhooks can be checked meanwhile.
    store::Registry registry_;
};

}  // namespace ciorch::server
