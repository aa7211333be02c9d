#include "ciorch/store/reports.hpp"

#include <algorithm>

#include "ciorch/base/hash.hpp"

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

void check_size(std::uint64_t size, ReportKind kind) {
    if (size > protocol::largest_report)
        throw Error("the {} come to more than the limit of {}", name_of(kind), format_size(protocol::largest_report));
}

}  // namespace

std::string Reports::key_of(const std::string& cell, int attempt, ReportKind kind) const {
    return fmt::format("{}/{}-{}.{}", prefix_, sha256_hex(cell).substr(0, 24), attempt, name_of(kind));
}

std::string Reports::reference_key(const std::string& cell, const std::string& table) const {
    return fmt::format("{}/{}.reference", prefix_, sha256_hex(cell + "\n" + table).substr(0, 24));
}

void Reports::save(const std::string& cell, int attempt, ReportKind kind, int file) const {
    check_size(os::size_of(file), kind);
    replace(key_of(cell, attempt, kind), blobs_.stage(file));
}

void Reports::replace(const std::string& key, const BlobStore::Draft& draft) const {
    blobs_.remove(key);
    draft.put(key);
}

void Reports::inherit(const Reports& earlier, const CellRecord& cell) const {
    std::vector<int> attempts{cell.attempt};
    for (const EarlierAttempt& each : cell.attempts) attempts.push_back(each.attempt);
    for (const int attempt : attempts) {
        for (const ReportKind kind : {ReportKind::tests, ReportKind::tables, ReportKind::page, ReportKind::durations}) {
            if (const auto draft = blobs_.share(earlier.key_of(cell.cell, attempt, kind))) {
                check_size(draft->size, kind);
                replace(key_of(cell.cell, attempt, kind), *draft);
            }
        }
    }
    if (!cell.reports) return;
    for (const protocol::TableSummary& table : cell.reports->tables) {
        if (const auto draft = blobs_.share(earlier.reference_key(cell.cell, table.name)))
            draft->put(reference_key(cell.cell, table.name));
    }
}

void Reports::reuse(const Reports& earlier, const CellRecord& cell, int attempt) const {
    const bool has_page = cell.reports && cell.reports->has_page;
    for (const auto& [kind, is_there] : {std::pair{ReportKind::tests, cell.has_tests()},
                                         {ReportKind::tables, cell.has_tables()},
                                         {ReportKind::page, has_page}}) {
        if (!is_there) continue;
        const auto draft = value_or_throw(blobs_.share(earlier.key_of(cell.cell, cell.attempt, kind)));
        check_size(draft.size, kind);
        replace(key_of(cell.cell, attempt, kind), draft);
    }
}

std::optional<protocol::ReuseRecord> Reports::reuse_record(const CellRecord& cell) const {
    return blobs_.read_record<protocol::ReuseRecord>(key_of(cell.cell, cell.attempt, ReportKind::reuse));
}

std::string Reports::tests(const std::string& cell, int attempt) const {
    return value_or_throw(blobs_.read(key_of(cell, attempt, ReportKind::tests)));
}

std::string Reports::last_tests(const CellRecord& cell) const {
    if (cell.shards.empty()) return cell.has_tests() ? tests(cell.cell, cell.attempt) : "";
    return join(map_items(cell.shards, [&](const CellRecord& shard) { return last_tests(shard); }), "");
}

std::string Reports::earlier_tests(const CellRecord& cell) const {
    std::string packed;
    for (const CellRecord& shard : cell.shards) packed += earlier_tests(shard);
    for (const EarlierAttempt& each : cell.attempts) {
        if (cell.shards.empty() && each.reports && each.reports->failed > 0) packed += tests(cell.cell, each.attempt);
    }
    return packed;
}

std::optional<std::string> Reports::durations(const CellRecord& cell) const {
    auto text = blobs_.read(key_of(cell.cell, cell.attempt, ReportKind::durations));
    return text ? std::optional(std::move(*text)) : std::nullopt;
}

std::vector<report::Table> Reports::tables(const CellRecord& cell) const {
    if (!cell.has_tables()) return {};
    const auto json = json::parse(value_or_throw(blobs_.read(key_of(cell.cell, cell.attempt, ReportKind::tables))));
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
    return value_or_throw(blobs_.open(key_of(cell.cell, cell.attempt, ReportKind::page)));
}

void Reports::save_reference(const std::string& cell, const report::Reference& reference) const {
    blobs_.write(reference_key(cell, reference.table.spec.name), json::write(reference));
}

std::optional<report::Reference> Reports::reference(const std::string& cell, const std::string& table) const {
    const std::string key = reference_key(cell, table);
    if (!blobs_.find(key)) return std::nullopt;
    auto reference = blobs_.read_record<report::Reference>(key);
    if (!reference || !is_sound_reference(*reference))
        throw Error("{} is damaged or cannot be read; 'ciorch baseline accept' starts a new baseline", key);
    return reference;
}

}  // namespace ciorch::store
