// The lease is an advisory lock of one session, which the database ends when it has been idle for the lease's duration.
// So no two clocks are compared.
//
// Every other connection of the holder shares a second lock, and is used only once it has seen that session still hold
// the first. A new holder ends all sessions that have the second, and waits until they are gone. That is the fence: an
// earlier holder has no connection left, and can get none.

#include <array>
#include <atomic>
#include <mutex>
#include <thread>

#include "ciorch/os/event_loop.hpp"
#include "ciorch/os/thread_pool.hpp"
#include "ciorch/store/leader_lease.hpp"

#include "postgres_connection.hpp"

namespace ciorch::store {
namespace {

/// The first keys of the two locks. The second key is the schema's, so that one database can hold several.
constexpr std::int64_t leader_lock = 0x63696f31;
constexpr std::int64_t writer_lock = 0x63696f32;

/// A process id alone could be that of a later session.
constexpr std::string_view session_name = "pid || ' ' || extract(epoch FROM backend_start)";

std::string ask_about_holders(std::string_view question) {
    return fmt::format(
        "SELECT {} FROM pg_locks JOIN pg_stat_activity USING (pid) WHERE locktype = 'advisory' AND granted AND "
        "datname = current_database() AND classid::bigint = ?1 AND objid::bigint = ?2 AND objsubid = 2",
        question);
}

class PostgresLease final : public LeaderLease {
public:
    PostgresLease(std::string url, Options options) : url_(std::move(url)), options_(std::move(options)) {}

    Result<void> try_take() override {
        if (!session_ || !session_->is_usable()) open_session();
        // A wait that times out would put an error in the database's log each time.
        constexpr int most_tries = 10;
        for (int tries = 1;
             session_->query("SELECT pg_try_advisory_lock(?::int, ?::int)", keys_of(leader_lock)) != Strings{"1"};
             ++tries) {
            std::this_thread::sleep_for(Duration(100));
            if (tries < most_tries) continue;
            const Strings names = session_->query(ask_about_holders("application_name"), keys_of(leader_lock));
            return failed("{}", names.empty() ? "another server" : names.front());
        }
        try {
            renewed_at_ = os::monotonic_now();
            end_earlier_writers();
        } catch (const Error&) {
            session_.reset();
            throw;
        }
        session_->on_break([this](const std::string& cause) { lose(cause); });
        renewal_.emplace(thread_, [this] {
            renew();
            return options_.duration / 5;
        });
        return {};
    }

    bool is_current() const override {
        return renewal_ && !is_lost_ && os::monotonic_now() - renewed_at_.load() < options_.duration;
    }

    std::unique_ptr<Connection> connect() override {
        std::unique_ptr<PostgresConnection> connection = await_connection();
        connection->on_break([this](const std::string& cause) { lose(cause); });
        connection->query("SELECT pg_advisory_lock_shared(?::int, ?::int)", keys_of(writer_lock));
        if (connection->query(ask_about_holders(session_name), keys_of(leader_lock)) == Strings{own_session_})
            return connection;
        const std::string cause = fmt::format("the lease of {} has run out", describe_database(url_));
        lose(cause);
        throw TemporaryError("{}", cause);
    }

private:
    std::array<Argument, 2> keys_of(std::int64_t lock) const { return {lock, schema_id_}; }

    /// A database that still renews the lease may only have no room for another connection just now.
    std::unique_ptr<PostgresConnection> await_connection() {
        const PostgresConnection::Options usual;
        for (const Duration deadline = os::monotonic_now() + usual.time_limit; renewal_ && !is_lost_;) {
            try {
                return std::make_unique<PostgresConnection>(url_, usual);
            } catch (const TemporaryError& error) {
                os::monotonic_now() < deadline ? renew() : lose(error.what());
                std::this_thread::sleep_for(Duration(250));
            }
        }
        throw TemporaryError("this process does not hold the lease of {}", describe_database(url_));
    }

    void open_session() {
        // With the pause between two renewals, this comes to the lease's duration.
        session_.emplace(url_,
                         PostgresConnection::Options{.name = options_.holder, .time_limit = options_.duration * 4 / 5});
        const Strings facts = session_->query(
            fmt::format(
                "SELECT {}, pg_namespace.oid::bigint & 2147483647, set_config('idle_session_timeout', ?::text, false), "
                "set_config('lock_timeout', ?::text, false) FROM pg_stat_activity, pg_namespace "
                "WHERE pid = pg_backend_pid() AND nspname = current_schema()",
                session_name),
            std::array<Argument, 2>{std::int64_t{options_.duration.count()},
                                    std::int64_t{std::min(options_.duration / 5, Duration(1000)).count()}});
        if (facts.empty()) {
            session_.reset();
            throw Error("{} has no schema of those that its search_path names", describe_database(url_));
        }
        own_session_ = facts.at(0);
        schema_id_ = static_cast<std::int64_t>(value_or_throw(parse_count(facts.at(1))));
    }

    void end_earlier_writers() {
        PostgresConnection& session = session_.value();
        session.query(ask_about_holders("pg_terminate_backend(pid)"), keys_of(writer_lock));
        // It ends with the statement.
        session.query("SELECT pg_advisory_xact_lock(?::int, ?::int)", keys_of(writer_lock));
    }

    void renew() {
        const std::scoped_lock lock(mutex_);
        try {
            if (is_lost_) session_.reset();
            if (!session_) return;
            const Duration asked_at = os::monotonic_now();  // the answer may be read long after it was given
            session_->query("SELECT");
            renewed_at_ = asked_at;
        } catch (const Error& error) {
            lose(error.what());
        }
    }

    void lose(const std::string& cause) {
        std::call_once(losing_, [&] {
            if (options_.on_loss) options_.on_loss(cause);
            is_lost_ = true;
        });
    }

    std::string url_;
    Options options_;
    /// Over `session_`, once the lease is taken.
    std::mutex mutex_;
    std::optional<PostgresConnection> session_;
    std::string own_session_;
    std::int64_t schema_id_ = 0;
    std::atomic<Duration> renewed_at_;
    std::once_flag losing_;
    std::atomic<bool> is_lost_ = false;
    os::ThreadPool thread_{1};
    std::optional<os::RecurringTask> renewal_;
};

}  // namespace

std::shared_ptr<LeaderLease> make_lease(const std::string& url, LeaderLease::Options options) {
    describe_database(url);
    return std::make_shared<PostgresLease>(url, std::move(options));
}

}  // namespace ciorch::store
