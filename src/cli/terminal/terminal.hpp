#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "ciorch/base/json.hpp"
#include "ciorch/base/text.hpp"
#include "ciorch/os/files.hpp"

namespace ciorch::cli {

/// False when nobody reads any more. Throws Error for other failures, such as a full disk.
bool print(std::string_view text);
void print_error(std::string_view text) noexcept;
void print_warning(std::string_view message);

/// Indented, with a line end.
std::string json_text(const Json& value);

/// While it lives, printing never waits for the reader of a pipe or terminal. It waits at its end.
class UnblockedOutput {
public:
    explicit UnblockedOutput(const Path& overflow_folder);
    UnblockedOutput(const UnblockedOutput&) = delete;
    UnblockedOutput& operator=(const UnblockedOutput&) = delete;
    ~UnblockedOutput();
};

/// Whether standard output is a terminal that takes escape sequences.
bool is_interactive();

enum class Colour : std::uint8_t { plain, red, green, yellow, blue, dim, bold };
/// Leaves the text as it is off a terminal, and under NO_COLOR.
std::string paint(Colour colour, std::string_view text);

struct TableRow {
    Strings columns;
    /// Of the first column.
    Colour colour = Colour::plain;
};
/// Control characters in the columns become spaces.
std::string format_table(const std::vector<TableRow>& rows, std::string_view indent = {});

}  // namespace ciorch::cli
