#include "postgres_connection.hpp"

#include <array>

#include <poll.h>

#include "ciorch/os/event_loop.hpp"
#include "ciorch/store/leader_lease.hpp"

#include "postgres_values.hpp"

namespace ciorch::store {
namespace {

/// It has pipelines, and can end an idle session.
constexpr int oldest_postgres = 14;

std::string as_one_line(const char* message) {
    return printable(join(nonblank_lines(message == nullptr ? "" : message), " "));
}

}  // namespace

const Libpq& Libpq::get() {
    static const Libpq loaded = [] {
        Libpq pq;
        if (!pq.library || pq.enterPipelineMode == nullptr)
            throw Error("a PostgreSQL database needs libpq {} or later; install the package libpq5 or libpq",
                        oldest_postgres);
        return pq;
    }();
    return loaded;
}

void load_libpq() {
    Libpq::get();
}

std::string describe_database(const std::string& url) {
    const Libpq& pq = Libpq::get();
    // libpq's own message could repeat the password.
    const std::unique_ptr<PQconninfoOption, void (*)(PQconninfoOption*)> options(pq.conninfoParse(url.c_str(), nullptr),
                                                                                 pq.conninfoFree);
    if (!options) throw Error("the database must be a URL of libpq, such as postgresql://USER@HOST/NAME");
    StringMap parts;
    for (const PQconninfoOption* each = options.get(); each->keyword != nullptr; ++each) {
        if (each->val != nullptr) parts[each->keyword] = each->val;
    }
    return printable(fmt::format("postgresql://{}{}{}/{}", parts["host"], parts["port"].empty() ? "" : ":",
                                 parts["port"], parts["dbname"]));
}

std::unique_ptr<Connection> connect_to_postgres(const std::string& url) {
    return std::make_unique<PostgresConnection>(url, PostgresConnection::Options{.is_read_only = true});
}

PostgresConnection::PostgresConnection(const std::string& url, Options options)
    : description_(describe_database(url)), options_(std::move(options)) {
    // The URL goes over those before it.
    const std::array keys{"connect_timeout", "keepalives_idle",  "target_session_attrs",           "dbname",
                          "client_encoding", "application_name", static_cast<const char*>(nullptr)};
    const std::array values{"4", "20", "read-write", url.c_str(), "UTF8", options_.name.c_str()};
    handle_.reset(pq_.connectdbParams(keys.data(), values.data(), 1));
    if (pq_.status(handle_.get()) != CONNECTION_OK) break_off(as_one_line(pq_.errorMessage(handle_.get())));
    if (pq_.serverVersion(handle()) / 10'000 < oldest_postgres)
        throw Error("{} must be PostgreSQL {} or later", description_, oldest_postgres);
    if (const std::string encoding = as_one_line(pq_.parameterStatus(handle(), "server_encoding")); encoding != "UTF8")
        throw Error("{} has the encoding {}; create the database with ENCODING 'UTF8'", description_, encoding);
    pq_.setNoticeProcessor(handle(), [](void*, const char*) {}, nullptr);
    pq_.setnonblocking(handle(), 1);
    // Whatever its owner's defaults are, a slow database must only delay work, and what a server has acknowledged must
    // outlive a crash.
    query(R"(SELECT set_config('statement_timeout', '0', false), set_config('idle_session_timeout', '0', false),
        set_config('lock_timeout', '0', false), set_config('client_connection_check_interval', '10s', false),
        set_config('jit', 'off', false), set_config('default_transaction_read_only', ?::text, false),
        set_config('default_transaction_isolation', ?, false),
        set_config('synchronous_commit', replace(current_setting('synchronous_commit'), 'off', 'on'), false))",
          std::array<Argument, 2>{options_.is_read_only, options_.is_read_only ? "repeatable read" : "read committed"});
}

PGconn* PostgresConnection::handle() {
    if (!handle_) break_off("the connection has broken");
    return handle_.get();
}

void PostgresConnection::break_off(std::string_view cause) {
    const std::string message = fmt::format("cannot use {}: {}", description_, cause);
    handle_.reset();
    if (on_break_) on_break_(message);
    throw TemporaryError("{}", message);
}

bool PostgresConnection::is_usable() const {
    // A proxy may end one that is idle, which would cost the lease.
    return handle_ && os::monotonic_now() - used_at_ < std::chrono::seconds(25);
}

void PostgresConnection::send(std::string_view sql, std::span<const Argument> arguments) {
    const PostgresArguments given(arguments);
    if (pq_.enterPipelineMode(handle()) == 0 ||
        pq_.sendQueryParams(handle(), with_numbered_arguments(sql).c_str(), static_cast<int>(arguments.size()),
                            given.types.data(), given.values.data(), given.sizes.data(), given.formats.data(), 0) == 0)
        break_off(as_one_line(pq_.errorMessage(handle())));
    ++unanswered_;
}

PostgresConnection::Answer PostgresConnection::next_answer(std::optional<Duration> time_limit) {
    const Duration start = os::monotonic_now();
    for (;;) {
        const int unsent = pq_.flush(handle());
        if (unsent == 0 && pq_.isBusy(handle()) == 0) break;
        const Duration left = time_limit ? *time_limit - (os::monotonic_now() - start) : std::chrono::minutes(1);
        if (time_limit && left <= Duration()) break_off("it has not answered for " + format_duration(*time_limit));
        pollfd socket{pq_.socket(handle()), static_cast<short>(POLLIN | (unsent > 0 ? POLLOUT : 0))};
        if (unsent >= 0) poll(&socket, 1, static_cast<int>(left.count()));
        if (unsent < 0 || pq_.consumeInput(handle()) == 0) break_off(as_one_line(pq_.errorMessage(handle())));
    }
    Answer answer(pq_.getResult(handle()), pq_.clear);
    const std::string severity = as_one_line(pq_.resultErrorField(answer.get(), PG_DIAG_SEVERITY_NONLOCALIZED));
    if (severity == "FATAL" || severity == "PANIC")
        break_off(as_one_line(pq_.resultErrorField(answer.get(), PG_DIAG_MESSAGE_PRIMARY)));
    if (pq_.status(handle()) != CONNECTION_OK) break_off(as_one_line(pq_.errorMessage(handle())));
    used_at_ = os::monotonic_now();
    return answer;
}

void PostgresConnection::check(const PGresult* answer) {
    if (answer == nullptr || pq_.resultStatus(answer) != PGRES_FATAL_ERROR) return;
    const std::string message = fmt::format("cannot use {}: {}", description_,
                                            as_one_line(pq_.resultErrorField(answer, PG_DIAG_MESSAGE_PRIMARY)));
    // The classes of SQLSTATE for connections, the state of a transaction, conflicts, resources, locks, time limits and
    // the system.
    const std::string state = as_one_line(pq_.resultErrorField(answer, PG_DIAG_SQLSTATE));
    if (contains({"08", "25", "40", "53", "55", "57", "58"}, state.substr(0, 2))) throw TemporaryError("{}", message);
    throw Error("{}", message);
}

PostgresConnection::Answer PostgresConnection::synchronise() {
    Answer kept(nullptr, pq_.clear);
    if (std::exchange(unanswered_, 0) == 0) return kept;
    if (pq_.pipelineSync(handle()) == 0) break_off(as_one_line(pq_.errorMessage(handle())));
    for (;;) {
        Answer answer = next_answer(options_.time_limit);
        if (answer && pq_.resultStatus(answer.get()) == PGRES_PIPELINE_SYNC) break;
        if (answer && (!kept || pq_.resultStatus(kept.get()) != PGRES_FATAL_ERROR)) kept = std::move(answer);
    }
    pq_.exitPipelineMode(handle());
    check(kept.get());
    return kept;
}

Strings PostgresConnection::query(std::string_view sql, std::span<const Argument> arguments) {
    send(sql, arguments);
    return values_of(synchronise().get());
}

void PostgresConnection::execute(std::string_view sql, std::span<const Argument> arguments) {
    constexpr std::size_t most_unanswered = 500;
    send(sql, arguments);
    if (depth_ == 0 || unanswered_ >= most_unanswered) synchronise();
}

void PostgresConnection::script(const std::string& sql) {
    synchronise();
    if (pq_.sendQuery(handle(), sql.c_str()) == 0) break_off(as_one_line(pq_.errorMessage(handle())));
    Answer last(nullptr, pq_.clear);
    while (Answer answer = next_answer(std::nullopt)) last = std::move(answer);
    check(last.get());
}

void PostgresConnection::transaction(const std::function<void()>& body) {
    const bool is_inner = depth_ > 0;
    // The failure of an earlier statement must not pass for this one's.
    if (is_inner) query("SAVEPOINT part");
    if (!is_inner) send("BEGIN");
    ++depth_;
    try {
        body();
        // After a failure that the body has caught, COMMIT would undo all and report no error. This one fails.
        if (!is_inner) send("SELECT");
        query(is_inner ? "RELEASE part" : "COMMIT");
    } catch (...) {
        --depth_;
        const auto undo = [&](const std::function<void()>& step) {
            try {
                if (handle_) step();
            } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the first failure says more
            }
        };
        undo([&] { synchronise(); });
        undo([&] { query(is_inner ? "ROLLBACK TO part" : "ROLLBACK"); });
        if (is_inner) undo([&] { query("RELEASE part"); });
        throw;
    }
    --depth_;
}

}  // namespace ciorch::store
