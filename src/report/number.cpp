#include "number.hpp"

#include <algorithm>
#include <charconv>

#include "readable.hpp"

namespace ciorch::report {
namespace {

bool is_decimal_digit(char c) {
    return c >= '0' && c <= '9';
}

bool are_digits(std::string_view text) {
    return std::ranges::all_of(text, is_decimal_digit);
}

/// Removes the digits and the marks among them from the start of `text`. Spaces and apostrophes become `'`.
std::string take_mantissa(std::string_view& text) {
    std::string mantissa;
    for (;;) {
        const auto size = std::min(text.find_first_not_of("0123456789.,"), text.size());
        mantissa += text.substr(0, size);
        text.remove_prefix(size);
        std::size_t gap = 0;
        for (const std::string_view mark : {" ", "'", "\u2019", "\u00A0", "\u202F"}) {
            if (text.starts_with(mark) && text.size() > mark.size() && is_decimal_digit(text[mark.size()]))
                gap = mark.size();
        }
        if (gap == 0) return mantissa;
        mantissa += '\'';
        text.remove_prefix(gap);
    }
}

std::string_view take_exponent(std::string_view& text) {
    if (!text.starts_with('e') && !text.starts_with('E')) return {};
    const std::size_t start = text.substr(1).starts_with('+') || text.substr(1).starts_with('-') ? 2 : 1;
    const auto end = std::min(text.find_first_not_of("0123456789", start), text.size());
    if (end == start) return {};
    const auto exponent = text.substr(0, end);
    text.remove_prefix(end);
    return exponent;
}

/// The digits, when `separator` sets off thousands.
std::optional<std::string> without_thousands(std::string_view whole, char separator) {
    const Strings groups = split(whole, separator);
    if (groups[0].empty() || groups[0].size() > 3 || groups[0].starts_with('0')) return {};
    if (!std::all_of(groups.begin() + 1, groups.end(), [](const auto& group) { return group.size() == 3; })) return {};
    return join(groups, "");
}

std::optional<double> reading_with(char decimal_mark, std::string_view mantissa, std::string_view exponent) {
    const auto mark = mantissa.find(decimal_mark);
    std::optional<std::string> whole(mantissa.substr(0, mark));
    const auto fraction = mark == std::string_view::npos ? std::string_view() : mantissa.substr(mark + 1);
    if (const auto separator = std::ranges::find_if_not(*whole, is_decimal_digit); separator != whole->end()) {
        if (!exponent.empty()) return {};
        whole = without_thousands(*whole, *separator);
    }
    if (!whole || !are_digits(*whole) || !are_digits(fraction)) return {};
    const std::string plain = fmt::format("{}.{}{}", *whole, fraction, exponent);
    double number = 0;
    if (std::from_chars(plain.data(), plain.data() + plain.size(), number).ec != std::errc()) return {};
    return number;
}

/// Refuses the rest of "3/4", "1m30s", "4 ± 1" or "1e-", whose first number alone would mislead.
bool is_unit(std::string_view text) {
    if (text.empty()) return true;
    if (text == "e" || text == "E" || text.ends_with('+') || text.ends_with('-')) return false;
    if (std::string_view("+-.,:;=<>*_").contains(text.front())) return false;
    // Digits may follow in "ms/1k tokens" and "m^2".
    return std::ranges::none_of(text.substr(0, text.find_first_of("/^", 1)), is_decimal_digit);
}

}  // namespace

std::optional<NumberReadings> read_number(std::string_view text) {
    double sign = 1;
    for (const std::string_view mark : {"+", "-", "\u2212"}) {
        if (!text.starts_with(mark)) continue;
        text.remove_prefix(mark.size());
        sign = mark == "+" ? 1 : -1;
        break;
    }
    const std::string mantissa = take_mantissa(text);
    const auto exponent = take_exponent(text);
    NumberReadings readings{reading_with('.', mantissa, exponent), reading_with(',', mantissa, exponent),
                            std::string(trim_blanks(text))};
    if (!is_unit(readings.unit) || (!readings.with_point && !readings.with_comma)) return {};
    for (auto* reading : {&readings.with_point, &readings.with_comma}) {
        if (*reading && **reading != 0) **reading *= sign;
    }
    return readings;
}

std::string format_quantity(const std::optional<Quantity>& quantity) {
    if (!quantity) return {};
    const bool attached = quantity->unit.empty() || quantity->unit == "%";
    return fmt::format("{}{}{}", quantity->number, attached ? "" : " ", quantity->unit);
}

}  // namespace ciorch::report
