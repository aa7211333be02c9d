#include "database.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <system_error>

#include <sqlite3.h>

#include "ciorch/base/overloaded.hpp"
#include "ciorch/os/machine_lock.hpp"

namespace ciorch::store {

class Database::Connection {
public:
    Connection(Path file, const Options& options) : file_(std::move(file)), handle_(nullptr, sqlite3_close) {
        sqlite3* opened = nullptr;
        const int status = sqlite3_open_v2(file_.c_str(), &opened,
                                           SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, nullptr);
        handle_.reset(opened);
        check(status);
        sqlite3_busy_timeout(opened, static_cast<int>(options.busy_time.count()));
        // A checkpoint waits for the disk, which would be most of a short run's time; it comes when the log has grown.
        sqlite3_db_config(opened, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
        // The log grows while a backup reads, or with one large change, and without a limit would keep that size.
        script(
            "PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 250; PRAGMA foreign_keys = ON; "
            "PRAGMA journal_size_limit = 4194304;" +
            options.pragmas);
    }

    Strings query(std::string_view sql, std::initializer_list<Argument> arguments = {}) {
        check_transaction();
        auto found = statements_.find(sql);
        if (found == statements_.end()) {
            sqlite3_stmt* prepared = nullptr;
            check(sqlite3_prepare_v2(handle_.get(), sql.data(), static_cast<int>(sql.size()), &prepared, nullptr));
            found = statements_.try_emplace(std::string(sql), prepared, sqlite3_finalize).first;
        }
        const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement(found->second.get(), sqlite3_reset);
        int index = 0;
        for (const Argument& argument : arguments) {
            check(std::visit(
                Overloaded{[&](std::int64_t number) { return sqlite3_bind_int64(statement.get(), ++index, number); },
                           [&](std::string_view text) {
                               return sqlite3_bind_text64(statement.get(), ++index, text.empty() ? "" : text.data(),
                                                          text.size(), nullptr, SQLITE_UTF8);
                           }},
                argument));
        }
        Strings column;
        int status = SQLITE_ROW;
        while ((status = sqlite3_step(statement.get())) == SQLITE_ROW) {
            const auto* text = reinterpret_cast<const char*>(sqlite3_column_text(statement.get(), 0));
            const auto size = static_cast<std::size_t>(sqlite3_column_bytes(statement.get(), 0));
            column.emplace_back(text == nullptr ? std::string_view() : std::string_view(text, size));
        }
        check(status);
        return column;
    }

    void script(const std::string& sql) {
        check_transaction();
        check(sqlite3_exec(handle_.get(), sql.c_str(), nullptr, nullptr, nullptr));
    }

    void transaction(const std::function<void()>& body) {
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

Database::Database(Path file, std::span<const char* const> migrations, Options options)
    : file_(std::move(file)), options_(std::move(options)) {
    migrate(migrations);
}

Database::~Database() = default;

std::shared_ptr<Database::Connection> Database::take_connection() {
    std::unique_ptr<Connection> connection;
    std::unique_lock guard(mutex_);
    if (writing_thread_ == std::this_thread::get_id() && writer_) return writer_;
    if (!idle_.empty()) {
        connection = std::move(idle_.back());
        idle_.pop_back();
    }
    guard.unlock();
    if (!connection) connection = std::make_unique<Connection>(file_, options_);
    return {connection.release(), [this](Connection* used) {
                const std::scoped_lock lock(mutex_);
                idle_.emplace_back(used);
            }};
}

void Database::as_writer(const std::function<void()>& work) {
    std::unique_lock lock(mutex_);
    if (writing_thread_ == std::this_thread::get_id()) {
        lock.unlock();
        work();
        return;
    }
    if (!writer_has_left_.wait_for(lock, options_.busy_time, [this] { return writing_thread_ == std::thread::id(); }))
        throw TemporaryError("cannot use the history in {}: database is locked", file_.string());
    writing_thread_ = std::this_thread::get_id();
    lock.unlock();
    const std::shared_ptr<void> leave(nullptr, [this](void*) {
        writer_.reset();
        const std::scoped_lock leaving(mutex_);
        writing_thread_ = {};
        writer_has_left_.notify_one();
    });
    writer_ = take_connection();
    work();
}

Strings Database::query(std::string_view sql, std::initializer_list<Argument> arguments) {
    if (trim(sql).starts_with("SELECT")) return take_connection()->query(sql, arguments);
    Strings column;
    as_writer([&] { column = writer_->query(sql, arguments); });
    return column;
}

std::int64_t Database::number(std::string_view sql, std::initializer_list<Argument> arguments) {
    const Strings column = query(sql, arguments);
    return column.empty() ? 0 : static_cast<std::int64_t>(parse_count(column.front()).value_or(0));
}

void Database::transaction(const std::function<void()>& body) {
    as_writer([&] { writer_->transaction(body); });
}

void Database::migrate(std::span<const char* const> migrations) {
    // The index of the write-ahead log is shared memory, so a second machine would damage the file.
    machine_lock_ = os::try_lock_for_machine(file_.native() + "-machine");
    if (!machine_lock_) {
        throw Error("another machine is using {}; wait for it, or set CIORCH_HOME to a folder on a local disk",
                    file_.string());
    }
    // SQLite does not wait for the lock that the switch to a write-ahead log needs.
    const os::Fd one_at_a_time = os::lock(file_.parent_path(), os::LockMode::exclusive);
    const auto version = static_cast<std::size_t>(number("PRAGMA user_version"));
    if (version > migrations.size()) {
        throw Error("{} has version {}, and this ciorch reads up to version {}; upgrade ciorch", file_.string(),
                    version, migrations.size());
    }
    if (number("SELECT journal_mode = 'wal' FROM pragma_journal_mode") == 0) query("PRAGMA journal_mode = WAL");
    if (version == migrations.size()) return;
    transaction([&] {
        for (const char* step : migrations.subspan(version)) writer_->script(step);
        writer_->script(fmt::format("PRAGMA user_version = {}", migrations.size()));
    });
}

void Database::check_integrity() {
    if (const std::string finding = join(query("PRAGMA integrity_check(1)"), " "); finding != "ok")
        throw Error("{} is damaged: {}", file_.filename().string(), printable(finding));
}

void Database::copy_to(const Path& file) {
    take_connection()->query("VACUUM INTO ?", {file.native()});
}

}  // namespace ciorch::store
