#include "webhook_writer.hpp"

namespace ciorch::server {

bool WebhookWriter::add(store::Delivery& delivery, const Strings& marks, const expr::Value& payload) {
    bool is_new = false;
    std::unique_lock waiting(waiting_mutex_);
    const std::shared_ptr<Batch> batch = waiting_;
    batch->writes.emplace_back([&] { is_new = registry_.add_delivery(delivery, marks, payload); });
    waiting.unlock();

    const std::scoped_lock storing(storing_mutex_);
    waiting.lock();
    if (batch == waiting_) {  // no other thread has stored it meanwhile
        waiting_ = std::make_shared<Batch>();
        waiting.unlock();
        try {
            registry_.transaction([&] {
                for (const auto& write : batch->writes) write();
            });
        } catch (...) {
            batch->failure = std::current_exception();
        }
    }
    if (batch->failure) std::rethrow_exception(batch->failure);
    return is_new;
}

}  // namespace ciorch::server
