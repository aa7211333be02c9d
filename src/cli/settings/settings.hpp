#pragma once

// Reads what the user gives as `K=V` or in files. All of it throws Error, and never quotes a secret's value.

#include <string_view>

#include "ciorch/expr/value.hpp"
#include "ciorch/os/files.hpp"

namespace ciorch::cli {

/// As an editor shows it, however it was saved.
std::string read_text(const Path& file);

/// `option` is for messages.
StringMap parse_assignments(const Strings& assignments, std::string_view option);

struct Assignments {
    StringMap given;
    /// Those without `=`, with their values in this process.
    StringMap inherited;
};
Assignments parse_or_inherit(const Strings& assignments, std::string_view option);

/// `K=V` lines as in a `.env` file: with comments, `export`, and quoted values that may span lines.
StringMap read_secret_file(const Path& file);
expr::Value read_json_object(const Path& file);

}  // namespace ciorch::cli
