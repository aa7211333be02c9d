#include "ciorch/plan/matrix.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include "ciorch/base/error.hpp"
#include "ciorch/workflow/matrix_rules.hpp"

#include "pairwise.hpp"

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

    void merge_into(expr::Object& values) const {
        for (const auto& [key, value] : extras_) values.set(key, value);
    }

    Combination on_its_own() const {
        expr::Object values = on_axes_;
        merge_into(values);
        const std::size_t size = values.size();
        return {std::move(values), size};
    }

private:
    expr::Object on_axes_;
    expr::Object extras_;
    std::vector<std::pair<const Axis*, std::vector<bool>>> tests_;
};

void add_leaves(const std::string& path, const Value& value, std::vector<std::pair<std::string, std::string>>& leaves) {
    if (value.is_scalar()) leaves.emplace_back(path, value.to_string());
    for (std::size_t i = 0; i < value.items().size(); ++i)
        add_leaves(fmt::format("{}.{}", path, i), value.items()[i], leaves);
    for (const auto& [key, member] : value.members()) add_leaves(fmt::format("{}.{}", path, key), member, leaves);
}

/// Works on the numbers of combinations, since a million of their values would not fit in memory.
class Expander {
public:
    Expander(const Value& matrix, const MatrixReduction& reduction) : reduction_(reduction) {
        for (const auto& [name, values] : matrix.members()) {
            if (workflow::is_axis(name)) axes_.push_back({name, &values.items()});
        }
        total_ = axes_.empty() ? 0 : 1;
        for (Axis& axis : std::views::reverse(axes_)) axis.stride = std::exchange(total_, total_ * axis.values->size());
        for (const Value& row : matrix["exclude"].items()) excludes_.emplace_back(row, axes_);
        for (const Value& row : matrix["include"].items()) includes_.emplace_back(row, axes_);
    }

    ExpandedMatrix expand() const {
        std::vector<std::size_t> kept;
        for (std::size_t number = 0; number < total_; ++number) {
            if (std::ranges::none_of(excludes_, [&](const Row& row) { return row.matches(number); }))
                kept.push_back(number);
        }
        std::vector<Combination> added;
        for (const Row& row : includes_) {
            if (std::ranges::none_of(kept, [&](std::size_t number) { return row.matches(number); }))
                added.push_back(row.on_its_own());
        }
        if (reduction_.where) {
            std::erase_if(kept, [&](std::size_t number) { return !reduction_.where(values_of(number)); });
            std::erase_if(added, [&](const Combination& each) { return !reduction_.where(each.values); });
        }
        ExpandedMatrix expanded{.allowed = kept.size() + added.size()};
        if (reduction_.is_pairwise) kept = sample(kept, added);
        if (kept.size() + added.size() > workflow::most_cells)
            throw Error("the matrix has more cells than the limit of {} a run", workflow::most_cells);
        expanded.combinations.reserve(kept.size() + added.size());
        for (const std::size_t number : kept) expanded.combinations.push_back({values_of(number), axes_.size()});
        std::ranges::move(added, std::back_inserter(expanded.combinations));
        return expanded;
    }

private:
    Value values_of(std::size_t number) const {
        expr::Object values({}, axes_.size());  // a server holds one for each queued cell
        for (const Axis& axis : axes_) values.set(axis.name, (*axis.values)[axis.index_in(number)]);
        for (const Row& row : includes_) {
            if (row.matches(number)) row.merge_into(values);
        }
        return values;
    }

    std::vector<std::size_t> sample(const std::vector<std::size_t>& allowed,
                                    const std::vector<Combination>& added) const {
        const auto sizes = map_items(axes_, [](const Axis& axis) { return axis.values->size(); });
        std::set<std::size_t> chosen = cover_pairs(sizes, allowed);
        for (const Row& row : includes_) {
            const auto matches = [&](std::size_t number) { return row.matches(number); };
            if (std::ranges::any_of(chosen, matches)) continue;
            if (const auto first = std::ranges::find_if(allowed, matches); first != allowed.end())
                chosen.insert(*first);
        }
        if (reduction_.is_required) {
            for (const Combination& each : added) reduction_.is_required(each.values);
            for (const std::size_t number : chosen) reduction_.is_required(values_of(number));
            for (const std::size_t number : allowed) {
                if (reduction_.is_required(values_of(number))) chosen.insert(number);
            }
        }
        return {chosen.begin(), chosen.end()};
    }

    const MatrixReduction& reduction_;
    std::vector<Axis> axes_;
    std::size_t total_ = 0;
    std::vector<Row> excludes_;
    std::vector<Row> includes_;
};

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

ExpandedMatrix expand_matrix(const Value& matrix, const MatrixReduction& reduction) {
    if (const auto problems = workflow::check_matrix(matrix, true, reduction.where || reduction.is_pairwise);
        !problems.empty())
        throw Error("{}", problems[0].message);
    return Expander(matrix, reduction).expand();
}

const Value* find_matrix_value(const Value& values, std::string_view key) {
    if (const Value* whole = values.members().find(key)) return whole;
    const auto dot = key.find('.');
    return dot == std::string_view::npos ? nullptr : find_matrix_value(values[key.substr(0, dot)], key.substr(dot + 1));
}

std::optional<std::string> project(const Value& values, const Strings& axes) {
    std::vector<std::pair<std::string, std::string>> leaves;
    for (const std::string& axis : axes) {
        const Value* value = find_matrix_value(values, axis);
        if (value == nullptr) return std::nullopt;
        add_leaves(axis, *value, leaves);
    }
    std::ranges::sort(leaves);
    std::string key;
    for (const auto& [path, text] : leaves) key.append(path).append(1, '\0').append(text).append(1, '\0');
    return key;
}

}  // namespace ciorch::plan
