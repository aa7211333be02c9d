#include "ciorch/store/reports.hpp"

#include <algorithm>

#include "ciorch/base/hash.hpp"
#include "ciorch/store/record_file.hpp"

namespace ciorch::store {
namespace {

using protocol::ReportKind;

/// A job has written it.
bool is_sound(const report::Table& table) {
    const auto has_column = [&](const std::string& name) { return contains(table.columns, name); };
    return std::ranges::all_of(table.spec.keys, has_column) &&
           std::ranges::all_of(table.spec.metrics, has_column, &workflow::Metric::name) &&
           std::ranges::all_of(table.rows, [&](const report::Row& row) {
               return row.texts.size() == table.columns.size() && row.values.size() == table.spec.metrics.size() &&
                      (!row.runs || row.runs->size() == row.values.size());
           });
}

bool is_sound_reference(const report::Reference& reference) {
    const auto is_whole = [&](const report::Row& row) {
        return row.values.size() == reference.table.spec.metrics.size() && row.runs &&
               row.runs->size() == row.values.size();
    };
    return is_sound(reference.table) && reference.anchors.size() == reference.table.rows.size() &&
           std::ranges::all_of(reference.table.rows, is_whole) && std::ranges::all_of(reference.anchors, is_whole);
}

}  // namespace

Path Reports::file_of(const std::string& cell, int attempt, ReportKind kind) const {
    return folder_ / fmt::format("{}-{}.{}", sha256_hex(cell).substr(0, 24), attempt, name_of(kind));
}

Path Reports::reference_file(const std::string& cell, const std::string& table) const {
    return folder_ / (sha256_hex(cell + "\n" + table).substr(0, 24) + ".reference");
}

void Reports::save(const std::string& cell, int attempt, ReportKind kind, int file) const {
    if (os::size_of(file) > protocol::largest_report)
        throw Error("the {} come to more than the limit of {}", name_of(kind), format_size(protocol::largest_report));
    os::remove_tree(file_of(cell, attempt, kind));
    os::publish_file(file, file_of(cell, attempt, kind));
}

void Reports::inherit(const Reports& earlier, const CellRecord& cell) const {
    std::vector<int> attempts{cell.attempt};
    for (const EarlierAttempt& each : cell.attempts) attempts.push_back(each.attempt);
    for (const int attempt : attempts) {
        for (const ReportKind kind : {ReportKind::tests, ReportKind::tables, ReportKind::page}) {
            if (const auto file = os::open_to_read(earlier.file_of(cell.cell, attempt, kind)))
                save(cell.cell, attempt, kind, file->get());
        }
    }
    if (!cell.reports) return;
    for (const protocol::TableSummary& table : cell.reports->tables) {
        if (const auto file = os::open_to_read(earlier.reference_file(cell.cell, table.name)))
            os::publish_file(file->get(), reference_file(cell.cell, table.name));
    }
}

std::string Reports::tests(const std::string& cell, int attempt) const {
    return value_or_throw(os::read_file(file_of(cell, attempt, ReportKind::tests)));
}

std::vector<report::Table> Reports::tables(const CellRecord& cell) const {
    if (!cell.reports || cell.reports->tables.empty()) return {};
    const auto json = json::parse(value_or_throw(os::read_file(file_of(cell.cell, cell.attempt, ReportKind::tables))));
    auto tables = json::decode<std::vector<report::Table>>(json.value_or(Json()));
    if (tables.empty() || !std::ranges::all_of(tables, is_sound))
        throw Error("the stored tables of {} are damaged", cell.cell);
    for (report::Table& table : tables) {
        table.cell = cell.cell;
        table.job = cell.id;
        table.axes = cell.axes;
    }
    return tables;
}

os::Fd Reports::page(const CellRecord& cell) const {
    if (!cell.reports || !cell.reports->has_page) throw Error("{} has no HTML report", cell.cell);
    return value_or_throw(os::open_to_read(file_of(cell.cell, cell.attempt, ReportKind::page)));
}

void Reports::save_reference(const std::string& cell, const report::Reference& reference) const {
    os::make_folders(folder_);
    write_record(reference_file(cell, reference.table.spec.name), reference);
}

std::optional<report::Reference> Reports::reference(const std::string& cell, const std::string& table) const {
    const Path file = reference_file(cell, table);
    std::error_code problem;
    if (!std::filesystem::exists(file, problem) && !problem) return std::nullopt;
    auto reference = read_record<report::Reference>(file);
    if (!reference || !is_sound_reference(*reference))
        throw Error("{} is damaged or cannot be read; 'ciorch baseline accept' starts anew", file.string());
    return reference;
}

}  // namespace ciorch::store
