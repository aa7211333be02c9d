#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string_view>
#include <variant>

#include "ciorch/base/text.hpp"
#include "ciorch/os/files.hpp"

struct sqlite3;
struct sqlite3_stmt;

namespace ciorch::store {

/// An SQLite file, which threads take turns at. All of it throws Error.
class Database {
public:
    using Argument = std::variant<std::int64_t, std::string_view>;

    /// Entry N of `migrations` takes it from version N to N + 1. A later version is refused.
    Database(Path file, std::span<const char* const> migrations) : Database(std::move(file)) { migrate(migrations); }

    /// Runs one statement, and returns the first column of each row. `sql` must live as long as the database.
    Strings query(std::string_view sql, std::initializer_list<Argument> arguments = {});
    std::int64_t number(std::string_view sql, std::initializer_list<Argument> arguments = {});
    void script(const std::string& sql);
    /// Waits for other writers first. An exception undoes it. One inside another lasts only if that does.
    void transaction(const std::function<void()>& body);
    void check_integrity();
    void copy_to(const Path& file) const;

private:
    explicit Database(Path file);
    void migrate(std::span<const char* const> migrations);
    void check(int status) const;
    void check_transaction() const;

    Path file_;
    os::Fd machine_lock_;
    std::recursive_mutex mutex_;
    /// Of the transactions that are open.
    int depth_ = 0;
    std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_;
    std::map<std::string_view, std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>> statements_;
};

}  // namespace ciorch::store
