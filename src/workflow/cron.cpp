#include "ciorch/workflow/cron.hpp"

#include <algorithm>
#include <array>
#include <bitset>
#include <cctype>

#include <absl/time/time.h>

namespace ciorch::workflow {
namespace {

struct CronField {
    std::string_view name;
    std::size_t lowest;
    std::size_t highest;
    /// Three letters each, from `lowest` on.
    std::string_view words;
};

constexpr std::array<CronField, 5> cron_fields{{
    {"minute", 0, 59},
    {"hour", 0, 23},
    {"day of the month", 1, 31},
    {"month", 1, 12, "JAN FEB MAR APR MAY JUN JUL AUG SEP OCT NOV DEC"},
    {"day of the week", 0, 6, "SUN MON TUE WED THU FRI SAT"},
}};

struct CronValues {
    std::bitset<60> values;
    /// Written as `*`, which for the two fields of days is not the same as listing all values.
    bool is_any = false;

    bool has(int value) const { return values.test(static_cast<std::size_t>(value)); }
};

using Cron = std::array<CronValues, cron_fields.size()>;

std::optional<std::size_t> read_cron_value(const std::string& text, const CronField& field) {
    if (const auto number = parse_count(text)) {
        if (*number < field.lowest || *number > field.highest) return std::nullopt;
        return *number;
    }
    const Strings words = split(field.words, ' ');
    const auto word = std::ranges::find(words, fold_case(text));
    if (text.empty() || word == words.end()) return std::nullopt;
    return field.lowest + static_cast<std::size_t>(word - words.begin());
}

/// False for an item that is not valid. `20/15` goes on to the field's end, and `FRI-MON` wraps around it.
bool add_cron_item(const std::string& item, const CronField& field, CronValues& chosen) {
    const Strings stepped = split(item, '/');
    const Strings ends = split(stepped[0], '-');
    const std::uint64_t step = stepped.size() == 2 ? parse_count(stepped[1]).value_or(0) : 1;
    if (stepped.size() > 2 || ends.size() > 2 || step == 0) return false;

    const bool is_star = stepped[0] == "*";
    const bool is_open = is_star || (ends.size() == 1 && stepped.size() == 2);
    const auto first = is_star ? field.lowest : read_cron_value(ends.front(), field);
    const auto last = is_open ? field.highest : read_cron_value(ends.back(), field);
    if (!first || !last) return false;

    const std::size_t size = field.highest - field.lowest + 1;
    for (std::size_t offset = 0; offset <= (*last + size - *first) % size; offset += step) {
        chosen.values.set(field.lowest + ((*first - field.lowest + offset) % size));
    }
    chosen.is_any = chosen.is_any || (is_star && step == 1);
    return true;
}

Result<Cron> parse_cron(std::string_view line) {
    Strings words = split(trim(line), ' ');
    std::erase(words, "");
    if (words.size() != cron_fields.size()) return failed("a cron line has 5 fields, not {}", words.size());
    Cron cron;
    for (std::size_t i = 0; i < cron_fields.size(); ++i) {
        const CronField& field = cron_fields.at(i);
        for (const auto& item : split(words[i], ',')) {
            if (add_cron_item(item, field, cron.at(i))) continue;
            return failed("'{}' is not a valid {} ({}-{})", item, field.name, field.lowest, field.highest);
        }
    }
    return cron;
}

/// Abseil would also take the path of any file, and the machine's own `localtime`.
bool is_zone_name(std::string_view name) {
    return std::isupper(static_cast<unsigned char>(name.front())) != 0 && is_alphanumeric(name, "/_+-");
}

Result<absl::TimeZone> load_zone(const std::string& name) {
    absl::TimeZone zone = absl::UTCTimeZone();
    if (name.empty() || (is_zone_name(name) && absl::LoadTimeZone(name, &zone))) return zone;
    if (!has_time_zones()) return failed("the time zone '{}' needs tzdata, which is not installed", name);
    return failed("unknown time zone '{}'; expected an IANA name such as Europe/Berlin", name);
}

bool is_due_on(const Cron& cron, absl::CivilDay day) {
    const auto& [minutes, hours, dates, months, weekdays] = cron;
    const bool by_date = dates.has(day.day());
    const bool by_weekday = weekdays.has((static_cast<int>(absl::GetWeekday(day)) + 1) % 7);  // Abseil's 0 is Monday
    return months.has(day.month()) && (dates.is_any || weekdays.is_any ? by_date && by_weekday : by_date || by_weekday);
}

}  // namespace

Result<std::optional<Timestamp>> next_due(const Schedule& schedule, Timestamp after) {
    const auto cron = parse_cron(schedule.cron);
    if (!cron) return std::unexpected(cron.error());
    const auto zone = load_zone(schedule.timezone);
    if (!zone) return std::unexpected(zone.error());

    const auto& [minutes, hours, dates, months, weekdays] = *cron;
    absl::CivilMinute local = absl::ToCivilMinute(absl::FromUnixMillis(after), *zone);
    // The rarest day is February 29, which can be eight years away.
    const absl::CivilYear end = absl::CivilYear(local) + 9;
    while (local < end) {
        if (!is_due_on(*cron, absl::CivilDay(local))) {
            local = absl::CivilDay(local) + 1;
            continue;
        }
        if (hours.has(local.hour()) && minutes.has(local.minute())) {
            const Timestamp due = absl::ToUnixMillis(absl::FromCivil(local, *zone));
            if (due > after) return due;
        }
        ++local;
    }
    return std::nullopt;
}

Result<void> check_cron(std::string_view line) {
    if (const auto cron = parse_cron(line); !cron) return std::unexpected(cron.error());
    return {};
}

Result<void> check_time_zone(const std::string& name) {
    if (const auto zone = load_zone(name); !zone) return std::unexpected(zone.error());
    return {};
}

bool has_time_zones() {
    absl::TimeZone zone;
    return absl::LoadTimeZone("Europe/London", &zone);
}

}  // namespace ciorch::workflow
