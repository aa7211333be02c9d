#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <map>
#include <memory>
#include <string_view>
#include <variant>

#include "ciorch/base/text.hpp"
#include "ciorch/os/files.hpp"

struct sqlite3;
struct sqlite3_stmt;

namespace ciorch::store {

/// An SQLite file. All of it throws Error.
class Database {
public:
    using Argument = std::variant<std::int64_t, std::string_view>;

    explicit Database(Path file);

    /// Runs one statement, and returns the first column of each row. `sql` must live as long as the database.
    Strings query(std::string_view sql, std::initializer_list<Argument> arguments = {});
    std::int64_t number(std::string_view sql, std::initializer_list<Argument> arguments = {});
    void script(const std::string& sql);
    /// Waits for other writers first. An exception undoes it.
    void transaction(const std::function<void()>& body);

private:
    void check(int status) const;

    Path file_;
    std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_;
    std::map<std::string_view, std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>> statements_;
};

}  // namespace ciorch::store
