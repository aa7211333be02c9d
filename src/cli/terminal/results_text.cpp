#include "results_text.hpp"

#include <algorithm>
#include <map>
#include <ranges>

#include "ciorch/report/export.hpp"

#include "terminal.hpp"

namespace ciorch::cli {
namespace {

constexpr std::size_t widest_grid = 40;
constexpr std::size_t most_findings = 20;
constexpr std::size_t longest_message = 300;

std::string heading(const std::string& title, const std::string& rest) {
    return fmt::format("\n{} {}\n", paint(Colour::bold, printable(title) + ":"), printable(rest));
}

/// A job and the tests that fail in the same way share a line.
std::string attribution_text(const std::vector<report::Attribution>& all, Detail detail) {
    std::vector<std::pair<const report::Attribution*, Strings>> lines;
    std::map<std::pair<std::string_view, std::string_view>, std::size_t> places;
    for (const report::Attribution& each : all) {
        const auto [place, is_new] = places.try_emplace({each.job, each.text}, lines.size());
        if (is_new) lines.emplace_back(&each, Strings());
        if (!is_new) lines[place->second].second.push_back(each.test.value_or(each.job));
    }
    const std::size_t shown = detail == Detail::brief ? most_findings : lines.size();
    std::string text;
    for (const auto& [first, others] : lines | std::views::take(shown)) {
        text += fmt::format("  {} {}\n", paint(Colour::bold, printable(report::subject_of(*first))),
                            printable(first->text));
        if (!others.empty())
            text += fmt::format("    so does {}{}\n", printable(others.front()),
                                others.size() > 1 ? ", with " + count_of(others.size() - 1, "other test") : "");
    }
    if (lines.size() > shown) text += fmt::format("  and {} more, which 'ciorch show' lists\n", lines.size() - shown);
    return text.empty() ? text : "\n" + paint(Colour::bold, "What broke") + "\n" + text;
}

std::string mark_of(char letter) {
    switch (letter) {
        case 'P': return paint(Colour::green, ".");
        case 'S': return paint(Colour::dim, "s");
        case 'N':
        case 'F': return paint(Colour::red, std::string(1, letter));
        case 'K':
        case 'R': return paint(Colour::yellow, std::string(1, letter));
        default: return paint(Colour::dim, "-");
    }
}

std::string grid_text(const report::TestGrid& grid) {
    if (grid.tests.empty() || grid.cells.size() > widest_grid) return {};
    const std::string gap(grid.cells.size() < 10 ? 1 : 2, ' ');
    std::string keys;
    std::string text = " ";
    for (std::size_t cell = 1; cell <= grid.cells.size(); ++cell) {
        keys += fmt::format("  {:>{}} = {}\n", cell, gap.size(), printable(grid.cells[cell - 1]));
        text += fmt::format(" {:>{}}", cell, gap.size());
    }
    text += "\n";
    for (const report::TestRow& test : grid.tests) {
        text += " ";
        for (const char letter : test.outcomes) text += gap + mark_of(letter);
        text += "  " + printable(test.name) + "\n";
    }
    return keys + "\n" + text +
           paint(Colour::dim,
                 "  N new failure, K already failing, F failed, R flaky, . passed, s skipped, - not reported") +
           "\n";
}

std::string failure_text(const report::TestRow& test, const report::TestGrid& grid, Detail detail) {
    Strings counts;
    for (const auto& [letter, words] :
         {std::pair('N', "new"), {'K', "already failing"}, {'F', "failed"}, {'R', "flaky"}}) {
        if (const auto count = static_cast<std::size_t>(std::ranges::count(test.outcomes, letter)); count > 0)
            counts.push_back(fmt::format("{} in {}", words, count_of(count, "cell")));
    }
    if (counts.empty()) return {};
    std::string text = fmt::format("\n  {}: {}\n", paint(Colour::bold, printable(test.name)), join(counts, ", "));
    if (!test.attribution.empty()) text += "    " + printable(test.attribution) + "\n";
    for (const report::TestMessage& each : test.messages) {
        const std::string message = printable(each.message.empty() ? each.details : each.message);
        text += fmt::format("    {} {}\n", paint(Colour::dim, "[" + printable(report::origin_of(each, grid)) + "]"),
                            detail == Detail::full ? message : abbreviate(message, longest_message));
        if (detail != Detail::full || each.details.empty()) continue;
        for (const std::string& line : split(each.details, '\n')) text += "      | " + printable(line) + "\n";
    }
    return text;
}

/// In brief, only the first rows that are worse.
std::string table_text(const report::MergedTable& table, Detail detail) {
    std::vector<Strings> lines = report::lay_out(table);
    std::vector<TableRow> rows{{std::move(lines.front())}};
    for (std::size_t row = 0; row < table.rows.size(); ++row) {
        const bool is_worse = table.rows[row].change == report::Change::worse;
        if (detail != Detail::brief || (is_worse && rows.size() <= most_findings))
            rows.push_back({std::move(lines[row + 1]), is_worse ? Colour::red : Colour::plain});
    }
    return rows.size() == 1 ? "" : format_table(rows, "  ");
}

}  // namespace

std::string results_text(const report::Results& results, Detail detail) {
    std::string text;
    for (const report::TestGrid& grid : results.tests) {
        text += heading("Tests of " + grid.job, report::summary_of(grid, detail != Detail::brief));
        if (detail == Detail::brief) continue;
        text += grid_text(grid);
        for (const report::TestRow& test : grid.tests) text += failure_text(test, grid, detail);
    }
    for (const report::MergedTable& table : results.tables) {
        text += heading("Table " + table.name, report::summary_of(table));
        for (const std::string& note : table.notes) text += "  " + printable(note) + "\n";
        text += table_text(table, detail);
    }
    text += attribution_text(results.attribution, detail);
    if (!results.notes.empty()) text += "\n";
    for (const std::string& note : results.notes) text += printable(note) + "\n";
    return text;
}

}  // namespace ciorch::cli
