#include "ciorch/report/attribution.hpp"

#include <algorithm>
#include <array>
#include <set>
#include <span>
#include <unordered_map>

#include <boost/container/static_vector.hpp>
#include <boost/dynamic_bitset.hpp>

#include "ciorch/report/junit.hpp"

#include "attribution_text.hpp"

namespace ciorch::report {

/// Builds conditions from the failed cells: the first that a condition misses has to join one of its terms, or start
/// a new one. Each such step adds a value, so the search is shallow, and it ends at a term that holds for a passed
/// cell.
class Attributor::Search {
public:
    Search(const Attributor& matrix, std::string_view outcomes)
        : matrix_(matrix), failed_(outcomes.size()), passed_(outcomes.size()), cells_with_(matrix.literals_.size()) {
        for (std::size_t cell = 0; cell < outcomes.size(); ++cell) {
            const auto outcome = static_cast<TestOutcome>(outcomes[cell]);
            if (outcome == TestOutcome::failed) failed_.set(cell);
            if (outcome == TestOutcome::passed || outcome == TestOutcome::flaky) passed_.set(cell);
        }
    }

    Attribution run() {
        Attribution result{.failed = failed_.count(), .passed = passed_.count()};
        result.unknown = failed_.size() - result.failed - result.passed;
        if (passed_.none())
            result.finding = Finding::everywhere;
        else if (failed_.any())
            find_shortest();

        AttributionDetails details{.has_more = found_.size() > most_listed, .cut_short = tries_ >= most_tries};
        if (!found_.empty()) {
            result.finding = found_.size() == 1 ? Finding::found : Finding::several;
            details.unknown_inside = count_cells(*found_.begin()) - result.failed;
        }
        for (const auto& condition : found_)
            if (result.conditions.size() < most_listed) result.conditions.push_back(spelled_out(condition));
        result.text = attribution_text(result, details);
        return result;
    }

private:
    static constexpr std::size_t most_values = 4;
    static constexpr std::size_t most_axes = 3;
    static constexpr std::size_t most_listed = 3;
    /// The work grows with the fourth power of the number of axes. A dozen stay below this.
    static constexpr std::size_t most_tries = 100'000;

    using Cells = boost::dynamic_bitset<>;
    /// Sorted literals. It holds for a cell that has one of them on each of their axes.
    using Term = boost::container::static_vector<std::size_t, most_values>;
    using Condition = std::vector<Term>;

    void find_shortest() {
        for (std::size_t values = 1; values <= most_values; ++values) {
            for (const bool allows_several_terms : {false, true}) {
                allows_several_terms_ = allows_several_terms;
                missed_[values] = failed_;
                cover_missed(values);
                if (!found_.empty()) return;
            }
        }
    }

    bool is_over() const { return found_.size() > most_listed || tries_ >= most_tries; }
    std::size_t axis_of(std::size_t literal) const { return matrix_.literals_[literal].axis; }
    bool has_one_axis(const Term& term) const { return axis_of(term.front()) == axis_of(term.back()); }

    /// `spare` is the number of values that `terms_` may still gain.
    void cover_missed(std::size_t spare) {
        const auto cell = missed_[spare].find_first();
        if (cell == Cells::npos) record();
        if (cell == Cells::npos || spare == 0) return;
        const auto& literals = matrix_.literals_of_cell_[cell];
        for (std::size_t term = 0; term < terms_.size(); ++term) widen_term(term, literals, spare);
        if (!terms_.empty() && !allows_several_terms_) return;
        terms_.emplace_back();
        start_term(literals, spare);
        terms_.pop_back();
    }

    /// Adds to a term what it needs to hold for a cell with `literals`.
    void widen_term(std::size_t index, std::span<const std::size_t> literals, std::size_t spare) {
        const Term before = terms_[index];
        Term after = before;
        for (const auto held : before) {
            const auto own =
                std::ranges::find(literals, axis_of(held), [&](std::size_t each) { return axis_of(each); });
            if (own == literals.end()) return;
            if (std::ranges::binary_search(after, *own)) continue;
            if (after.size() == before.size() + spare) return;
            after.insert(std::ranges::upper_bound(after, *own), *own);
        }
        terms_[index] = after;
        follow(index, spare, spare - (after.size() - before.size()));
        terms_[index] = before;
    }

    /// Tries each choice among `literals` as the rest of the last term.
    void start_term(std::span<const std::size_t> literals, std::size_t spare) {
        const auto index = terms_.size() - 1;
        for (std::size_t next = 0; next < literals.size() && !is_over(); ++next) {
            if (passed_.is_subset_of(cells_with(literals[next]))) continue;
            terms_[index].push_back(literals[next]);
            const auto size = terms_[index].size();
            if (!repeats_axis(index)) follow(index, spare, spare - size);
            if (size < std::min(spare, most_axes)) start_term(literals.subspan(next + 1), spare);
            terms_[index].pop_back();
        }
    }

    /// `a=1 or a=2` is reached by widening `a=1`.
    bool repeats_axis(std::size_t index) const {
        const auto& term = terms_[index];
        return term.size() == 1 && std::ranges::any_of(std::span(terms_).first(index), [&](const Term& earlier) {
                   return has_one_axis(earlier) && axis_of(earlier.front()) == axis_of(term.front());
               });
    }

    /// Goes on from a term that has just changed, unless it holds for a passed cell.
    void follow(std::size_t index, std::size_t spare_before, std::size_t spare) {
        ++tries_;
        const auto& cells = cells_of(terms_[index]);
        if (cells.intersects(passed_)) return;
        missed_[spare] = missed_[spare_before];
        missed_[spare] -= cells;
        cover_missed(spare);
    }

    /// Whether the term matches only one failed cell, not counting values that the other terms already cover.
    bool matches_one_failure(const Term& term) {
        if (has_one_axis(term)) return false;
        Cells own = cells_of(term) & failed_;
        if (own.count() < 2) return true;
        for (const auto& other : terms_)
            if (&other != &term) own -= cells_of(other);
        return std::ranges::any_of(term, [&](std::size_t literal) { return !own.intersects(cells_with(literal)); });
    }

    void record() {
        if (terms_.size() > 1 &&
            std::ranges::any_of(terms_, [&](const Term& each) { return matches_one_failure(each); }))
            return;
        auto sorted = terms_;
        std::ranges::sort(sorted, std::less());
        found_.insert(std::move(sorted));
    }

    /// Made on demand, since an axis may have as many values as there are cells.
    const Cells& cells_with(std::size_t literal) {
        auto& cells = cells_with_[literal];
        if (cells.empty()) {
            cells.resize(failed_.size());
            for (const auto cell : matrix_.literals_[literal].cells) cells.set(cell);
        }
        return cells;
    }

    /// Valid until the next call.
    const Cells& cells_of(const Term& term) {
        for (std::size_t next = 0; next < term.size();) {
            const bool is_first = next == 0;
            const auto axis = axis_of(term[next]);
            on_axis_ = cells_with(term[next++]);
            while (next < term.size() && axis_of(term[next]) == axis) on_axis_ |= cells_with(term[next++]);
            if (is_first)
                in_term_.swap(on_axis_);
            else
                in_term_ &= on_axis_;
        }
        return in_term_;
    }

    std::size_t count_cells(const Condition& condition) {
        Cells cells(failed_.size());
        for (const auto& term : condition) cells |= cells_of(term);
        return cells.count();
    }

    Separator spelled_out(const Condition& condition) const {
        Separator separator;
        for (const auto& term : condition) {
            auto& tests = separator.emplace_back();
            for (const auto literal : term) {
                const auto& axis = matrix_.axes_[axis_of(literal)];
                if (tests.empty() || tests.back().axis != axis) tests.push_back({axis, {}});
                tests.back().values.push_back(matrix_.literals_[literal].value);
            }
        }
        return separator;
    }

    const Attributor& matrix_;
    Cells failed_;
    Cells passed_;
    std::vector<Cells> cells_with_;
    Cells on_axis_;
    Cells in_term_;

    bool allows_several_terms_ = false;
    Condition terms_;
    /// The failed cells that `terms_` missed when it had so many values to spare.
    std::array<Cells, most_values + 1> missed_;
    std::size_t tries_ = 0;
    std::set<Condition> found_;
};

Attributor::Attributor(const std::vector<const workflow::Pairs*>& cells) : literals_of_cell_(cells.size()) {
    using Positions = std::unordered_map<std::string_view, std::size_t>;
    Positions axis_named;
    std::vector<Positions> literal_named;
    for (std::size_t cell = 0; cell < cells.size(); ++cell) {
        for (const auto& [name, value] : *cells[cell]) {
            const auto axis = axis_named.try_emplace(name, axes_.size()).first->second;
            if (axis == axes_.size()) {
                axes_.push_back(name);
                literal_named.emplace_back();
            }
            const auto literal = literal_named[axis].try_emplace(value, literals_.size()).first->second;
            if (literal == literals_.size()) literals_.push_back({axis, value, {}});
            literals_[literal].cells.push_back(cell);
        }
    }
    std::ranges::sort(literals_, {}, [](const Literal& each) { return std::pair(each.axis, each.cells.front()); });
    for (std::size_t literal = 0; literal < literals_.size(); ++literal)
        for (const auto cell : literals_[literal].cells) literals_of_cell_[cell].push_back(literal);
}

Attribution Attributor::attribute(std::string_view outcomes) const {
    std::string of_each_cell(outcomes);
    of_each_cell.resize(literals_of_cell_.size());
    return Search(*this, of_each_cell).run();
}

}  // namespace ciorch::report
