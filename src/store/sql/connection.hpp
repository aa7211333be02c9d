#pragma once

#include <functional>
#include <memory>
#include <span>
#include <variant>

#include "ciorch/base/text.hpp"
#include "ciorch/os/files.hpp"

namespace ciorch::store {

struct Bytes {
    std::string_view content;
};
/// A value as a query has given it, which takes the type of the column that it meets.
struct Literal {
    std::string_view text;
};
/// A text may hold any bytes.
using Argument = std::variant<std::int64_t, bool, std::string_view, Bytes, Literal>;

/// To SQLite or PostgreSQL, for one thread at a time. Statements have `?` or `?N` for their arguments. All of it throws
/// Error, and TemporaryError while the database is busy, away or has no room.
class Connection {
public:
    virtual ~Connection() = default;

    /// The values of all rows, one after the other. NULL is empty, and a truth value is 0 or 1.
    virtual Strings query(std::string_view sql, std::span<const Argument> arguments = {}) = 0;
    /// Within a transaction it may be sent later, so that a later call throws for it.
    virtual void execute(std::string_view sql, std::span<const Argument> arguments) { query(sql, arguments); }
    /// Several statements, with no time limit.
    virtual void script(const std::string& sql) = 0;
    /// An exception undoes it. One inside another lasts only if that does.
    virtual void transaction(const std::function<void()>& body) = 0;
    /// False for one that is better replaced than used again.
    virtual bool is_usable() const { return true; }
};

std::unique_ptr<Connection> connect_to_sqlite(const Path& file, Duration busy_time, const std::string& pragmas);
/// It can only read, and each transaction sees the database of one moment. LeaderLease::connect() gives one that
/// writes.
std::unique_ptr<Connection> connect_to_postgres(const std::string& url);

}  // namespace ciorch::store
