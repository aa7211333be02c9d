#pragma once

#include "../sql/connection.hpp"
#include "libpq.hpp"

namespace ciorch::store {

/// The statements of a transaction go out together, until the result of one is needed.
class PostgresConnection final : public Connection {
public:
    struct Options {
        /// As pg_stat_activity shows it.
        std::string name = "ciorch";
        bool is_read_only = false;
        /// For the answer to a statement. The connection counts as broken after that.
        Duration time_limit = std::chrono::minutes(10);
    };
    PostgresConnection(const std::string& url, Options options);

    /// It is told the cause, before that is thrown.
    void on_break(std::function<void(const std::string&)> handler) { on_break_ = std::move(handler); }

    Strings query(std::string_view sql, std::span<const Argument> arguments = {}) override;
    void execute(std::string_view sql, std::span<const Argument> arguments) override;
    void script(const std::string& sql) override;
    void transaction(const std::function<void()>& body) override;
    bool is_usable() const override;

private:
    using Answer = std::unique_ptr<PGresult, void (*)(PGresult*)>;

    void send(std::string_view sql, std::span<const Argument> arguments = {});
    /// Waits for all that was sent. Returns the last answer, or throws for the first that is an error.
    Answer synchronise();
    /// Null between two statements' answers.
    Answer next_answer(std::optional<Duration> time_limit);
    void check(const PGresult* answer);
    [[noreturn]] void break_off(std::string_view cause);
    PGconn* handle();

    const Libpq& pq_ = Libpq::get();
    std::string description_;
    Options options_;
    std::function<void(const std::string&)> on_break_;
    /// Null once it is broken.
    std::unique_ptr<PGconn, void (*)(PGconn*)> handle_{nullptr, pq_.finish};
    /// How many statements have not been answered, and how many transactions are open.
    std::size_t unanswered_ = 0;
    int depth_ = 0;
    Duration used_at_{};
};

}  // namespace ciorch::store
