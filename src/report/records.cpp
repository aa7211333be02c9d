#include "records.hpp"

#include <array>

#include "readable.hpp"

namespace ciorch::report {

Result<Strings> take_record(std::string_view& text, char separator) {
    const std::array ends{separator, '\n'};
    const auto until_end = [&] { return text.substr(0, text.find_first_of(ends.data(), 0, ends.size())); };
    Strings fields;
    for (;;) {
        if (trim_blanks(until_end()).starts_with('"')) {
            text.remove_prefix(text.find('"') + 1);
            std::size_t close = text.find('"');
            while (close != std::string_view::npos && text.substr(close).starts_with(R"("")"))
                close = text.find('"', close + 2);
            if (close == std::string_view::npos) return failed("a quote is never closed; is the file cut off?");
            fields.push_back(replace_all(trim_blanks(text.substr(0, close)), R"("")", R"(")"));
            text.remove_prefix(close + 1);
            if (!trim_blanks(until_end()).empty())
                return failed("text follows a closing quote; quote the whole field, and double the quotes inside it");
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
