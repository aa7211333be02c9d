#include "inbox.hpp"

namespace ciorch::server {

bool Inbox::add(store::Delivery& delivery, const Strings& marks, const expr::Value& payload) {
    Letter letter{delivery, marks, payload};
    {
        const std::scoped_lock lock(waiting_mutex_);
        waiting_.push_back(&letter);
    }
    const std::scoped_lock lock(storing_mutex_);
    if (!letter.is_settled) store_waiting();
    if (letter.failure) std::rethrow_exception(letter.failure);
    return letter.is_new;
}

void Inbox::store_waiting() {
    std::vector<Letter*> letters;
    {
        const std::scoped_lock lock(waiting_mutex_);
        letters.swap(waiting_);
    }
    std::exception_ptr failure;
    try {
        registry_.transaction([&] {
            for (Letter* each : letters)
                each->is_new = registry_.add_delivery(each->delivery, each->marks, each->payload);
        });
    } catch (...) {
        failure = std::current_exception();
    }
    for (Letter* each : letters) {
        each->failure = failure;
        each->is_settled = true;
    }
}

}  // namespace ciorch::server
