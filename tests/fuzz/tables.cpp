// The input is a file with a table. It is read with no metric, and then with its last columns as metrics.
#include <algorithm>
#include <cmath>

#include "ciorch/base/json_codec.hpp"
#include "ciorch/expr/json.hpp"
#include "ciorch/report/export.hpp"

#include "targets.hpp"

namespace ciorch::fuzz {
namespace {

using namespace report;

void check_rows(const Table& table) {
    require(!table.rows.empty(), "a table has rows");
    for (const Row& row : table.rows) {
        require(row.texts.size() == table.columns.size() && row.values.size() == table.spec.metrics.size(),
                "each row has each column");
        for (const auto& value : row.values) require(!value || std::isfinite(value->number), "numbers are finite");
    }
}

void check_table(const Table& table) {
    check_rows(table);
    const auto stored = json::read<Table>(json::write(table));
    const MergedTable merged = merge_tables({table}, BaselineTables{1, {stored}});
    require(merged.rows.size() == table.rows.size() && describe_regressions(merged).empty() &&
                std::ranges::none_of(merged.rows, [](const MergedRow& row) { return row.change > Change::same; }),
            "a table does not differ from its stored self");

    const Results results{.tables = {merged}};
    require(!fold_case(to_html(results)).contains("<SCRIPT"), "no text becomes markup");
    require(!to_markdown(results).empty() && !to_csv(merged).contains("\n="), "no text becomes a formula");

    Table changed = table;
    for (std::size_t row = 0; row < table.rows.size(); ++row)
        changed.rows[row].values = table.rows[(row + 1) % table.rows.size()].values;
    const MergedTable compared = merge_tables({changed}, BaselineTables{1, {table}});
    require(describe_regressions(compared).empty() ==
                (std::ranges::count(compared.rows, Change::worse, &MergedRow::change) == 0),
            "a row that is worse is a regression");
    require(lay_out(compared).size() == compared.rows.size() + 1, "each row is shown");
}

}  // namespace

void try_tables(std::string_view input) {
    workflow::TableSpec spec{.name = "table"};
    const auto plain = read_table("file", input, spec);
    if (!plain) return;
    check_table(*plain);
    for (std::size_t count = 1; count <= std::min<std::size_t>(plain->columns.size(), 2); ++count) {
        spec.metrics.push_back({plain->columns[plain->columns.size() - count],
                                count == 1 ? workflow::Better::higher : workflow::Better::lower, 5, count == 1});
        const auto table = read_table("file", input, spec);
        require(table || table.error().starts_with("file:"), "a refusal names the file");
        if (table) check_table(*table);
    }
}

}  // namespace ciorch::fuzz
