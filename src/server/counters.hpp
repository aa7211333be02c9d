#pragma once

#include <map>
#include <mutex>

#include "ciorch/base/text.hpp"

namespace ciorch::server {

/// Metrics by name and labels, for any thread. A name that ends in `_total` is a counter, and any other a gauge.
class Counters {
public:
    static constexpr const char* content_type = "text/plain; version=0.0.4; charset=utf-8";

    void add(const std::string& name, const StringMap& labels, double amount = 1);
    /// In Prometheus's text format, with `ciorch_` before each name. `is_shown` chooses series by their labels.
    std::string text(const std::function<bool(const StringMap&)>& is_shown = {}) const;

private:
    mutable std::mutex mutex_;
    std::map<std::string, std::map<StringMap, double>> values_;
};

}  // namespace ciorch::server
