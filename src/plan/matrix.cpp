#include "ciorch/plan/matrix.hpp"

#include <algorithm>

#include "ciorch/base/error.hpp"
#include "ciorch/workflow/matrix_rules.hpp"

namespace ciorch::plan {
namespace {

using expr::Value;

struct Axis {
    std::string name;
    const expr::Array* values;
    /// How many combinations pass before this axis takes its next value.
    std::size_t stride = 1;

    std::size_t index_in(std::size_t combination) const { return combination / stride % values->size(); }
};

/// Compares only the scalars that `pattern` has.
bool fits_pattern(const Value& value, const Value& pattern) {
    if (pattern.is_scalar()) return expr::loosely_equal(value, pattern);
    for (std::size_t i = 0; i < pattern.items().size(); ++i) {
        if (!fits_pattern(i < value.items().size() ? value.items()[i] : Value(), pattern.items()[i])) return false;
    }
    return std::ranges::all_of(pattern.members(),
                               [&](const auto& member) { return fits_pattern(value[member.first], member.second); });
}

/// A row of `include` or `exclude`, compared with each axis value once rather than once a combination.
class Row {
public:
    Row(const Value& row, const std::vector<Axis>& axes) {
        for (const auto& [key, value] : row.members()) {
            const auto axis =
                std::ranges::find_if(axes, [&](const Axis& each) { return equals_ignoring_case(each.name, key); });
            if (axis == axes.end()) {
                extras_.set(key, value);
                continue;
            }
            on_axes_.set(key, value);
            auto& test = tests_.emplace_back(&*axis, std::vector<bool>());
            for (const Value& candidate : *axis->values) test.second.push_back(fits_pattern(candidate, value));
        }
    }

    bool matches(std::size_t combination) const {
        return std::ranges::all_of(tests_,
                                   [&](const auto& test) { return test.second[test.first->index_in(combination)]; });
    }

    void merge_into(expr::Object& values) {
        merged_ = true;
        for (const auto& [key, value] : extras_) values.set(key, value);
    }

    bool was_merged() const { return merged_; }

    Combination on_its_own() {
        expr::Object values = on_axes_;
        merge_into(values);
        const std::size_t size = values.size();
        return {std::move(values), size};
    }

private:
    expr::Object on_axes_;
    expr::Object extras_;
    std::vector<std::pair<const Axis*, std::vector<bool>>> tests_;
    bool merged_ = false;
};

std::vector<Row> read_rows(const Value& rows, const std::vector<Axis>& axes) {
    std::vector<Row> result;
    for (const Value& row : rows.items()) result.emplace_back(row, axes);
    return result;
}

void check_cell_count(std::size_t count) {
    if (count > workflow::most_cells)
        throw Error("the matrix has more cells than the limit of {} a run", workflow::most_cells);
}

void add_leaves(const std::string& path, const Value& value, std::vector<std::pair<std::string, std::string>>& leaves) {
    if (value.is_scalar()) leaves.emplace_back(path, value.to_string());
    for (std::size_t i = 0; i < value.items().size(); ++i)
        add_leaves(fmt::format("{}.{}", path, i), value.items()[i], leaves);
    for (const auto& [key, member] : value.members()) add_leaves(fmt::format("{}.{}", path, key), member, leaves);
}

}  // namespace

std::vector<std::pair<std::string, std::string>> Combination::leaves() const {
    std::vector<std::pair<std::string, std::string>> result;
    std::size_t remaining = naming_members;
    for (const auto& [key, value] : values.members()) {
        if (remaining-- == 0) break;
        add_leaves(key, value, result);
    }
    return result;
}

std::vector<Combination> expand_matrix(const Value& matrix) {
    if (const auto problems = workflow::check_matrix(matrix, true); !problems.empty())
        throw Error("{}", problems[0].message);

    std::vector<Axis> axes;
    for (const auto& [name, values] : matrix.members()) {
        if (workflow::is_axis(name)) axes.push_back({name, &values.items()});
    }
    std::size_t total = axes.empty() ? 0 : 1;
    for (std::size_t i = axes.size(); i-- > 0;) {
        axes[i].stride = total;
        total *= axes[i].values->size();
    }

    const std::vector<Row> excludes = read_rows(matrix["exclude"], axes);
    std::vector<std::size_t> kept;
    for (std::size_t combination = 0; combination < total; ++combination) {
        if (std::ranges::none_of(excludes, [&](const Row& row) { return row.matches(combination); })) {
            kept.push_back(combination);
            check_cell_count(kept.size());
        }
    }

    std::vector<Row> includes = read_rows(matrix["include"], axes);
    std::vector<Combination> combinations;
    combinations.reserve(kept.size());
    for (const std::size_t combination : kept) {
        expr::Object values;
        for (const Axis& axis : axes) values.set(axis.name, (*axis.values)[axis.index_in(combination)]);
        for (Row& row : includes) {
            if (row.matches(combination)) row.merge_into(values);
        }
        combinations.push_back({std::move(values), axes.size()});
    }
    for (Row& row : includes) {
        if (!row.was_merged()) combinations.push_back(row.on_its_own());
    }
    check_cell_count(combinations.size());
    return combinations;
}

}  // namespace ciorch::plan
