#pragma once

#include <mutex>
#include <string>
#include <utility>

namespace ciorch::server {

/// The last thing that went wrong with some work, which the operator is told once. For any thread.
class LastProblem {
public:
    /// An empty `text` says that it works again. Returns whether that is news.
    bool set(const std::string& text) {
        const std::scoped_lock lock(mutex_);
        return text != std::exchange(text_, text);
    }
    std::string text() const {
        const std::scoped_lock lock(mutex_);
        return text_;
    }

private:
    mutable std::mutex mutex_;
    std::string text_;
};

}  // namespace ciorch::server
