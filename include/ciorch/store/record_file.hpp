#pragma once

#include <optional>

#include "ciorch/expr/codec.hpp"
#include "ciorch/expr/json.hpp"
#include "ciorch/os/files.hpp"

namespace ciorch::store {

template <class Record>
void write_record(const Path& file, const Record& record) {
    os::replace_file(file, expr::to_json(expr::encode(record)));
}

/// Empty for a file that is missing or damaged.
template <class Record>
std::optional<Record> read_record(const Path& file) {
    const auto value = expr::parse_json(os::read_file(file).value_or(""));
    if (!value || !value->is_object()) return std::nullopt;
    return expr::decode<Record>(*value);
}

}  // namespace ciorch::store
