#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "ciorch/base/error.hpp"

namespace ciorch {

using Duration = std::chrono::milliseconds;
/// Milliseconds since 1970 in UTC; 0 stands for "not yet".
using Timestamp = std::int64_t;

Timestamp timestamp_now();
/// RFC 3339 with milliseconds.
std::string format_timestamp(Timestamp time);
/// The inverse; 0 for any other text.
Timestamp parse_timestamp(std::string_view text);
/// `format` is as for std::get_time. What follows the time is ignored.
std::optional<Timestamp> parse_utc_time(std::string_view text, const char* format);
/// A number with one of the units ms, s, m, h and d, of at most ten years.
Result<Duration> parse_duration(std::string_view text);
/// "0.4s", "12s", "3m05s", "2h10m".
std::string format_duration(Duration duration);
/// Rounds up to a millisecond, and caps at a year so that a deadline cannot overflow.
Duration from_minutes(double minutes);

Result<std::uint64_t> parse_count(std::string_view text);
/// Bytes in "512", "64M", "1.5G" or "32GiB". Units are powers of 1024.
Result<std::uint64_t> parse_size(std::string_view text);
std::string format_size(std::uint64_t bytes);

}  // namespace ciorch
