// What the store keeps for a server alone.

#include "ciorch/store/store.hpp"

#include "database.hpp"
#include "record_text.hpp"

namespace ciorch::store {

Strings Store::repositories() {
    return database_->query("SELECT DISTINCT repository FROM runs WHERE repository != ''");
}

std::vector<RunRecord> Store::unfinished_runs() {
    return from_texts<RunRecord>(
        database_->query("SELECT record FROM runs WHERE is_open AND repository != '' ORDER BY id"));
}

std::vector<RunRecord> Store::runs_of_delivery(std::int64_t delivery) {
    return from_texts<RunRecord>(
        database_->query("SELECT record FROM runs WHERE delivery = ? AND delivery != 0 ORDER BY id", {delivery}));
}

std::vector<RunRecord> Store::runs_of_commit(const std::string& repository, const std::string& commit) {
    return from_texts<RunRecord>(database_->query(
        "SELECT record FROM runs WHERE status_commit = ? AND status_commit != '' AND +repository = ? ORDER BY id",
        {commit, repository}));
}

std::vector<RunId> Store::runs_with(Duty duty, const std::string& repository) {
    return from_texts<RunId>(database_->query("SELECT run FROM duties WHERE duty = ? AND repository = ? ORDER BY run",
                                              {name_of(duty), repository}));
}

StringMap Store::duty_state(RunId id, Duty duty) {
    return from_first_text<StringMap>(
               database_->query("SELECT state FROM duties WHERE run = ? AND duty = ?", {id, name_of(duty)}))
        .value_or(StringMap());
}

void Store::save_duty_state(RunId id, Duty duty, const StringMap& state) {
    database_->query("UPDATE duties SET state = ? WHERE run = ? AND duty = ?", {to_text(state), id, name_of(duty)});
}

void Store::end_duty(RunId id, Duty duty) {
    database_->query("DELETE FROM duties WHERE run = ? AND duty = ?", {id, name_of(duty)});
}

std::vector<Habit> Store::habits(const std::string& repository, const std::string& path) {
    return from_texts<Habit>(
        database_->query("SELECT record FROM habits WHERE repository = ? AND path = ?", {repository, path}));
}

std::vector<Habit> Store::habits_on(const std::string& agent) {
    return from_texts<Habit>(database_->query("SELECT record FROM habits WHERE agent = ? AND agent != ''", {agent}));
}

void Store::save_habits(const std::string& repository, const std::string& path, const std::vector<Habit>& habits) {
    database_->transaction([&] {
        for (const Habit& habit : habits) {
            database_->query("INSERT OR REPLACE INTO habits VALUES (?, ?, ?, ?, ?)",
                             {repository, path, habit.cell, habit.agent, to_text(habit)});
        }
        // Each run loads them all, and a matrix of dates or commits never stops making new cells.
        constexpr std::size_t most_others = 2000;
        database_->query(
            "DELETE FROM habits WHERE rowid IN (SELECT rowid FROM habits WHERE repository = ? AND path = ? "
            "ORDER BY rowid DESC LIMIT -1 OFFSET ?)",
            {repository, path, sql_count(habits.size() + most_others)});
    });
}

}  // namespace ciorch::store
