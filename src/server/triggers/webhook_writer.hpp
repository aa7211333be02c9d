#pragma once

#include <exception>
#include <mutex>

#include "ciorch/store/registry.hpp"

namespace ciorch::server {

/// Stores webhooks. Those that come while the disk is being flushed share the next flush, so a burst takes about as
/// long on a slow disk as on a fast one. For any thread.
class WebhookWriter {
public:
    explicit WebhookWriter(store::Registry& registry) : registry_(registry) {}

    /// As store::Registry::add_delivery().
    bool add(store::Delivery& delivery, const Strings& marks, const expr::Value& payload);

private:
    /// The webhooks of one transaction.
    struct Batch {
        std::vector<std::function<void()>> writes;
        std::exception_ptr failure;
    };

    std::mutex waiting_mutex_;
    std::shared_ptr<Batch> waiting_ = std::make_shared<Batch>();
    std::mutex storing_mutex_;
    store::Registry& registry_;
};

}  // namespace ciorch::server
