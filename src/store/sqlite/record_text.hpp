#pragma once

#include <algorithm>

#include "ciorch/base/json_codec.hpp"

namespace ciorch::store {

template <class Record>
std::vector<Record> from_texts(const Strings& texts) {
    std::vector<Record> records;
    records.reserve(texts.size());
    for (const auto& text : texts) records.push_back(json::read<Record>(text));
    return records;
}

template <class Record>
std::optional<Record> from_first_text(const Strings& texts) {
    auto records = from_texts<Record>(texts);
    return records.empty() ? std::nullopt : std::optional(std::move(records.front()));
}

/// The same for any order, and never empty.
inline std::string axes_text(std::vector<std::pair<std::string, std::string>> axes) {
    std::ranges::sort(axes);
    return json::write(axes);
}

/// For a LIMIT.
inline std::int64_t sql_count(std::size_t count) {
    return static_cast<std::int64_t>(std::min<std::size_t>(count, std::numeric_limits<std::int64_t>::max()));
}

}  // namespace ciorch::store
