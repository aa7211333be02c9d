#include <algorithm>
#include <array>
#include <map>
#include <system_error>

#include <sqlite3.h>

#include "ciorch/base/overloaded.hpp"

#include "connection.hpp"

namespace ciorch::store {
namespace {

int bind_argument(sqlite3_stmt* statement, int index, const Argument& argument) {
    // A null pointer would mean NULL.
    const auto start_of = [](std::string_view text) { return text.empty() ? "" : text.data(); };
    const auto bind_text = [&](std::string_view text) {
        return sqlite3_bind_text64(statement, index, start_of(text), text.size(), nullptr, SQLITE_UTF8);
    };
    return std::visit(Overloaded{[&](std::int64_t number) { return sqlite3_bind_int64(statement, index, number); },
                                 [&](bool truth) { return sqlite3_bind_int(statement, index, truth ? 1 : 0); },
                                 bind_text, [&](Literal literal) { return bind_text(literal.text); },
                                 [&](Bytes bytes) {
                                     return sqlite3_bind_blob64(statement, index, start_of(bytes.content),
                                                                bytes.content.size(), nullptr);
                                 }},
                      argument);
}

class SqliteConnection final : public Connection {
public:
    SqliteConnection(Path file, Duration busy_time, const std::string& pragmas)
        : file_(std::move(file)), handle_(nullptr, sqlite3_close) {
        sqlite3* opened = nullptr;
        const int status = sqlite3_open_v2(file_.c_str(), &opened,
                                           SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, nullptr);
        handle_.reset(opened);
        check(status);
        sqlite3_busy_timeout(opened, static_cast<int>(busy_time.count()));
        // A checkpoint waits for the disk, which would be most of a short run's time; it comes when the log has grown.
        sqlite3_db_config(opened, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
        // The log grows while a backup reads, or with one large change, and without a limit would keep that size.
        script(
            "PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 250; PRAGMA foreign_keys = ON; "
            "PRAGMA journal_size_limit = 4194304;" +
            pragmas);
    }

    Strings query(std::string_view sql, std::span<const Argument> arguments = {}) override {
        check_transaction();
        auto found = statements_.find(sql);
        if (found == statements_.end()) {
            sqlite3_stmt* prepared = nullptr;
            check(sqlite3_prepare_v2(handle_.get(), sql.data(), static_cast<int>(sql.size()), &prepared, nullptr));
            found = statements_.try_emplace(std::string(sql), prepared, sqlite3_finalize).first;
        }
        const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement(found->second.get(), sqlite3_reset);
        int index = 0;
        for (const Argument& argument : arguments) check(bind_argument(statement.get(), ++index, argument));
        Strings values;
        int status = SQLITE_ROW;
        while ((status = sqlite3_step(statement.get())) == SQLITE_ROW) {
            for (int column = 0; column < sqlite3_column_count(statement.get()); ++column) {
                const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement.get(), column));
                const auto size = static_cast<std::size_t>(sqlite3_column_bytes(statement.get(), column));
                values.emplace_back(bytes == nullptr ? std::string_view() : std::string_view(bytes, size));
            }
        }
        check(status);
        return values;
    }

    void script(const std::string& sql) override {
        check_transaction();
        check(sqlite3_exec(handle_.get(), sql.c_str(), nullptr, nullptr, nullptr));
    }

    void transaction(const std::function<void()>& body) override {
        const bool is_inner = depth_ > 0;
        query(is_inner ? "SAVEPOINT part" : "BEGIN IMMEDIATE");
        ++depth_;
        try {
            body();
            query(is_inner ? "RELEASE part" : "COMMIT");
        } catch (...) {
            --depth_;
            sqlite3_exec(handle_.get(), is_inner ? "ROLLBACK TO part; RELEASE part" : "ROLLBACK", nullptr, nullptr,
                         nullptr);
            throw;
        }
        --depth_;
    }

private:
    void check(int status) const {
        if (status == SQLITE_OK || status == SQLITE_DONE) return;
        // To SQLite a quota that is used up is only a "disk I/O error".
        const int cause = status == SQLITE_IOERR || status == SQLITE_CANTOPEN ? sqlite3_system_errno(handle_.get()) : 0;
        const std::string message =
            fmt::format("cannot use the history in {}: {}{}", file_.string(), sqlite3_errmsg(handle_.get()),
                        cause == 0 ? "" : " (" + std::generic_category().message(cause) + ")");
        constexpr std::array temporary{SQLITE_BUSY,     SQLITE_LOCKED,   SQLITE_FULL,     SQLITE_IOERR,
                                       SQLITE_CANTOPEN, SQLITE_READONLY, SQLITE_PROTOCOL, SQLITE_NOMEM};
        if (std::ranges::count(temporary, status) > 0) throw TemporaryError("{}", message);
        throw Error("{}", message);
    }

    /// After some failures, such as a full disk, SQLite undoes the whole transaction, and would commit what follows
    /// alone.
    void check_transaction() const {
        if (depth_ > 0 && sqlite3_get_autocommit(handle_.get()) != 0)
            throw TemporaryError("cannot use the history in {}: an earlier failure has undone the change",
                                 file_.string());
    }

    Path file_;
    /// Of the transactions that are open.
    int depth_ = 0;
    std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_;
    std::map<std::string, std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>, std::less<>> statements_;
};

}  // namespace

std::unique_ptr<Connection> connect_to_sqlite(const Path& file, Duration busy_time, const std::string& pragmas) {
    return std::make_unique<SqliteConnection>(file, busy_time, pragmas);
}

}  // namespace ciorch::store
