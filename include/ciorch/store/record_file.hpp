#pragma once

#include <optional>

#include "ciorch/base/json_codec.hpp"
#include "ciorch/os/files.hpp"

namespace ciorch::store {

template <class Record>
void write_record(const Path& file, const Record& record) {
    os::replace_file(file, json::write(record));
}

/// Empty for a file that is missing or damaged.
template <class Record>
std::optional<Record> read_record(const Path& file) {
    return json::try_read<Record>(os::read_file(file).value_or(""));
}

}  // namespace ciorch::store
