#pragma once

#include <mutex>
#include <string>
#include <utility>

#include "ciorch/base/log.hpp"

namespace ciorch::server {

/// The last thing that went wrong with some work, which the operator is told once. For any thread.
class LastProblem {
public:
    /// In the log, a problem follows `prefix`, and `recovery` says that it has ended.
    LastProblem(std::string prefix, std::string recovery)
        : prefix_(std::move(prefix)), recovery_(std::move(recovery)) {}

    /// An empty `text` says that it works again.
    void set(const std::string& text) {
        if (const std::scoped_lock lock(mutex_); text == std::exchange(text_, text)) return;
        text.empty() ? log::info("{}", recovery_) : log::warning("{}{}", prefix_, text);
    }
    std::string text() const {
        const std::scoped_lock lock(mutex_);
        return text_;
    }

private:
    std::string prefix_;
    std::string recovery_;
    mutable std::mutex mutex_;
    std::string text_;
};

}  // namespace ciorch::server
