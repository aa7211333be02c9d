#pragma once

#include <algorithm>
#include <condition_variable>
#include <initializer_list>
#include <limits>
#include <mutex>
#include <thread>

#include "ciorch/base/json_codec.hpp"
#include "ciorch/store/storage.hpp"

#include "connection.hpp"
#include "schema.hpp"

namespace ciorch::store {

/// One schema's tables in SQLite or PostgreSQL, for any number of threads. Each call has a connection to itself, and
/// this object's writers take turns. All of it throws as a Connection does.
class Database {
public:
    using Arguments = std::initializer_list<Argument>;

    struct Place {
        /// Of SQLite.
        Path file;
        /// Of PostgreSQL, which goes over the former. With no lease it can only be read.
        std::string url;
        std::shared_ptr<LeaderLease> lease;
    };
    static Place place_in(const Storage& storage, Path file) {
        return {std::move(file), storage.settings.database, storage.lease};
    }

    /// It migrates an earlier version, and refuses a later one. `busy_time` is how long a call waits for others.
    Database(Place place, const Schema& schema, Duration busy_time = std::chrono::minutes(1));
    ~Database();

    /// As Connection::query(). It counts as a write unless it starts with SELECT.
    Strings query(std::string_view sql, Arguments arguments = {}) { return query_with(sql, arguments); }
    Strings query_with(std::string_view sql, std::span<const Argument> arguments);
    /// A write with no result.
    void execute(std::string_view sql, Arguments arguments = {}) { execute_with(sql, arguments); }
    void execute_with(std::string_view sql, std::span<const Argument> arguments);
    std::int64_t number(std::string_view sql, Arguments arguments = {});

    /// For one column that holds JSON.
    template <class Record>
    std::vector<Record> records(std::string_view sql, Arguments arguments = {}) {
        return map_items(query(sql, arguments), [](const std::string& text) { return json::read<Record>(text); });
    }

    /// The same for at most one row.
    template <class Record>
    std::optional<Record> record(std::string_view sql, Arguments arguments = {}) {
        const Strings texts = query(sql, arguments);
        return texts.empty() ? std::nullopt : std::optional(json::read<Record>(texts.front()));
    }

    /// Waits for other writers first. An exception undoes it. One inside another lasts only if that does.
    void transaction(const std::function<void()>& body);
    /// Of SQLite. PostgreSQL looks after its own files.
    void check_integrity();

    const Schema& schema() const { return schema_; }
    bool is_postgres() const { return !place_.url.empty(); }
    std::string_view by_engine(std::string_view sqlite, std::string_view postgres) const {
        return is_postgres() ? postgres : sqlite;
    }

    // Conditions on a column and the argument with that number.
    /// For a text of any length, of which PostgreSQL's indexes hold only the start.
    std::string equals(std::string_view column, int argument) const;
    std::string equals_ignoring_case(std::string_view column, int argument) const;
    /// The argument is a JSON list of texts.
    std::string is_among(std::string_view column, int argument) const;

private:
    /// It is idle again once it is dropped.
    std::shared_ptr<Connection> take_connection();
    std::unique_ptr<Connection> connect() const;
    /// Calls `work` while this thread alone may write, through `writer_`.
    void as_writer(const std::function<void()>& work);
    void refuse_later(std::size_t version) const;
    void migrate_sqlite();
    void migrate_postgres();

    Place place_;
    const Schema& schema_;
    Duration busy_time_;
    os::Fd machine_lock_;
    std::mutex mutex_;
    std::vector<std::unique_ptr<Connection>> idle_;
    std::size_t in_use_ = 0;
    std::condition_variable connection_is_free_;
    /// SQLite would have this process's writers take turns by sleeping.
    std::condition_variable writer_has_left_;
    std::thread::id writing_thread_;
    std::shared_ptr<Connection> writer_;
};

/// The index of SQLite's write-ahead log is shared memory, so a second machine would damage the file. Throws Error when
/// one has it.
os::Fd lock_sqlite_for_machine(const Path& file);

/// For a LIMIT.
inline std::int64_t sql_count(std::size_t count) {
    return static_cast<std::int64_t>(std::min<std::size_t>(count, std::numeric_limits<std::int64_t>::max()));
}

}  // namespace ciorch::store
