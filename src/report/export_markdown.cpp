#include <algorithm>

#include "ciorch/report/export.hpp"

#include "wording.hpp"

namespace ciorch::report {
namespace {

/// With more, the names make a grid too wide to read, and the columns are numbered.
constexpr std::size_t most_named_cells = 4;

bool is_markup_at(std::string_view text, std::size_t at) {
    const auto is_word = [&](std::size_t i) { return i < text.size() && is_alphanumeric(text.substr(i, 1), ""); };
    const auto before = text.substr(0, at);
    const bool ends_word = at + 1 == text.size() || text[at + 1] == ' ';
    switch (text[at]) {
        case '_': return at == 0 || !is_word(at - 1) || !is_word(at + 1);
        // Lists, rules and bare links.
        case '-':
        case '+': return at == 0 && !is_word(1);
        case '.':
        case ')':
            return before.ends_with("www") ||
                   (at > 0 && ends_word && before.find_first_not_of("0123456789") == std::string_view::npos);
        case ':': return text.substr(at).starts_with("://");
        default: return std::string_view("\\`*[]#|~$@").contains(text[at]);
    }
}

/// One line that shows as it is, anywhere in a block or a table.
std::string markdown_text(std::string_view raw) {
    const std::string line(trim(printable(raw)));
    std::string text;
    for (std::size_t i = 0; i < line.size(); ++i) {
        switch (line[i]) {
            case '&': text += "&amp;"; break;
            case '<': text += "&lt;"; break;
            case '>': text += "&gt;"; break;
            default:
                if (is_markup_at(line, i)) text += '\\';
                text += line[i];
        }
    }
    return text;
}

std::string markdown_code(std::string_view text) {
    std::size_t longest = 2;
    std::size_t run = 0;
    for (const char c : text) {
        run = c == '`' ? run + 1 : 0;
        longest = std::max(longest, run);
    }
    const std::string fence(longest + 1, '`');
    std::string block = fence + "text\n";
    while (!text.empty()) block += printable(take_line(text)) + '\n';
    return block + fence + "\n\n";
}

std::string markdown_notes(const Strings& notes) {
    std::string text;
    for (const auto& note : notes) text += fmt::format("> {}\n\n", markdown_text(note));
    return text;
}

/// The first line is the header.
std::string markdown_rows(const std::vector<Strings>& lines) {
    std::string text;
    for (const auto& line : lines) {
        for (const auto& field : line) text += fmt::format("| {} ", markdown_text(field));
        text += "|\n";
        if (&line == &lines.front()) text += fmt::format("| {} |\n", join(Strings(line.size(), "---"), " | "));
    }
    return text + '\n';
}

std::string markdown_grid(const TestGrid& grid) {
    const bool is_numbered = grid.cells.size() > most_named_cells;
    std::vector<Strings> lines{{"Test"}};
    std::string numbers;
    for (std::size_t i = 0; i < grid.cells.size(); ++i) {
        lines.front().push_back(is_numbered ? std::to_string(i + 1) : grid.cells[i]);
        if (is_numbered) numbers += fmt::format("{}. {}\n", i + 1, markdown_text(grid.cells[i]));
    }
    for (const auto& test : grid.tests) {
        auto& line = lines.emplace_back(1, test.name);
        for (const char letter : test.outcomes) line.emplace_back(mark_for(letter).symbol);
    }
    return markdown_rows(lines) + legend_of(grid) + "\n\n" + (is_numbered ? numbers + '\n' : "");
}

std::string markdown_tests(const TestGrid& grid) {
    std::string text = fmt::format("## Tests: {}\n\n{}\n\n", markdown_text(grid.job), summary_of(grid));
    if (!grid.tests.empty()) text += markdown_grid(grid);
    for (const auto& test : grid.tests) {
        if (test.messages.empty() && test.attribution.empty()) continue;
        text += fmt::format("### {}\n\n", markdown_text(test.name));
        if (!test.attribution.empty()) text += markdown_text(test.attribution) + "\n\n";
        for (const auto& message : test.messages) {
            text +=
                fmt::format("**{}**: {}\n\n", markdown_text(origin_of(message, grid)), markdown_text(message.message));
            if (!message.details.empty() && message.details != message.message) text += markdown_code(message.details);
        }
    }
    return text;
}

}  // namespace

std::string to_markdown(const Results& results) {
    std::string text = fmt::format("# {}\n\n", markdown_text(results.title)) + markdown_notes(results.notes);
    if (!results.attribution.empty()) {
        text += "## What broke\n\n";
        for (const auto& entry : results.attribution)
            text += fmt::format("- **{}**: {}\n", markdown_text(subject_of(entry)), markdown_text(entry.text));
        text += '\n';
    }
    for (const auto& grid : results.tests) text += markdown_tests(grid);
    for (const auto& table : results.tables) {
        text += fmt::format("## Table: {}\n\n{}\n\n", markdown_text(table.name), markdown_text(summary_of(table)));
        text += markdown_notes(table.notes);
        if (!table.rows.empty()) text += markdown_rows(lay_out(table));
    }
    if (results.tests.empty() && results.tables.empty()) text += "This run has no test results or tables.\n\n";
    text.pop_back();
    return text;
}

}  // namespace ciorch::report
