#include <algorithm>

#include "ciorch/report/export.hpp"

#include "wording.hpp"

namespace ciorch::report {
namespace {

/// With more, the names of a grid's cells stand upright.
constexpr std::size_t most_level_cells = 4;

constexpr std::string_view page_head = R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy"
 content="default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<style>
:root { color-scheme: light dark; --page: #fff; --panel: #f5f6f8; --line: #d8dce2; --text: #1c2128; --faint: #59626e;
  --bad: #b3202c; --bad-fill: #fdecec; --good: #17692f; --odd: #7d5400; --odd-fill: #fff6da; }
@media (prefers-color-scheme: dark) {
  :root { --page: #12151a; --panel: #1b2027; --line: #343b45; --text: #e4e8ee; --faint: #9aa4b1;
    --bad: #ff9492; --bad-fill: #3a1a1e; --good: #6bd385; --odd: #e8bd54; --odd-fill: #322a14; }
}
body { margin: 0 auto; max-width: 80rem; padding: 1.5rem 1.25rem 4rem; background: var(--page); color: var(--text);
  font: 15px/1.5 system-ui, sans-serif; overflow-wrap: break-word; }
h1 { font-size: 1.6rem; margin: 0 0 1rem; }
h2 { font-size: 1.2rem; margin: 2.25rem 0 .5rem; padding-bottom: .3rem; border-bottom: 1px solid var(--line); }
h3 { font: 600 .95rem ui-monospace, monospace; margin: 1.5rem 0 .25rem; }
p { margin: .5rem 0; }
a { color: inherit; }
.faint, .S, .absent { color: var(--faint); }
.note { padding: .5rem .75rem; border-left: 4px solid var(--odd); background: var(--odd-fill); }
.scroll { overflow: auto; max-height: 85vh; width: fit-content; max-width: 100%; margin: .75rem 0;
  border: 1px solid var(--line); border-radius: 6px; }
table { border-spacing: 0; font-size: .9rem; font-variant-numeric: tabular-nums; }
th, td { padding: .3rem .7rem; text-align: left; }
tbody th, td { border-top: 1px solid var(--line); }
thead th { position: sticky; top: 0; z-index: 1; background: var(--panel); vertical-align: bottom; }
tbody th { position: sticky; left: 0; background: var(--page); font: .85rem ui-monospace, monospace; }
.grid td, .grid thead th + th { text-align: center; }
.grid td { white-space: nowrap; }
.upright thead th + th span { writing-mode: vertical-rl; transform: rotate(180deg); display: inline-block;
  max-height: 18rem; text-align: left; font-weight: 400; }
.number { text-align: right; }
.N, .K, .F, .worse { color: var(--bad); background: var(--bad-fill); }
.N, .worse td:last-child { font-weight: 700; }
.P, .better td:last-child { color: var(--good); }
.R, .missing { color: var(--odd); background: var(--odd-fill); }
.new td:last-child { font-style: italic; }
.message { margin: .4rem 0; padding: .45rem .75rem; background: var(--panel); border-radius: 6px; }
summary { cursor: pointer; }
pre { margin: .5rem 0 0; max-height: 30rem; overflow: auto; font: .82rem/1.4 ui-monospace, monospace; }
@media print { .scroll, pre { max-height: none; overflow: visible; } }
</style>
)";

/// Safe in an element and in a quoted attribute.
std::string html_text(std::string_view raw) {
    std::string text;
    for (bool is_first = true; !raw.empty(); is_first = false) {
        if (!is_first) text += '\n';
        for (const char c : printable(take_line(raw))) {
            switch (c) {
                case '&': text += "&amp;"; break;
                case '<': text += "&lt;"; break;
                case '>': text += "&gt;"; break;
                case '"': text += "&quot;"; break;
                case '\'': text += "&#39;"; break;
                default: text += c;
            }
        }
    }
    return text;
}

std::string html_notes(const Strings& notes) {
    std::string html;
    for (const auto& note : notes) html += fmt::format("<p class=\"note\">{}</p>\n", html_text(note));
    return html;
}

std::string html_frame(std::string_view classes, std::string_view header, std::string_view rows) {
    return fmt::format(
        "<div class=\"scroll\" tabindex=\"0\"><table class=\"{}\">\n<thead><tr>{}</tr></thead>\n<tbody>\n{}</tbody>\n"
        "</table></div>\n",
        classes, header, rows);
}

std::string html_marks(const TestRow& test) {
    std::string html;
    for (const char letter : test.outcomes) {
        const auto& mark = mark_for(letter);
        html += fmt::format(R"(<td class="{}" title="{}">{}</td>)",
                            mark.letter == '-' ? "absent" : std::string(1, mark.letter), mark.meaning, mark.symbol);
    }
    return html;
}

std::string html_messages(const TestRow& test, const TestGrid& grid) {
    std::string html = test.attribution.empty() ? "" : fmt::format("<p>{}</p>\n", html_text(test.attribution));
    for (const auto& message : test.messages) {
        const std::string line =
            fmt::format("<b>{}</b>: {}", html_text(origin_of(message, grid)), html_text(message.message));
        if (message.details.empty() || message.details == message.message) {
            html += fmt::format("<p class=\"message\">{}</p>\n", line);
        } else {
            html += fmt::format("<details class=\"message\"><summary>{}</summary><pre>{}</pre></details>\n", line,
                                html_text(message.details));
        }
    }
    return html;
}

/// `number` keeps the anchors of the page's grids apart.
std::string html_tests(const TestGrid& grid, std::size_t number) {
    std::string html = fmt::format("<h2>Tests: {}</h2>\n<p>{}</p>\n", html_text(grid.job), summary_of(grid));
    if (grid.tests.empty()) return html;
    std::string header = R"(<th scope="col">Test</th>)";
    for (const auto& cell : grid.cells)
        header += fmt::format(R"(<th scope="col"><span>{}</span></th>)", html_text(cell));
    std::string rows;
    std::string sections;
    for (std::size_t i = 0; i < grid.tests.size(); ++i) {
        std::string name = html_text(grid.tests[i].name);
        if (const auto messages = html_messages(grid.tests[i], grid); !messages.empty()) {
            sections += fmt::format("<h3 id=\"test-{}-{}\">{}</h3>\n{}", number, i, name, messages);
            name = fmt::format(R"(<a href="#test-{}-{}">{}</a>)", number, i, name);
        }
        rows += fmt::format("<tr><th scope=\"row\">{}</th>{}</tr>\n", name, html_marks(grid.tests[i]));
    }
    html += html_frame(grid.cells.size() > most_level_cells ? "grid upright" : "grid", header, rows);
    return html + fmt::format("<p class=\"faint\">{}</p>\n", legend_of(grid)) + sections;
}

std::string html_table(const MergedTable& table) {
    std::string html = fmt::format("<h2>Table: {}</h2>\n<p>{}</p>\n{}", html_text(table.name),
                                   html_text(summary_of(table)), html_notes(table.notes));
    if (table.rows.empty()) return html;
    const auto lines = lay_out(table);
    std::vector<std::string_view> alignments;
    std::string header;
    for (std::size_t column = 0; column < lines.front().size(); ++column) {
        const bool is_numeric = std::all_of(lines.begin() + 1, lines.end(), [&](const Strings& line) {
            return line[column].empty() || is_plain_number(line[column]);
        });
        alignments.emplace_back(is_numeric ? R"( class="number")" : "");
        header += fmt::format(R"(<th scope="col"{}>{}</th>)", alignments.back(), html_text(lines.front()[column]));
    }
    std::string rows;
    for (std::size_t i = 0; i < table.rows.size(); ++i) {
        rows += fmt::format(R"(<tr class="{}">)", word_for(table.rows[i].change));
        for (std::size_t column = 0; column < alignments.size(); ++column)
            rows += fmt::format("<td{}>{}</td>", alignments[column], html_text(lines[i + 1][column]));
        rows += "</tr>\n";
    }
    return html + html_frame("measurements", header, rows);
}

}  // namespace

std::string to_html(const Results& results) {
    std::string html = fmt::format("{0}<title>{1}</title>\n</head>\n<body>\n<main>\n<h1>{1}</h1>\n{2}", page_head,
                                   html_text(results.title), html_notes(results.notes));
    if (!results.attribution.empty()) {
        html += "<h2>What broke</h2>\n<ul>\n";
        for (const auto& entry : results.attribution)
            html += fmt::format("<li><b>{}</b>: {}</li>\n", html_text(subject_of(entry)), html_text(entry.text));
        html += "</ul>\n";
    }
    for (std::size_t i = 0; i < results.tests.size(); ++i) html += html_tests(results.tests[i], i);
    for (const auto& table : results.tables) html += html_table(table);
    if (results.tests.empty() && results.tables.empty()) html += "<p>This run has no test results or tables.</p>\n";
    return html + "</main>\n</body>\n</html>\n";
}

}  // namespace ciorch::report
