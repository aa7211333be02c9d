#pragma once

#include <memory>
#include <optional>

#include <boost/describe.hpp>

#include "ciorch/base/json_codec.hpp"
#include "ciorch/expr/value.hpp"
#include "ciorch/store/storage.hpp"

namespace ciorch::store {

class Database;

using DeliveryId = std::int64_t;

/// What a delivery did about one workflow.
struct WorkflowOutcome {
    std::string path;
    /// 0 when it started none.
    RunId run = 0;
    std::string reason;
};
BOOST_DESCRIBE_STRUCT(WorkflowOutcome, (), (path, run, reason))

/// An event that the server has accepted. The member names are the stored format.
struct Delivery {
    DeliveryId id = 0;
    std::string repository;
    /// webhook, poll, schedule, dispatch or run
    std::string source;
    /// The forge's name for it.
    std::string foreign_id;
    std::string event;
    /// For people: its ref and commit, or its pull request.
    std::string subject;
    /// The one workflow that it is for; empty for all.
    std::string path;
    /// How many `workflow_run` events have led to it, itself included.
    int depth = 0;
    Timestamp received_at = 0;
    bool is_pending = true;
    /// Why it is still pending, or why no workflow was looked at.
    std::string reason;
    std::vector<WorkflowOutcome> outcomes;
};
BOOST_DESCRIBE_STRUCT(Delivery, (),
                      (id, repository, source, foreign_id, event, subject, path, depth, received_at, is_pending, reason,
                       outcomes))

/// Who did what. The member names are the stored format.
struct AuditEntry {
    std::int64_t id = 0;
    Timestamp time = 0;
    std::string actor;
    /// Such as `secret.set`.
    std::string action;
    /// Empty when it concerns no single one.
    std::string repository;
    /// For people: what it was done to. It never holds a secret's value.
    std::string details;
};
BOOST_DESCRIBE_STRUCT(AuditEntry, (), (id, time, actor, action, repository, details))

/// What a server knows besides its runs: entries of several kinds, deliveries, and the audit log. A change is on the
/// disk when it returns. Any number of threads and processes may use it at once. All of it throws Error.
class Registry {
public:
    /// Refuses one that a later version wrote.
    explicit Registry(const Storage& storage, Duration busy_time = std::chrono::minutes(1));
    explicit Registry(const Home& home) : Registry(Storage(home)) {}
    ~Registry();

    // An entry is a described struct with a `static constexpr kind`.
    template <class Entry>
    std::optional<Entry> find(std::string_view key) {
        const Json found = find_value(Entry::kind, key);
        return found.is_null() ? std::nullopt : std::optional(json::decode<Entry>(found));
    }
    /// Those whose keys start so, in the order of the keys.
    template <class Entry>
    std::vector<Entry> list(std::string_view prefix = {}) {
        return json::decode<std::vector<Entry>>(list_values(Entry::kind, prefix));
    }
    template <class Entry>
    void put(std::string_view key, const Entry& entry) {
        put_value(Entry::kind, key, json::encode(entry));
    }
    /// False when there is none.
    template <class Entry>
    bool remove(std::string_view key) {
        return remove_value(Entry::kind, key);
    }
    /// The entries of all kinds whose keys start so.
    void remove_all(std::string_view prefix);

    /// Nobody else changes anything meanwhile, and an exception undoes it. It may be nested.
    void transaction(const std::function<void()>& body);

    /// Gives it its id, and returns true. When an earlier one of the repository has one of the `marks`, it gives it the
    /// id of that instead.
    bool add_delivery(Delivery& delivery, const Strings& marks, const expr::Value& payload);
    /// It lets go of the payload of one that is no longer pending.
    void update_delivery(const Delivery& delivery);
    std::optional<Delivery> next_pending(std::string_view repository, DeliveryId after = 0);
    std::size_t count_pending();
    expr::Value payload_of(DeliveryId id);
    /// Newest first, from below `before`.
    std::vector<Delivery> deliveries(std::string_view repository, DeliveryId before, std::size_t limit);
    /// Of those that are not pending.
    void remove_deliveries(Timestamp received_before);

    void add_to_audit_log(const AuditEntry& entry);
    /// Newest first, from below `before`. An empty `repository` is for all entries.
    std::vector<AuditEntry> audit_log(std::string_view repository, std::int64_t before, std::size_t limit);
    void trim_audit_log(Timestamp before);
    /// In the audit log. Its deliveries are removed.
    void rename_repository(const std::string& from, const std::string& to);

    /// Throws when the database is damaged.
    void check_integrity();

private:
    Json find_value(std::string_view kind, std::string_view key);
    Json list_values(std::string_view kind, std::string_view prefix);
    void put_value(std::string_view kind, std::string_view key, const Json& value);
    bool remove_value(std::string_view kind, std::string_view key);

    std::unique_ptr<Database> database_;
};

}  // namespace ciorch::store
