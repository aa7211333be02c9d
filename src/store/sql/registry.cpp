#include "ciorch/store/registry.hpp"

#include "ciorch/expr/json.hpp"

#include "database.hpp"

namespace ciorch::store {
namespace {

/// No key that starts with the prefix is as great. PostgreSQL has only characters.
std::string end_of(const Database& database, std::string_view prefix) {
    return std::string(prefix).append(database.by_engine("\xff", "\U0010FFFF"));
}

}  // namespace

Registry::Registry(const Storage& storage, Duration busy_time) {
    const Home& data = storage.data;
    os::make_folders(data.server());
    if (!os::make_private(data.server())) throw Error("cannot close {} to other users", data.server().string());
    database_ = std::make_unique<Database>(Database::place_in(storage, data.registry()), registry_schema, busy_time);
}

Registry::~Registry() = default;

Json Registry::find_value(std::string_view kind, std::string_view key) {
    return database_->record<Json>("SELECT record FROM entries WHERE kind = ? AND key = ?", {kind, key})
        .value_or(Json());
}

Json Registry::list_values(std::string_view kind, std::string_view prefix) {
    return database_->records<Json>("SELECT record FROM entries WHERE kind = ? AND key >= ? AND key < ? ORDER BY key",
                                    {kind, prefix, end_of(*database_, prefix)});
}

void Registry::put_value(std::string_view kind, std::string_view key, const Json& value) {
    database_->execute("INSERT INTO entries VALUES (?1, ?2, ?3) ON CONFLICT (kind, key) DO UPDATE SET record = ?3",
                       {kind, key, json::dump(value)});
}

bool Registry::remove_value(std::string_view kind, std::string_view key) {
    return !database_->query("DELETE FROM entries WHERE kind = ? AND key = ? RETURNING key", {kind, key}).empty();
}

void Registry::remove_all(std::string_view prefix) {
    database_->execute("DELETE FROM entries WHERE key >= ? AND key < ?", {prefix, end_of(*database_, prefix)});
}

void Registry::transaction(const std::function<void()>& body) {
    database_->transaction(body);
}

bool Registry::add_delivery(Delivery& delivery, const Strings& marks, const expr::Value& payload) {
    const std::string payload_text = expr::to_json(payload);
    bool is_new = false;
    database_->transaction([&] {
        for (const auto& mark : marks) {
            delivery.id = database_->number("SELECT delivery FROM marks WHERE repository = ? AND mark = ?",
                                            {delivery.repository, mark});
            if (delivery.id != 0) return;
        }
        delivery.id = database_->number(
            "INSERT INTO deliveries (repository, is_pending, received_at, record, payload) VALUES (?, TRUE, ?, '', ?) "
            "RETURNING id",
            {delivery.repository, delivery.received_at, payload_text});
        update_delivery(delivery);
        for (const auto& mark : marks)
            database_->execute("INSERT INTO marks VALUES (?, ?, ?) ON CONFLICT DO NOTHING",
                               {delivery.repository, mark, delivery.id});
        is_new = true;
    });
    return is_new;
}

void Registry::update_delivery(const Delivery& delivery) {
    database_->execute(
        "UPDATE deliveries SET is_pending = ?1, record = ?2, payload = CASE WHEN ?1 THEN payload END WHERE id = ?3",
        {delivery.is_pending, json::write(delivery), delivery.id});
}

std::optional<Delivery> Registry::next_pending(std::string_view repository, DeliveryId after) {
    return database_->record<Delivery>(
        fmt::format(
            "SELECT record FROM deliveries {} WHERE repository = ? AND is_pending AND id > ? ORDER BY id LIMIT 1",
            database_->by_engine("INDEXED BY pending_deliveries", "")),
        {repository, after});
}

std::size_t Registry::count_pending() {
    return database_->number("SELECT count(*) FROM deliveries WHERE is_pending");
}

expr::Value Registry::payload_of(DeliveryId id) {
    return database_->record<expr::Value>("SELECT payload FROM deliveries WHERE id = ? AND is_pending", {id})
        .value_or(expr::Value());
}

std::vector<Delivery> Registry::deliveries(std::string_view repository, DeliveryId before, std::size_t limit) {
    return database_->records<Delivery>(
        "SELECT record FROM deliveries WHERE repository = ? AND id < ? ORDER BY id DESC LIMIT ?",
        {repository, before, sql_count(limit)});
}

void Registry::remove_deliveries(Timestamp received_before) {
    database_->execute("DELETE FROM deliveries WHERE NOT is_pending AND received_at < ?", {received_before});
}

void Registry::add_to_audit_log(const AuditEntry& entry) {
    database_->execute("INSERT INTO audit_log (time, repository, record) VALUES (?, ?, ?)",
                       {entry.time, fold_case(entry.repository), json::write(entry)});
}

std::vector<AuditEntry> Registry::audit_log(std::string_view repository, std::int64_t before, std::size_t limit) {
    const Strings values =
        database_->query(fmt::format("SELECT id, record FROM audit_log WHERE {} AND id < ?2 ORDER BY id DESC LIMIT ?3",
                                     repository.empty() ? "?1 = ''" : "repository = ?1"),
                         {fold_case(repository), before, sql_count(limit)});
    std::vector<AuditEntry> entries;
    for (std::size_t i = 0; i < values.size(); i += 2)
        entries.emplace_back(json::read<AuditEntry>(values[i + 1])).id = json::read<std::int64_t>(values[i]);
    return entries;
}

void Registry::trim_audit_log(Timestamp before) {
    database_->execute("DELETE FROM audit_log WHERE time < ?", {before});
}

void Registry::rename_repository(const std::string& from, const std::string& to) {
    transaction([&] {
        for (AuditEntry& entry : audit_log(from, std::numeric_limits<std::int64_t>::max(), SIZE_MAX)) {
            entry.repository = to;
            database_->execute("UPDATE audit_log SET repository = ?, record = ? WHERE id = ?",
                               {fold_case(to), json::write(entry), entry.id});
        }
        database_->execute("DELETE FROM deliveries WHERE " + database_->equals_ignoring_case("repository", 1), {from});
    });
}

void Registry::check_integrity() {
    database_->check_integrity();
}

}  // namespace ciorch::store
