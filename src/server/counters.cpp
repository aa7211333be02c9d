#include "counters.hpp"

#include <fmt/core.h>

namespace ciorch::server {

void Counters::add(const std::string& name, const StringMap& labels, double amount) {
    const std::scoped_lock lock(mutex_);
    values_[name][labels] += amount;
}

std::string Counters::text() const {
    const std::scoped_lock lock(mutex_);
    std::string text;
    for (const auto& [name, series] : values_) {
        text += fmt::format("# TYPE ciorch_{} {}\n", name, name.ends_with("_total") ? "counter" : "gauge");
        for (const auto& [labels, value] : series) {
            Strings pairs;
            for (const auto& [label, content] : labels)
                pairs.push_back(fmt::format("{}=\"{}\"", label,
                                            replace_all(replace_all(printable(content), "\\", "\\\\"), "\"", "\\\"")));
            text += fmt::format("ciorch_{}{} {}\n", name, pairs.empty() ? "" : "{" + join(pairs, ",") + "}", value);
        }
    }
    return text;
}

}  // namespace ciorch::server
