#include "ciorch/base/units.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <ctime>
#include <iomanip>
#include <sstream>

#include "ciorch/base/text.hpp"

namespace ciorch {
namespace {
constexpr std::string_view size_units = "KMGT";
}

Timestamp timestamp_now() {
    return std::chrono::duration_cast<Duration>(std::chrono::system_clock::now().time_since_epoch()).count();
}

std::string format_timestamp(Timestamp time) {
    const std::chrono::sys_time<Duration> moment{Duration(time)};
    const auto day = std::chrono::floor<std::chrono::days>(moment);
    const std::chrono::year_month_day date(day);
    const std::chrono::hh_mm_ss clock(moment - day);
    return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}.{:03}Z", int{date.year()}, unsigned{date.month()},
                       unsigned{date.day()}, clock.hours().count(), clock.minutes().count(), clock.seconds().count(),
                       clock.subseconds().count());
}

std::optional<Timestamp> parse_utc_time(std::string_view text, const char* format) {
    std::istringstream input{std::string(text)};
    std::tm utc{};
    if (!(input >> std::get_time(&utc, format)) || utc.tm_mday == 0) return std::nullopt;
    const std::chrono::sys_days day = std::chrono::year(utc.tm_year + 1900) / (utc.tm_mon + 1) / utc.tm_mday;
    return Duration(day.time_since_epoch()).count() +
           (Timestamp{(((utc.tm_hour * 60) + utc.tm_min) * 60) + utc.tm_sec} * 1000);
}

Timestamp parse_timestamp(std::string_view text) {
    const std::size_t point = text.find('.');
    const auto seconds = parse_utc_time(text.substr(0, point), "%Y-%m-%dT%H:%M:%S");
    if (!seconds || point == std::string_view::npos) return 0;
    const auto milliseconds = parse_count(text.substr(point + 1, 3));
    return milliseconds ? *seconds + static_cast<Timestamp>(*milliseconds) : 0;
}

Result<Duration> parse_duration(std::string_view text) {
    using namespace std::chrono_literals;
    constexpr auto units = std::to_array<std::pair<std::string_view, Duration>>(
        {{"ms", 1ms}, {"s", 1s}, {"m", 1min}, {"h", 1h}, {"d", 24h}});
    constexpr Duration longest = std::chrono::years(10);
    double number = -1;
    const char* number_end = std::from_chars(text.data(), text.data() + text.size(), number).ptr;
    const std::string_view unit = trim({number_end, text.data() + text.size()});
    for (const auto& [name, length] : units) {
        const double milliseconds = number * static_cast<double>(length.count());
        if (unit == name && milliseconds >= 0 && milliseconds <= static_cast<double>(longest.count()))
            return Duration(std::llround(milliseconds));
    }
    return failed("'{}' is not a length of time, such as 30s, 5m, 12h or 90d", text);
}

std::string format_duration(Duration duration) {
    const auto tenths = std::max<Duration::rep>(duration.count(), 0) / 100;
    const auto seconds = tenths / 10;
    if (seconds < 10) return fmt::format("{}.{}s", seconds, tenths % 10);
    if (seconds < 60) return fmt::format("{}s", seconds);
    if (seconds < 3600) return fmt::format("{}m{:02}s", seconds / 60, seconds % 60);
    return fmt::format("{}h{:02}m", seconds / 3600, seconds / 60 % 60);
}

Duration from_minutes(double minutes) {
    constexpr double year = 365.0 * 24 * 60;
    return Duration(static_cast<Duration::rep>(std::ceil(std::min(minutes, year) * 60'000)));
}

Result<std::uint64_t> parse_count(std::string_view text) {
    std::uint64_t count = 0;
    const auto [end, problem] = std::from_chars(text.begin(), text.end(), count);
    if (problem != std::errc() || end != text.end()) return failed("'{}' is not a whole number", text);
    return count;
}

Result<std::uint64_t> parse_size(std::string_view text) {
    double amount = 0;
    const auto [end, problem] = std::from_chars(text.begin(), text.end(), amount, std::chars_format::fixed);
    const std::string suffix = fold_case(trim({end, text.end()}));
    std::string_view rest = suffix;
    if (const auto unit = rest.empty() ? std::string_view::npos : size_units.find(rest[0]);
        unit != std::string_view::npos) {
        amount *= std::pow(1024.0, static_cast<double>(unit + 1));
        rest.remove_prefix(rest.substr(1).starts_with('I') ? 2 : 1);
    }
    const bool in_range = amount >= 0 && amount < 1e18;
    if (problem != std::errc() || !in_range || (!rest.empty() && rest != "B")) {
        return failed("'{}' is not a size such as 512M or 32G", text);
    }
    return static_cast<std::uint64_t>(amount);
}

std::string format_size(std::uint64_t bytes) {
    if (bytes < 1024) return fmt::format("{} bytes", bytes);
    auto amount = static_cast<double>(bytes) / 1024;
    std::size_t unit = 0;
    for (; amount >= 1024 && unit + 1 < size_units.size(); ++unit) amount /= 1024;
    return fmt::format("{:g} {}iB", std::round(amount * 10) / 10, size_units[unit]);
}

}  // namespace ciorch
