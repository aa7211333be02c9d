#include "wording.hpp"

#include <algorithm>
#include <charconv>

#include "ciorch/base/conclusion.hpp"

namespace ciorch::report {

std::string_view word_for(Change change) {
    if (change == Change::uncompared) return "";
    return change == Change::added ? "new" : name_of(change);
}

const OutcomeMark& mark_for(char letter) {
    const auto* found = std::ranges::find(outcome_marks, letter, &OutcomeMark::letter);
    return found == outcome_marks.end() ? outcome_marks.back() : *found;
}

std::string legend_of(const TestGrid& grid) {
    Strings entries;
    for (const auto& mark : outcome_marks) {
        if (std::ranges::any_of(grid.tests, [&](const TestRow& test) { return test.outcomes.contains(mark.letter); }))
            entries.push_back(fmt::format("{}: {}", mark.symbol, mark.meaning));
    }
    return join(entries, "; ");
}

std::string summary_of(const TestGrid& grid, bool is_listed) {
    std::string text = fmt::format("{} passed, {} failed", grid.passed, grid.failed);
    if (grid.flaky > 0) text += fmt::format(", {} flaky", grid.flaky);
    if (grid.skipped > 0) text += fmt::format(", {} skipped", grid.skipped);
    text += '.';
    if (grid.cells_without_tests > 0)
        text += fmt::format(" {} of the {} cells reported no tests.", grid.cells_without_tests, grid.cells.size());
    if (grid.baseline) text += fmt::format(" Compared with run {}.", *grid.baseline);
    if (is_listed && grid.omitted > 0)
        text += fmt::format(" Not listed: {} with no failure.", count_of(grid.omitted, "test"));
    return text;
}

std::string summary_of(const MergedTable& table) {
    if (!table.baseline) return "There is no baseline to compare with.";
    Strings counts;
    for (const auto change : {Change::worse, Change::better, Change::same, Change::added, Change::missing}) {
        if (const auto count = std::ranges::count(table.rows, change, &MergedRow::change); count > 0)
            counts.push_back(fmt::format("{} {}", count, word_for(change)));
    }
    std::string text =
        fmt::format("Compared with run {}: {}.", *table.baseline, counts.empty() ? "no rows" : join(counts, ", "));
    const auto has_earlier_baseline = [](const MergedRow& row) {
        return std::ranges::any_of(row.metrics, [](const Measurement& each) { return each.baseline_run.has_value(); });
    };
    if (const auto count = std::ranges::count_if(table.rows, has_earlier_baseline); count > 0)
        text += fmt::format(" Earlier runs give the baseline of {} that it lacks or has declined in.",
                            count_of(static_cast<std::size_t>(count), "row"));
    for (const auto& metric : table.metrics)
        text += fmt::format(" {}: {} is better, tolerance {}{}.", metric.name,
                            metric.better == workflow::Better::higher ? "higher" : "lower", metric.tolerance,
                            metric.is_percent ? "%" : "");
    return text;
}

std::string subject_of(const Attribution& attribution) {
    return attribution.test ? attribution.job + ": " + *attribution.test : attribution.job;
}

std::string origin_of(const TestMessage& message, const TestGrid& grid) {
    const std::string& cell = grid.cells.at(message.cell);
    return message.count > 1 ? fmt::format("{} and {} more", cell, message.count - 1) : cell;
}

bool is_plain_number(std::string_view text) {
    double number = 0;
    const auto parsed = std::from_chars(text.data(), text.data() + text.size(), number);
    // The last test keeps out "-inf" and "-nan".
    return parsed.ec == std::errc() && parsed.ptr == text.data() + text.size() && text.back() >= '0' &&
           text.back() <= '9';
}

}  // namespace ciorch::report
