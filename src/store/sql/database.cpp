#include "database.hpp"

#include "ciorch/os/machine_lock.hpp"

namespace ciorch::store {
namespace {

/// For each schema. SQLite has no limit but the number of threads.
constexpr std::size_t most_postgres_connections = 6;

}  // namespace

os::Fd lock_sqlite_for_machine(const Path& file) {
    if (os::Fd lock = os::try_lock_for_machine(file.native() + "-machine")) return lock;
    throw Error("another machine is using {}; wait for it, or set CIORCH_HOME to a folder on a local disk",
                file.string());
}

Database::Database(Place place, const Schema& schema, Duration busy_time)
    : place_(std::move(place)), schema_(schema), busy_time_(busy_time) {
    is_postgres() ? migrate_postgres() : migrate_sqlite();
}

Database::~Database() = default;

std::unique_ptr<Connection> Database::connect() const {
    if (!is_postgres()) return connect_to_sqlite(place_.file, busy_time_, schema_.pragmas);
    return place_.lease ? place_.lease->connect() : connect_to_postgres(place_.url);
}

std::shared_ptr<Connection> Database::take_connection() {
    std::unique_lock guard(mutex_);
    if (writing_thread_ == std::this_thread::get_id() && writer_) return writer_;
    // Each call of PostgreSQL has a time limit, so this wait has one too.
    connection_is_free_.wait(guard, [this] { return !is_postgres() || in_use_ < most_postgres_connections; });
    ++in_use_;
    std::erase_if(idle_, [](const auto& each) { return !each->is_usable(); });
    const std::shared_ptr<std::unique_ptr<Connection>> slot(new std::unique_ptr<Connection>(), [this](auto* used) {
        const std::unique_ptr<std::unique_ptr<Connection>> owned(used);
        const std::scoped_lock lock(mutex_);
        if (*used) idle_.push_back(std::move(*used));
        --in_use_;
        connection_is_free_.notify_one();
    });
    if (!idle_.empty()) {
        *slot = std::move(idle_.back());
        idle_.pop_back();
    }
    guard.unlock();
    if (!*slot) *slot = connect();
    return {slot, slot->get()};
}

void Database::as_writer(const std::function<void()>& work) {
    std::unique_lock lock(mutex_);
    if (writing_thread_ == std::this_thread::get_id()) {
        lock.unlock();
        work();
        return;
    }
    const auto is_free = [this] { return writing_thread_ == std::thread::id(); };
    if (is_postgres()) writer_has_left_.wait(lock, is_free);
    if (!writer_has_left_.wait_for(lock, busy_time_, is_free))
        throw TemporaryError("cannot use the history in {}: database is locked", place_.file.string());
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

Strings Database::query_with(std::string_view sql, std::span<const Argument> arguments) {
    if (trim(sql).starts_with("SELECT")) return take_connection()->query(sql, arguments);
    Strings values;
    as_writer([&] { values = writer_->query(sql, arguments); });
    return values;
}

void Database::execute_with(std::string_view sql, std::span<const Argument> arguments) {
    as_writer([&] { writer_->execute(sql, arguments); });
}

std::int64_t Database::number(std::string_view sql, Arguments arguments) {
    const Strings column = query(sql, arguments);
    return column.empty() ? 0 : static_cast<std::int64_t>(parse_count(column.front()).value_or(0));
}

void Database::transaction(const std::function<void()>& body) {
    as_writer([&] { writer_->transaction(body); });
}

void Database::refuse_later(std::size_t version) const {
    if (version <= schema_.version()) return;
    throw Error(
        "{} has version {}, and this ciorch reads up to version {}; upgrade ciorch",
        is_postgres() ? fmt::format("the {} in {}", schema_.name, describe_database(place_.url)) : place_.file.string(),
        version, schema_.version());
}

void Database::migrate_sqlite() {
    machine_lock_ = lock_sqlite_for_machine(place_.file);
    // SQLite does not wait for the lock that the switch to a write-ahead log needs.
    const os::Fd one_at_a_time = os::lock(place_.file.parent_path(), os::LockMode::exclusive);
    const auto version = static_cast<std::size_t>(number("PRAGMA user_version"));
    refuse_later(version);
    if (number("SELECT journal_mode = 'wal' FROM pragma_journal_mode") == 0) query("PRAGMA journal_mode = WAL");
    if (version == schema_.version()) return;
    transaction([&] {
        for (const char* step : schema_.sqlite_migrations.subspan(version)) writer_->script(step);
        writer_->script(fmt::format("PRAGMA user_version = {}", schema_.version()));
    });
}

void Database::migrate_postgres() {
    const bool has_versions =
        number("SELECT count(*) FROM pg_tables WHERE schemaname = current_schema() AND tablename = 'ciorch_versions'") >
        0;
    const auto version = static_cast<std::size_t>(
        has_versions ? number("SELECT version FROM ciorch_versions WHERE name = ?", {schema_.name}) : 0);
    refuse_later(version);
    if (version == schema_.version()) return;
    if (!place_.lease) throw TemporaryError("no server of this version has used {} yet", describe_database(place_.url));
    const auto steps = schema_.postgres_migrations;
    transaction([&] {
        writer_->script("CREATE TABLE IF NOT EXISTS ciorch_versions (name text PRIMARY KEY, version bigint NOT NULL)");
        for (const char* step : version == 0 ? steps : steps.last(schema_.version() - version)) writer_->script(step);
        execute("INSERT INTO ciorch_versions VALUES (?1, ?2) ON CONFLICT (name) DO UPDATE SET version = ?2",
                {schema_.name, sql_count(schema_.version())});
    });
}

void Database::check_integrity() {
    if (is_postgres()) return;
    if (const std::string finding = join(query("PRAGMA integrity_check(1)"), " "); finding != "ok")
        throw Error("{} is damaged: {}", place_.file.filename().string(), printable(finding));
}

std::string Database::equals(std::string_view column, int argument) const {
    return fmt::format(fmt::runtime(by_engine("{0} = ?{1}", "start_of({0}) = start_of(?{1}) AND {0} = ?{1}")), column,
                       argument);
}

std::string Database::equals_ignoring_case(std::string_view column, int argument) const {
    return fmt::format(fmt::runtime(by_engine("{} = ?{} COLLATE NOCASE", R"(lower({}) = lower(?{} COLLATE "C"))")),
                       column, argument);
}

std::string Database::is_among(std::string_view column, int argument) const {
    return fmt::format(fmt::runtime(by_engine("{} IN (SELECT value FROM json_each(?{}))", "{} = ANY (texts_in(?{}))")),
                       column, argument);
}

}  // namespace ciorch::store
