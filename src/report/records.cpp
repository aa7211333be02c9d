#include "records.hpp"

#include <algorithm>
#include <array>

#include "readable.hpp"

namespace ciorch::report {
namespace {

/// `text` starts after the opening quote.
Result<std::string> take_quoted(std::string_view& text) {
    std::string field;
    for (;;) {
        const auto quote = text.find('"');
        if (quote == std::string_view::npos) return failed("a quote is never closed; is the file cut off?");
        field += text.substr(0, quote);
        text.remove_prefix(quote + 1);
        if (!text.starts_with('"')) return field;
        field += '"';
        text.remove_prefix(1);
    }
}

}  // namespace

Result<Strings> take_record(std::string_view& text, char separator) {
    const std::array ends{separator, '\n'};
    const auto until_end = [&] { return text.substr(0, text.find_first_of(ends.data(), 0, ends.size())); };
    Strings fields;
    for (;;) {
        if (trim_blanks(until_end()).starts_with('"')) {
            text.remove_prefix(text.find('"') + 1);
            const auto field = take_quoted(text);
            if (!field) return std::unexpected(field.error());
            if (!trim_blanks(until_end()).empty())
                return failed("text follows a closing quote; quote the whole field, and double the quotes inside it");
            fields.emplace_back(trim_blanks(*field));
        } else {
            fields.emplace_back(trim_blanks(until_end()));
        }
        text.remove_prefix(until_end().size());
        const bool is_last = !text.starts_with(separator);
        if (!text.empty()) text.remove_prefix(1);
        if (is_last) return fields;
    }
}

}  // namespace ciorch::report
