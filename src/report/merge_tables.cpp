#include <algorithm>
#include <iterator>
#include <set>
#include <span>

#include "ciorch/report/counterparts.hpp"
#include "ciorch/report/table.hpp"

#include "columns.hpp"
#include "compare.hpp"

namespace ciorch::report {
namespace {

void add_once(Strings& names, const std::string& name) {
    if (!contains(names, name)) names.push_back(name);
}

bool is_same_rule(const workflow::Metric& a, const workflow::Metric& b) {
    return std::tie(a.name, a.better, a.tolerance, a.is_percent) ==
           std::tie(b.name, b.better, b.tolerance, b.is_percent);
}

/// A new metric does not make its row new.
Change worst_change(const std::vector<Measurement>& measurements) {
    for (const auto change : {Change::worse, Change::better, Change::same, Change::added}) {
        if (std::ranges::find(measurements, change, &Measurement::change) != measurements.end()) return change;
    }
    return Change::same;
}

/// The result puts a row of `table` into the columns of the merged one, without measurements.
auto row_maker(const MergedTable& merged, const Table& table, Change change) {
    MergedRow blank{.cell = table.cell, .metrics = std::vector<Measurement>(merged.metrics.size()), .change = change};
    for (const auto& axis : merged.axes) {
        const auto found = std::ranges::find(table.axes, axis, &workflow::Pairs::value_type::first);
        blank.axes.push_back(found == table.axes.end() ? "" : found->second);
    }
    return [blank, keys = places_of(table, merged.keys), others = places_of(table, merged.others)](const Row& row) {
        return MergedRow{blank.cell,    blank.axes,  texts_at(row, keys), texts_at(row, others),
                         blank.metrics, blank.change};
    };
}

class TableMerger {
public:
    MergedTable merge(const std::vector<Table>& tables, const std::optional<BaselineTables>& baseline) {
        const auto old_tables = baseline ? std::span(baseline->tables) : std::span<const Table>();
        if (baseline) merged_.baseline = baseline->run;
        Counterparts<Table, &Table::job> counterparts;
        for (const auto& old : old_tables) counterparts.add(old);
        std::set<const Table*> paired;
        for (const auto& table : tables) {
            add_table(table, counterparts.of(table, !table.spec.baseline.workflow.empty()));
            paired.insert(pairs_.back().old);
        }
        for (const auto& old : old_tables) {
            if (!paired.contains(&old)) gone_.push_back(&old);
        }
        gather_columns();
        std::size_t rows = 0;
        for (const auto& pair : pairs_) rows += pair.table->rows.size();
        merged_.rows.reserve(rows);
        for (const auto& pair : pairs_) {
            add_rows(pair);
            if (pair.old != nullptr) add_missing_rows(*pair.old, pair.matches, *pair.table);
        }
        for (const auto* old : gone_) add_missing_rows(*old, {}, *old);
        return std::move(merged_);
    }

private:
    struct TablePair {
        const Table* table = nullptr;
        /// Null for none.
        const Table* old = nullptr;
        Places matches;
        bool has_other_keys = false;
    };

    void note(const std::string& sentence) {
        if (noted_.insert(sentence).second) merged_.notes.push_back(printable(sentence));
    }

    void add_table(const Table& table, const Table* old) {
        // Cells may have tolerances of their own, and each measurement is listed under the one that applied to it.
        for (const auto& metric : table.spec.metrics) {
            if (std::ranges::none_of(merged_.metrics, [&](const auto& m) { return is_same_rule(m, metric); }))
                merged_.metrics.push_back(metric);
        }
        auto& pair = pairs_.emplace_back(TablePair{&table, old, Places(table.rows.size())});
        if (old == nullptr) return;
        if (table.hardware != old->hardware && !table.hardware.empty() && !old->hardware.empty())
            note(fmt::format("The hardware differs: {} here, and {} in the baseline.", table.hardware, old->hardware));
        auto matches = match_rows(table, *old);
        if (!matches) {
            pair.has_other_keys = true;
            note(fmt::format("The keys have changed from [{}] to [{}], so rows cannot be matched with the baseline's.",
                             join(key_columns(*old), ", "), join(key_columns(table), ", ")));
            return;
        }
        pair.matches = std::move(*matches);
        if (std::ranges::none_of(pair.matches, [](const auto& match) { return match.has_value(); }))
            note(
                fmt::format("In at least one cell, no row has the same [{}] as a row of the baseline, so nothing is "
                            "compared there.",
                            join(key_columns(table), ", ")));
    }

    void gather_columns() {
        std::vector<const Table*> shown = map_items(pairs_, &TablePair::table);
        for (const auto& pair : pairs_) {
            if (pair.has_other_keys) shown.push_back(pair.old);
        }
        shown.insert(shown.end(), gone_.begin(), gone_.end());
        if (!shown.empty()) merged_.name = shown.front()->spec.name;
        for (const auto* table : shown) {
            for (const auto& [axis, value] : table->axes) add_once(merged_.axes, axis);
            for (const auto& key : key_columns(*table)) add_once(merged_.keys, key);
            for (const auto& metric : table->spec.metrics) {
                if (!find_metric(merged_.metrics, metric.name)) merged_.metrics.push_back(metric);
            }
        }
        for (const auto* table : shown) {
            for (const auto& column : table->columns) {
                if (!contains(merged_.keys, column) && !find_metric(table->spec.metrics, column))
                    add_once(merged_.others, column);
            }
        }
    }

    /// Unset for the baseline itself.
    std::optional<std::int64_t> earlier_run(const Row& old, std::size_t place) const {
        const auto run = old.runs && old.values[place] ? std::optional(old.runs->at(place)) : std::nullopt;
        return run == merged_.baseline ? std::nullopt : run;
    }

    /// The place in the merged metrics of the same rule, or else of the same name.
    std::size_t merged_metric(const workflow::Metric& metric) const {
        const auto& all = merged_.metrics;
        const auto found = std::ranges::find_if(all, [&](const auto& other) { return is_same_rule(other, metric); });
        return found == all.end() ? *find_metric(all, metric.name) : static_cast<std::size_t>(found - all.begin());
    }

    void add_rows(const TablePair& pair) {
        const Table& table = *pair.table;
        const Change unmatched = merged_.baseline ? Change::added : Change::uncompared;
        const std::size_t first = merged_.rows.size();
        std::ranges::transform(table.rows, std::back_inserter(merged_.rows), row_maker(merged_, table, unmatched));
        for (std::size_t m = 0; m < table.spec.metrics.size(); ++m) {
            const auto& metric = table.spec.metrics[m];
            const auto place = merged_metric(metric);
            const auto old_place = pair.old == nullptr ? std::nullopt : find_value(*pair.old, metric.name);
            for (std::size_t i = 0; i < table.rows.size(); ++i) {
                const auto& value = table.rows[i].values[m];
                Measurement& measurement = merged_.rows[first + i].metrics[place];
                if (!pair.matches[i] || !old_place) {
                    measurement = {.value = value, .change = unmatched};
                    continue;
                }
                const Row& old = pair.old->rows[*pair.matches[i]];
                measurement = compare_values(value, old.values[*old_place], metric);
                measurement.baseline_run = earlier_run(old, *old_place);
            }
        }
        for (std::size_t i = 0; i < table.rows.size(); ++i) {
            MergedRow& row = merged_.rows[first + i];
            if (pair.matches[i]) row.change = worst_change(row.metrics);
        }
    }

    /// They are shown as rows of `owner`, with its metrics.
    void add_missing_rows(const Table& old, const Places& matches, const Table& owner) {
        std::vector<bool> is_matched(old.rows.size());
        for (const auto& match : matches) {
            if (match) is_matched[*match] = true;
        }
        if (std::ranges::find(is_matched, false) == is_matched.end()) return;
        std::vector<std::pair<std::size_t, std::size_t>> places;
        for (const auto& metric : owner.spec.metrics) {
            if (const auto place = find_value(old, metric.name)) places.emplace_back(*place, merged_metric(metric));
        }
        const auto make_row = row_maker(merged_, old, Change::missing);
        for (std::size_t i = 0; i < old.rows.size(); ++i) {
            if (is_matched[i]) continue;
            MergedRow& row = merged_.rows.emplace_back(make_row(old.rows[i]));
            row.cell = owner.cell;
            for (const auto& [from, to] : places)
                row.metrics[to] = {.baseline = old.rows[i].values[from],
                                   .change = Change::missing,
                                   .baseline_run = earlier_run(old.rows[i], from)};
        }
    }

    MergedTable merged_;
    std::vector<TablePair> pairs_;
    /// The baseline's tables that are nobody's counterpart.
    std::vector<const Table*> gone_;
    std::set<std::string> noted_;
};

}  // namespace

const Table* counterpart_of(const Table& table, const std::vector<Table>& baseline) {
    Counterparts<Table, &Table::job> counterparts;
    for (const auto& other : baseline) {
        if (std::ranges::is_permutation(table.axes, other.axes)) counterparts.add(other);
    }
    return counterparts.of(table, !table.spec.baseline.workflow.empty());
}

MergedTable merge_tables(const std::vector<Table>& tables, const std::optional<BaselineTables>& baseline) {
    return TableMerger().merge(tables, baseline);
}

}  // namespace ciorch::report
