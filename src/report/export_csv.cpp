#include "ciorch/report/export.hpp"

#include "readable.hpp"
#include "wording.hpp"

namespace ciorch::report {
namespace {

bool may_be_formula(std::string_view text) {
    if (text.starts_with('\t') || text.starts_with('\r')) return true;
    // Some spreadsheets trim a field before they look at it.
    const auto trimmed = trim_blanks(trim(text));
    return !trimmed.empty() && std::string_view("=+-@").contains(trimmed.front()) && !is_plain_number(text);
}

std::string csv_field(std::string text) {
    if (may_be_formula(text)) text.insert(0, 1, '\'');
    // A spreadsheet may split at semicolons and tabs too.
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
