#include "ciorch/report/attribution.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include <fmt/core.h>

#include "support/property.hpp"

using namespace ciorch;

namespace {

using AxisCells = std::vector<workflow::Pairs>;

AxisCells every_combination(const std::vector<report::AxisTest>& axes) {
    AxisCells cells(1);
    for (const auto& [axis, values] : axes) {
        AxisCells longer;
        for (const auto& cell : cells)
            for (const auto& value : values) longer.emplace_back(cell).emplace_back(axis, value);
        cells = std::move(longer);
    }
    return cells;
}

report::Attribution attribute_outcomes(const AxisCells& cells, std::string_view outcomes) {
    std::vector<const workflow::Pairs*> pointers;
    for (const auto& cell : cells) pointers.push_back(&cell);
    return report::Attributor(pointers).attribute(outcomes);
}

bool separator_holds(const report::Separator& condition, const workflow::Pairs& cell) {
    const auto passes = [&](const report::AxisTest& test) {
        return std::ranges::any_of(
            cell, [&](const auto& pair) { return pair.first == test.axis && contains(test.values, pair.second); });
    };
    return std::ranges::any_of(condition, [&](const auto& entry) { return std::ranges::all_of(entry, passes); });
}

std::string failing_where(const AxisCells& cells, const report::Separator& fault) {
    std::string outcomes;
    for (const auto& cell : cells) outcomes += separator_holds(fault, cell) ? 'F' : 'P';
    return outcomes;
}

std::string text_for_fault(const AxisCells& cells, const report::Separator& fault) {
    return attribute_outcomes(cells, failing_where(cells, fault)).text;
}

const AxisCells& torch_cells() {
    static const auto cells = every_combination(
        {{"torch", {"1.13", "2.0"}}, {"python", {"3.8", "3.9", "3.10"}}, {"os", {"debian", "alma", "arch"}}});
    return cells;
}

/// One bit for each cell.
using CellBits = std::uint32_t;

CellBits bits_where(const AxisCells& cells, const report::Separator& condition) {
    CellBits bits = 0;
    for (std::size_t cell = 0; cell < cells.size(); ++cell)
        if (separator_holds(condition, cells[cell])) bits |= 1U << cell;
    return bits;
}

CellBits bits_among(std::string_view outcomes, std::string_view letters) {
    CellBits bits = 0;
    for (std::size_t cell = 0; cell < outcomes.size(); ++cell)
        if (letters.contains(outcomes[cell])) bits |= 1U << cell;
    return bits;
}

std::size_t separator_length(const report::Separator& condition) {
    std::size_t values = 0;
    for (const auto& entry : condition)
        for (const auto& test : entry) values += test.values.size();
    return values;
}

/// Tries every condition on the axes a to d with the values 0 to 2. An entry is a set of these 12, a bit for each.
class EveryCondition {
public:
    EveryCondition(const AxisCells& cells, std::string_view outcomes) : failed_(bits_among(outcomes, "F")) {
        const auto passed = bits_among(outcomes, "PR");
        for (unsigned entry = 1; entry < 1U << 12; ++entry) {
            if (std::popcount(entry) > 4 || tests_of(entry).size() > 3) continue;
            const auto bits = bits_where(cells, {tests_of(entry)});
            if ((bits & passed) == 0 && (bits & failed_) != 0) entries_[entry] = bits & failed_;
        }
    }

    /// Those that fit with exactly so many values.
    std::size_t count(int values, bool several_entries) {
        several_entries_ = several_entries;
        return count_from(0, values, {});
    }

private:
    static std::vector<report::AxisTest> tests_of(unsigned entry) {
        std::vector<report::AxisTest> tests;
        for (unsigned axis = 0; axis < 4; ++axis) {
            Strings values;
            for (unsigned value = 0; value < 3; ++value)
                if ((entry >> ((axis * 3) + value)) & 1U) values.push_back(std::to_string(value));
            if (!values.empty()) tests.push_back({std::string(1, "abcd"[axis]), values});
        }
        return tests;
    }

    bool covers(const std::vector<unsigned>& chosen) const {
        CellBits bits = 0;
        for (const auto entry : chosen)
            if (entries_.contains(entry)) bits |= entries_.at(entry);
        return bits == failed_;
    }

    bool is_proper(const std::vector<unsigned>& chosen) const {
        Strings lone_axes;
        for (std::size_t index = 0; index < chosen.size(); ++index) {
            const auto tests = tests_of(chosen[index]);
            if (tests.size() == 1 && contains(lone_axes, tests[0].axis)) return false;
            if (tests.size() == 1) lone_axes.push_back(tests[0].axis);
            if (tests.size() > 1 && chosen.size() > 1 && std::popcount(entries_.at(chosen[index])) < 2) return false;
            for (unsigned bit = 1; bit < 1U << 12; bit <<= 1U) {
                auto shorter = chosen;
                shorter[index] &= ~bit;
                if (shorter != chosen && covers(shorter)) return false;
            }
        }
        return true;
    }

    std::size_t count_from(unsigned after, int values, const std::vector<unsigned>& chosen) const {
        if (values == 0) return (chosen.size() > 1) == several_entries_ && covers(chosen) && is_proper(chosen) ? 1 : 0;
        std::size_t total = 0;
        for (auto next = entries_.upper_bound(after); next != entries_.end(); ++next) {
            if (std::popcount(next->first) > values) continue;
            auto longer = chosen;
            longer.push_back(next->first);
            total += count_from(next->first, values - std::popcount(next->first), longer);
        }
        return total;
    }

    CellBits failed_;
    /// Those that hold for no passed cell, with the failed cells for which they do.
    std::map<unsigned, CellBits> entries_;
    bool several_entries_ = false;
};

AxisCells any_axis_cells() {
    AxisCells cells(2 + any_below(24));
    for (auto& cell : cells)
        for (const auto* axis : {"a", "b", "c", "d"})
            if (any_below(12) > 0) cell.emplace_back(axis, std::to_string(any_below(3)));
    return cells;
}

/// A planted fault with a little noise, and at least one failure and one pass.
std::string any_cell_outcomes(const AxisCells& cells) {
    report::Separator fault(1 + any_below(2));
    for (auto& entry : fault)
        for (auto tests = 1 + any_below(2); entry.size() < tests;)
            entry.push_back({std::string(1, "abcd"[any_below(4)]), {std::to_string(any_below(3))}});
    auto outcomes = failing_where(cells, fault);
    for (auto& outcome : outcomes)
        if (any_below(6) == 0) outcome = "FPRS-"[any_below(5)];
    if (!outcomes.contains('F')) outcomes.front() = 'F';
    RC_PRE(outcomes.contains('P'));
    return outcomes;
}

}  // namespace

TEST_CASE("attribution names the values that separate failing cells from passing ones") {
    const auto& cells = torch_cells();
    CHECK(text_for_fault(cells, {{{"torch", {"2.0"}}, {"python", {"3.8"}}}}) ==
          "fails in all 3 cells with torch=2.0 and python=3.8, passes in the other 15");
    CHECK(text_for_fault(cells, {{{"python", {"3.8", "3.10"}}, {"os", {"arch"}}}}) ==
          "fails in all 4 cells with python in {3.8, 3.10} and os=arch, passes in the other 14");
    CHECK(text_for_fault(cells, {{{"os", {"alma"}}}, {{"torch", {"2.0"}}, {"python", {"3.8"}}}}) ==
          "fails in all 8 cells with (torch=2.0 and python=3.8) or os=alma, passes in the other 10");
    CHECK(text_for_fault(cells, {{{"torch", {"2.0"}}, {"python", {"3.9"}}, {"os", {"arch"}}}}) ==
          "fails in the only cell with torch=2.0 and python=3.9 and os=arch, passes in the other 17");
}

TEST_CASE("attribution claims nothing about unknown cells") {
    const auto cells = every_combination({{"a", {"1", "2"}}, {"b", {"x", "y", "z"}}});
    CHECK(attribute_outcomes(cells, "FF-PRP").text ==
          "fails in 2 of the 3 cells with a=1 (1 unknown), passes in the other 3");
    CHECK(attribute_outcomes(cells, "FFFPS-").text ==
          "fails in all 3 cells with a=1, passes in 1 of the other 3 (2 unknown)");
    CHECK(attribute_outcomes(cells, "FFFFS-").text == "fails in 4 of the 6 cells (2 unknown)");
    CHECK(attribute_outcomes(cells, "F---P-").text ==
          "fails in 1 of 6 cells, passes in 1 (4 unknown); several conditions fit equally: a=1; b=x");
}

TEST_CASE("attribution says when no cell passes") {
    const auto everywhere = attribute_outcomes(torch_cells(), std::string(18, 'F'));
    CHECK(everywhere.finding == report::Finding::everywhere);
    CHECK(everywhere.text == "fails in all 18 cells");
    CHECK(attribute_outcomes({{}}, "F").text == "fails in the only cell");
}

TEST_CASE("attribution does not explain isolated failures") {
    const auto cells = every_combination({{"a", {"1", "2", "3"}}, {"b", {"x", "y", "z"}}});
    CHECK(attribute_outcomes(cells, "FPPPFPPPP").text == "fails in 2 of 9 cells, passes in 7; no short condition fits");
    CHECK(attribute_outcomes({{{"a", "1"}}, {{"a", "1"}}}, "FP").finding == report::Finding::none);
}

TEST_CASE("attribution copes with cells that lack an axis") {
    const AxisCells cells{{{"cc", "gcc"}}, {{"cc", "gcc"}, {"flags", "-O2 -g"}}};
    CHECK(attribute_outcomes(cells, "PF").text ==
          "fails in the only cell with flags='-O2 -g', passes in the other one");
    CHECK(attribute_outcomes(cells, "FP").finding == report::Finding::none);
}

TEST_CASE("attribution lists only a few of many conditions, and admits a search that it cut short") {
    AxisCells cells(8);
    for (std::size_t cell = 0; cell < cells.size(); ++cell)
        for (int axis = 0; axis < 24; ++axis) cells[cell].emplace_back(fmt::format("k{}", axis), std::to_string(cell));
    CHECK_THAT(attribute_outcomes(cells, "FPPPPPPP").text, has("fit equally: k0=0; k1=0; k2=0; and more"));
    CHECK_THAT(attribute_outcomes(cells, "FFFFPPPP").text, has("fit equally: k0 in {0, 1, 2, 3}; k1 in"));
    CHECK_THAT(attribute_outcomes(cells, "FFFFFPPP").text, has("too many axes to try every short condition"));
}

TEST_CASE("attribution handles a run's limit of cells, with an axis that differs in each") {
    const Strings digits{"0", "1", "2", "3", "4", "5", "6", "7", "8", "9"};
    auto cells = every_combination({{"a", digits}, {"b", digits}, {"c", digits}, {"d", digits}, {"e", digits}});
    for (std::size_t cell = 0; cell < cells.size(); ++cell) cells[cell].emplace_back("shard", std::to_string(cell));
    CHECK(text_for_fault(cells, {{{"b", {"3"}}, {"e", {"7"}}}}) ==
          "fails in all 1000 cells with b=3 and e=7, passes in the other 99000");
}

TEST_CASE("a stated attribution is always true of the cells") {
    CHECK(rc::check([] {
        const auto cells = any_axis_cells();
        const auto outcomes = any_cell_outcomes(cells);
        const auto failed = bits_among(outcomes, "F");
        const auto passed = bits_among(outcomes, "PR");
        const auto attribution = attribute_outcomes(cells, outcomes);
        RC_ASSERT(std::cmp_equal(attribution.failed, std::popcount(failed)));
        RC_ASSERT(std::cmp_equal(attribution.passed, std::popcount(passed)));
        RC_ASSERT(attribution.failed + attribution.passed + attribution.unknown == cells.size());
        for (const auto& condition : attribution.conditions)
            RC_ASSERT((bits_where(cells, condition) & (failed | passed)) == failed);
        if (attribution.finding != report::Finding::found) return;

        const auto inside = bits_where(cells, attribution.conditions.front());
        const auto& text = attribution.text;
        RC_ASSERT((text.starts_with("fails in all") || text.starts_with("fails in the only")) == (inside == failed));
        RC_ASSERT(text.contains("passes in the other") == std::cmp_equal(std::popcount(inside | passed), cells.size()));
        if (std::popcount(inside) > 1) RC_ASSERT(text.contains(fmt::format(" {} cells with", std::popcount(inside))));
    }));
}

TEST_CASE("a stated attribution is the shortest, and says whether it is the only one") {
    CHECK(rc::check([] {
        const auto cells = any_axis_cells();
        const auto outcomes = any_cell_outcomes(cells);
        const auto attribution = attribute_outcomes(cells, outcomes);
        EveryCondition every(cells, outcomes);
        for (int values = 1; values <= 4; ++values) {
            for (const bool several_entries : {false, true}) {
                const auto fitting = every.count(values, several_entries);
                if (fitting == 0) continue;
                RC_ASSERT(attribution.finding == (fitting == 1 ? report::Finding::found : report::Finding::several));
                RC_ASSERT(attribution.conditions.size() == std::min<std::size_t>(fitting, 3));
                for (const auto& condition : attribution.conditions) {
                    RC_ASSERT(std::cmp_equal(separator_length(condition), values));
                    RC_ASSERT((condition.size() > 1) == several_entries);
                }
                return;
            }
        }
        RC_ASSERT(attribution.finding == report::Finding::none);
    }));
}
