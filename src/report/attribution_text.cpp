#include "attribution_text.hpp"

#include <fmt/core.h>

namespace ciorch::report {
namespace {

std::string axis_test_text(const AxisTest& test) {
    Strings values;
    for (const auto& value : test.values) {
        const bool is_one_word = !value.empty() && value.find_first_of(" ,;") == std::string::npos;
        values.push_back(is_one_word ? printable(value) : fmt::format("'{}'", printable(value)));
    }
    if (values.size() == 1) return fmt::format("{}={}", printable(test.axis), values.front());
    return fmt::format("{} in {{{}}}", printable(test.axis), join(values, ", "));
}

std::string separator_text(const Separator& condition) {
    Strings entries;
    for (const auto& entry : condition) {
        const auto text = join(map_items(entry, axis_test_text), " and ");
        entries.push_back(condition.size() > 1 && entry.size() > 1 ? "(" + text + ")" : text);
    }
    return join(entries, " or ");
}

std::string unknown_note(std::size_t unknown) {
    return unknown == 0 ? "" : fmt::format(" ({} unknown)", unknown);
}

std::string failing_cells_text(std::size_t failed, std::size_t unknown) {
    if (unknown > 0) return fmt::format("fails in {} of the {} cells", failed, failed + unknown);
    return failed == 1 ? "fails in the only cell" : fmt::format("fails in all {} cells", failed);
}

std::string other_cells_text(std::size_t passed, std::size_t unknown) {
    if (unknown > 0)
        return fmt::format("passes in {} of the other {}{}", passed, passed + unknown, unknown_note(unknown));
    return passed == 1 ? "passes in the other one" : fmt::format("passes in the other {}", passed);
}

std::string outcome_counts_text(const Attribution& attribution) {
    return fmt::format("fails in {} of {} cells, passes in {}{}", attribution.failed,
                       attribution.failed + attribution.passed + attribution.unknown, attribution.passed,
                       unknown_note(attribution.unknown));
}

}  // namespace

std::string attribution_text(const Attribution& attribution, const AttributionDetails& details) {
    const Strings conditions = map_items(attribution.conditions, separator_text);
    switch (attribution.finding) {
        case Finding::found:
            return fmt::format("{} with {}{}, {}", failing_cells_text(attribution.failed, details.unknown_inside),
                               conditions.front(), unknown_note(details.unknown_inside),
                               other_cells_text(attribution.passed, attribution.unknown - details.unknown_inside));
        case Finding::several:
            return fmt::format("{}; several conditions fit equally: {}{}", outcome_counts_text(attribution),
                               join(conditions, "; "), details.has_more ? "; and more" : "");
        case Finding::everywhere:
            return failing_cells_text(attribution.failed, attribution.unknown) + unknown_note(attribution.unknown);
        case Finding::none: break;
    }
    return outcome_counts_text(attribution) +
           (details.cut_short ? "; there are too many axes to try every short condition, and none that was tried fits"
                              : "; no short condition fits");
}

}  // namespace ciorch::report
