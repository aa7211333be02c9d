#include "ciorch/report/export.hpp"

#include "readable.hpp"
#include "wording.hpp"

namespace ciorch::report {
namespace {

/// Some spreadsheets trim a field before they look at it.
bool starts_as_formula(std::string_view text) {
    const auto trimmed = trim_blanks(trim(text));
    return !trimmed.empty() && std::string_view("=+-@").contains(trimmed.front());
}

std::string csv_field(std::string text) {
    // A spreadsheet that splits at semicolons or tabs does not see the quotes in the middle of a line.
    for (std::size_t place = text.size(); place-- > 1;) {
        if (std::string_view(";\t\r\n").contains(text[place - 1]) &&
            starts_as_formula(std::string_view(text).substr(place, 100)))
            text.insert(place, 1, '\'');
    }
    if (text.starts_with('\t') || text.starts_with('\r') || (starts_as_formula(text) && !is_plain_number(text)))
        text.insert(0, 1, '\'');
    if (text.find_first_of(",;\t\"\r\n") == std::string::npos) return text;
    return '"' + replace_all(text, "\"", "\"\"") + '"';
}

}  // namespace

std::string to_csv(const MergedTable& table) {
    std::string csv;
    for (auto& line : lay_out(table)) {
        for (auto& field : line) field = csv_field(std::move(field));
        csv += join(line, ",") + "\r\n";
    }
    return csv;
}

}  // namespace ciorch::report
