#include <algorithm>
#include <functional>
#include <map>
#include <set>

#include "ciorch/report/export.hpp"

#include "compare.hpp"
#include "readable.hpp"
#include "wording.hpp"

namespace ciorch::report {
namespace {

struct ShownColumn {
    std::string name;
    std::function<std::string(const MergedRow&)> text_of;
};

ShownColumn text_column(std::string name, Strings MergedRow::* texts, std::size_t place) {
    return {std::move(name), [=](const MergedRow& row) { return (row.*texts)[place]; }};
}

const ShownColumn* column_named(const std::vector<ShownColumn>& columns, std::string_view name) {
    const auto found = std::ranges::find(columns, loose_name(name), [](const auto& c) { return loose_name(c.name); });
    return found == columns.end() ? nullptr : &*found;
}

bool has_cells_with_same_axes(const MergedTable& table) {
    std::map<Strings, std::string_view> cell_of_axes;
    return std::ranges::any_of(table.rows, [&](const MergedRow& row) {
        return cell_of_axes.try_emplace(row.axes, row.cell).first->second != row.cell;
    });
}

/// `places` are those of one metric's rules, of which a row has one.
const Measurement& measurement_among(const MergedRow& row, const std::vector<std::size_t>& places) {
    for (const auto place : places) {
        if (row.metrics[place].value || row.metrics[place].baseline) return row.metrics[place];
    }
    return row.metrics[places.front()];
}

void add_metric_columns(std::vector<ShownColumn>& columns, const MergedTable& table, const std::string& name,
                        const std::vector<std::size_t>& places) {
    std::set<std::string_view> units;
    for (const auto& row : table.rows) {
        const auto& measurement = measurement_among(row, places);
        if (measurement.value) units.insert(measurement.value->unit);
        if (measurement.baseline) units.insert(measurement.baseline->unit);
    }
    const bool is_common = units.size() == 1 && !units.begin()->empty();
    const std::string unit = is_common ? fmt::format(" ({})", *units.begin()) : "";
    const auto quantities = [&](std::optional<Quantity> Measurement::* member) {
        return [=](const MergedRow& row) {
            const auto& quantity = measurement_among(row, places).*member;
            return format_quantity(quantity && is_common ? Quantity{quantity->number} : quantity);
        };
    };
    columns.push_back({name + unit, quantities(&Measurement::value)});
    if (!table.baseline) return;
    columns.push_back({name + " baseline" + unit, quantities(&Measurement::baseline)});
    columns.push_back({name + " change (%)", [=](const MergedRow& row) {
                           const auto& percent = measurement_among(row, places).percent;
                           return percent ? format_percent(*percent) : "";
                       }});
}

std::vector<ShownColumn> columns_of_files(const MergedTable& table) {
    std::vector<ShownColumn> columns;
    columns.reserve(table.keys.size() + table.others.size());
    for (std::size_t i = 0; i < table.keys.size(); ++i)
        columns.push_back(text_column(table.keys[i], &MergedRow::keys, i));
    for (std::size_t i = 0; i < table.others.size(); ++i)
        columns.push_back(text_column(table.others[i], &MergedRow::others, i));
    std::map<std::string_view, std::vector<std::size_t>> rules;
    for (std::size_t i = 0; i < table.metrics.size(); ++i) rules[table.metrics[i].name].push_back(i);
    for (const auto& metric : table.metrics) {
        if (const auto places = rules.extract(metric.name))
            add_metric_columns(columns, table, metric.name, places.mapped());
    }
    return columns;
}

std::vector<ShownColumn> all_columns(const MergedTable& table) {
    const auto own = columns_of_files(table);
    std::vector<ShownColumn> columns;
    if (has_cells_with_same_axes(table)) columns.push_back({"Cell", &MergedRow::cell});
    for (std::size_t i = 0; i < table.axes.size(); ++i) {
        const auto* twin = column_named(own, table.axes[i]);
        const auto agrees = [&](const MergedRow& row) { return twin->text_of(row) == row.axes[i]; };
        if (twin != nullptr && std::ranges::all_of(table.rows, agrees)) continue;
        columns.push_back(text_column((twin == nullptr ? "" : "matrix.") + table.axes[i], &MergedRow::axes, i));
    }
    columns.insert(columns.end(), own.begin(), own.end());
    if (table.baseline)
        columns.push_back({column_named(columns, "Result") == nullptr ? "Result" : "Comparison",
                           [](const MergedRow& row) { return std::string(word_for(row.change)); }});
    return columns;
}

}  // namespace

std::vector<Strings> lay_out(const MergedTable& table) {
    const auto columns = all_columns(table);
    std::vector<Strings> lines(table.rows.size() + 1);
    std::set<std::string> taken;
    for (const auto& column : columns) {
        std::string name = column.name;
        for (int copy = 2; !taken.insert(fold_case(name)).second; ++copy)
            name = fmt::format("{} ({})", column.name, copy);
        lines.front().push_back(std::move(name));
    }
    for (std::size_t i = 0; i < table.rows.size(); ++i) {
        lines[i + 1].reserve(columns.size());
        for (const auto& column : columns) lines[i + 1].push_back(column.text_of(table.rows[i]));
    }
    return lines;
}

}  // namespace ciorch::report
