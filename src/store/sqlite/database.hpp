#pragma once

#include <algorithm>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <limits>
#include <memory>
#include <mutex>
#include <span>
#include <string_view>
#include <thread>
#include <variant>
#include <vector>

#include "ciorch/base/json_codec.hpp"
#include "ciorch/os/files.hpp"

namespace ciorch::store {

/// An SQLite file for any number of threads. Each call has a connection to itself, so a read waits for nothing. All of
/// it throws Error, and TemporaryError while the file is busy or has no room.
class Database {
public:
    using Argument = std::variant<std::int64_t, std::string_view>;

    struct Options {
        /// How long a write waits for others.
        Duration busy_time;
        /// Statements for each new connection.
        std::string pragmas;
    };

    /// Entry N of `migrations` takes it from version N to N + 1. A later version is refused.
    Database(Path file, std::span<const char* const> migrations, Options options);
    ~Database();

    /// Runs one statement, and returns the first column of each row. It counts as a write unless it starts with SELECT.
    Strings query(std::string_view sql, std::initializer_list<Argument> arguments = {});
    std::int64_t number(std::string_view sql, std::initializer_list<Argument> arguments = {});

    /// For a column that holds JSON.
    template <class Record>
    std::vector<Record> records(std::string_view sql, std::initializer_list<Argument> arguments = {}) {
        const Strings texts = query(sql, arguments);
        std::vector<Record> found;
        found.reserve(texts.size());
        for (const auto& text : texts) found.push_back(json::read<Record>(text));
        return found;
    }

    /// The same for at most one row.
    template <class Record>
    std::optional<Record> record(std::string_view sql, std::initializer_list<Argument> arguments = {}) {
        const Strings texts = query(sql, arguments);
        return texts.empty() ? std::nullopt : std::optional(json::read<Record>(texts.front()));
    }

    /// Waits for other writers first. An exception undoes it. One inside another lasts only if that does.
    void transaction(const std::function<void()>& body);

    void check_integrity();
    void copy_to(const Path& file);

private:
    class Connection;

    /// It is idle again once it is dropped.
    std::shared_ptr<Connection> take_connection();
    /// Calls `work` while this thread alone may write, through `writer_`.
    void as_writer(const std::function<void()>& work);
    void migrate(std::span<const char* const> migrations);

    Path file_;
    Options options_;
    os::Fd machine_lock_;
    std::mutex mutex_;
    std::vector<std::unique_ptr<Connection>> idle_;
    /// SQLite would have this process's writers take turns by sleeping.
    std::condition_variable writer_has_left_;
    std::thread::id writing_thread_;
    std::shared_ptr<Connection> writer_;
};

/// For a LIMIT.
inline std::int64_t sql_count(std::size_t count) {
    return static_cast<std::int64_t>(std::min<std::size_t>(count, std::numeric_limits<std::int64_t>::max()));
}

}  // namespace ciorch::store
