// The words that the exports share.
#pragma once

#include <array>

#include "ciorch/report/export.hpp"

namespace ciorch::report {

std::string_view word_for(Change change);

/// How a letter of TestRow::outcomes is shown.
struct OutcomeMark {
    char letter = '-';
    std::string_view symbol;
    std::string_view meaning;
};

inline constexpr std::array<OutcomeMark, 7> outcome_marks{{
    {'N', "✗ new", "new failure"},
    {'K', "✗ known", "already failing"},
    {'F', "✗", "failed"},
    {'R', "↻", "flaky"},
    {'P', "✓", "passed"},
    {'S', "○", "skipped"},
    {'-', "·", "not reported"},
}};

const OutcomeMark& mark_for(char letter);

/// The marks that occur in `grid`, each with its meaning.
std::string legend_of(const TestGrid& grid);

/// Such as "-1.5e3", which is a number to every spreadsheet.
bool is_plain_number(std::string_view text);

}  // namespace ciorch::report
