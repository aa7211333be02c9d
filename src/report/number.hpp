// Numbers as people write them.
#pragma once

namespace ciorch::report {

/// What a text means with a decimal point and with a decimal comma; unset where it means nothing. Only a number such as
/// 1,234 has two readings that differ.
struct NumberReadings {
    std::optional<double> with_point;
    std::optional<double> with_comma;
    std::string unit;
};

/// Unset for anything but one finite number, with or without a unit after it.
std::optional<NumberReadings> read_number(std::string_view text);

}  // namespace ciorch::report
