#pragma once

#include <algorithm>

#include "ciorch/expr/codec.hpp"
#include "ciorch/expr/json.hpp"

namespace ciorch::store {

template <class Record>
std::string to_text(const Record& record) {
    return expr::to_json(expr::encode(record));
}

template <class Record>
std::vector<Record> from_texts(const Strings& texts) {
    std::vector<Record> records;
    records.reserve(texts.size());
    for (const auto& text : texts) records.push_back(expr::decode<Record>(value_or_throw(expr::parse_json(text))));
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
    return to_text(axes);
}

/// For a LIMIT.
inline std::int64_t sql_count(std::size_t count) {
    return static_cast<std::int64_t>(std::min<std::size_t>(count, std::numeric_limits<std::int64_t>::max()));
}

}  // namespace ciorch::store
