#include "webhook_writer.hpp"

namespace ciorch::server {

bool WebhookWriter::add(store::Delivery& delivery, const Strings& marks, const expr::Value& payload) {
    Entry entry{delivery, marks, payload};
    {
        const std::scoped_lock lock(waiting_mutex_);
        waiting_.push_back(&entry);
    }
    const std::scoped_lock lock(storing_mutex_);
    if (!entry.is_settled) store_waiting();
    if (entry.failure) std::rethrow_exception(entry.failure);
    return entry.is_new;
}

void WebhookWriter::store_waiting() {
    std::vector<Entry*> entries;
    {
        const std::scoped_lock lock(waiting_mutex_);
        entries.swap(waiting_);
    }
    std::exception_ptr failure;
    try {
        registry_.transaction([&] {
            for (Entry* each : entries)
                each->is_new = registry_.add_delivery(each->delivery, each->marks, each->payload);
        });
    } catch (...) {
        failure = std::current_exception();
    }
    for (Entry* each : entries) {
        each->failure = failure;
        each->is_settled = true;
    }
}

}  // namespace ciorch::server
