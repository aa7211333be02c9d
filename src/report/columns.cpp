#include "columns.hpp"

#include <algorithm>
#include <unordered_map>

#include "readable.hpp"

namespace ciorch::report {

std::vector<std::size_t> find_columns(const Strings& columns, std::string_view name) {
    if (const auto exact = std::ranges::find(columns, name); exact != columns.end())
        return {static_cast<std::size_t>(exact - columns.begin())};
    const std::string loose = loose_name(name);
    std::vector<std::size_t> places;
    for (std::size_t i = 0; i < columns.size(); ++i) {
        if (loose_name(columns[i]) == loose) places.push_back(i);
    }
    return places;
}

std::optional<std::size_t> find_column(const Strings& columns, std::string_view name) {
    const auto places = find_columns(columns, name);
    if (places.size() != 1) return {};
    return places.front();
}

std::optional<std::size_t> find_metric(const std::vector<workflow::Metric>& metrics, std::string_view name) {
    const auto found = std::ranges::find(metrics, name, &workflow::Metric::name);
    if (found == metrics.end()) return {};
    return found - metrics.begin();
}

Strings key_columns(const Table& table) {
    if (!table.spec.keys.empty()) return table.spec.keys;
    return filter_items(table.columns, [&](const auto& column) { return !find_metric(table.spec.metrics, column); });
}

Places places_of(const Table& table, const Strings& columns) {
    return map_items(columns, [&](const std::string& column) { return find_column(table.columns, column); });
}

Strings texts_at(const Row& row, const Places& places) {
    return map_items(places, [&](const auto& place) { return place ? row.texts[*place] : ""; });
}

std::string key_of(const Row& row, const Places& places) {
    std::string key;
    // No table has a zero byte.
    for (const auto& place : places) key.append(row.texts[*place]).push_back('\0');
    return key;
}

std::optional<std::size_t> find_value(const Table& table, const std::string& metric) {
    const auto column = find_column(table.columns, metric);
    return column ? find_metric(table.spec.metrics, table.columns[*column]) : std::nullopt;
}

std::optional<Places> match_rows(const Table& table, const Table& old) {
    const Places places = places_of(table, key_columns(table));
    const Places old_places = places_of(old, key_columns(table));
    if (std::ranges::any_of(places, std::logical_not()) || std::ranges::any_of(old_places, std::logical_not()))
        return {};
    std::unordered_map<std::string, std::size_t> old_rows;
    for (std::size_t i = 0; i < old.rows.size(); ++i) {
        if (!old_rows.try_emplace(key_of(old.rows[i], old_places), i).second) return {};
    }
    Places matches(table.rows.size());
    for (std::size_t i = 0; i < table.rows.size(); ++i) {
        if (const auto found = old_rows.find(key_of(table.rows[i], places)); found != old_rows.end())
            matches[i] = found->second;
    }
    return matches;
}

}  // namespace ciorch::report
