#include "ciorch/store/store.hpp"

#include <array>
#include <limits>

#include "ciorch/expr/codec.hpp"
#include "ciorch/expr/json.hpp"

#include "database.hpp"

namespace ciorch::store {
namespace {

/// Entry N takes a store from version N to N + 1. The version also covers the files beside the database.
constexpr std::array migrations{R"(
    CREATE TABLE runs (id INTEGER PRIMARY KEY AUTOINCREMENT, directory TEXT NOT NULL, record TEXT NOT NULL);
    CREATE TABLE requests (run INTEGER PRIMARY KEY REFERENCES runs ON DELETE CASCADE, request TEXT NOT NULL);
    CREATE TABLE cells (run INTEGER REFERENCES runs ON DELETE CASCADE, serial INTEGER, record TEXT NOT NULL,
                        PRIMARY KEY (run, serial));
    CREATE TABLE numbers (directory TEXT, path TEXT, last INTEGER NOT NULL, PRIMARY KEY (directory, path)) WITHOUT ROWID;
)"};

template <class Record>
std::string to_text(const Record& record) {
    return expr::to_json(expr::encode(record));
}

template <class Record>
std::vector<Record> from_texts(const Strings& texts) {
    std::vector<Record> records;
    records.reserve(texts.size());
    for (const auto& text : texts) records.push_back(expr::decode<Record>(value_or_throw(expr::parse_json(text))));
    return records;
}

}  // namespace

void CellRecord::complete(Conclusion result, std::string why, Timestamp now) {
    status = Status::completed;
    conclusion = result;
    reason = std::move(why);
    finished_at = now;
    for (protocol::StepReport& step : steps) {
        if (step.conclusion) continue;
        step.outcome = step.conclusion = Conclusion::cancelled;
        step.finished_at = now;
    }
}

Store::Store(Home home) : home_(std::move(home)) {
    home_.create();
    // SQLite does not wait for the lock that the switch to a write-ahead log needs.
    const os::Fd one_at_a_time = os::lock(home_.state, os::LockMode::exclusive);
    database_ = std::make_unique<Database>(home_.database());
    const auto version = static_cast<std::size_t>(database_->number("PRAGMA user_version"));
    if (version > migrations.size()) {
        throw Error("the history in {} has version {}, and this ciorch reads up to version {}; upgrade ciorch",
                    home_.state.string(), version, migrations.size());
    }
    if (version == migrations.size()) return;
    database_->script("PRAGMA journal_mode = WAL");
    database_->transaction([&] {
        for (std::size_t step = version; step < migrations.size(); ++step) database_->script(migrations.at(step));
        database_->script(fmt::format("PRAGMA user_version = {}", migrations.size()));
    });
}

Store::~Store() = default;

os::Fd Store::add_run(RunRecord& run, const expr::Value& request) {
    os::Fd claim;
    database_->transaction([&] {
        if (run.number == 0) {
            run.number = database_->number(
                "INSERT INTO numbers VALUES (?, ?, 1) ON CONFLICT DO UPDATE SET last = last + 1 RETURNING last",
                {run.directory, run.path});
        }
        run.id = database_->number("INSERT INTO runs (directory, record) VALUES (?, '') RETURNING id", {run.directory});
        if (run.first_id == 0) run.first_id = run.id;
        database_->query("UPDATE runs SET record = ? WHERE id = ?", {to_text(run), run.id});
        database_->query("INSERT INTO requests VALUES (?, ?)", {run.id, expr::to_json(request)});
        os::remove_tree(home_.run(run.id));  // of a run whose record a power cut took
        os::make_folders(home_.run(run.id));
        claim = os::lock(home_.run(run.id), os::LockMode::exclusive);
    });
    return claim;
}

void Store::save(const RunRecord& run, const std::vector<const CellRecord*>& cells) {
    database_->transaction([&] {
        database_->query("UPDATE runs SET record = ? WHERE id = ?", {to_text(run), run.id});
        for (const CellRecord* cell : cells) {
            database_->query("INSERT OR REPLACE INTO cells VALUES (?, ?, ?)",
                             {run.id, static_cast<std::int64_t>(cell->serial), to_text(*cell)});
        }
    });
}

void Store::remove_run(RunId id) {
    database_->query("DELETE FROM runs WHERE id = ?", {id});
    os::remove_tree(home_.run(id));
}

std::vector<RunRecord> Store::runs(std::size_t limit) {
    const auto most = static_cast<std::int64_t>(std::min<std::size_t>(limit, std::numeric_limits<std::int64_t>::max()));
    auto found = from_texts<RunRecord>(database_->query("SELECT record FROM runs ORDER BY id DESC LIMIT ?", {most}));
    for (RunRecord& run : found) run = settle(std::move(run));
    return found;
}

std::optional<RunRecord> Store::read_run(RunId id) {
    auto found = from_texts<RunRecord>(database_->query("SELECT record FROM runs WHERE id = ?", {id}));
    return found.empty() ? std::nullopt : std::optional(std::move(found.front()));
}

std::optional<RunRecord> Store::find_run(RunId id) {
    auto run = read_run(id);
    return run ? std::optional(settle(std::move(*run))) : std::nullopt;
}

std::optional<RunRecord> Store::last_run(const Path& folder) {
    const RunId here = database_->number(
        "SELECT id FROM runs WHERE instr(? || '/', directory || '/') = 1 ORDER BY id DESC LIMIT 1", {folder.native()});
    return find_run(here != 0 ? here : database_->number("SELECT max(id) FROM runs"));
}

std::vector<CellRecord> Store::cells(RunId id) {
    return from_texts<CellRecord>(database_->query("SELECT record FROM cells WHERE run = ? ORDER BY serial", {id}));
}

expr::Value Store::request(RunId id) {
    const Strings found = database_->query("SELECT request FROM requests WHERE run = ?", {id});
    if (found.empty()) throw Error("there is no run {}", id);
    return value_or_throw(expr::parse_json(found.front()));
}

RunRecord Store::settle(RunRecord run) {
    if (run.status == Status::completed) return run;
    const Path folder = home_.run(run.id);
    if (os::exists(folder) && !os::try_lock(folder, os::LockMode::shared)) return run;
    run = read_run(run.id).value_or(run);  // it may have ended just now
    if (run.status == Status::completed) return run;

    run.status = Status::completed;
    run.conclusion = Conclusion::cancelled;
    run.reason = "ciorch ended before the run did";
    run.finished_at = std::max(run.started_at, os::modified_at(folder));
    std::vector<CellRecord> all = cells(run.id);
    std::vector<const CellRecord*> changed;
    for (CellRecord& cell : all) {
        if (cell.status == Status::completed) continue;
        cell.complete(Conclusion::cancelled, run.reason, std::max(run.finished_at, cell.started_at));
        changed.push_back(&cell);
    }
    save(run, changed);
    return run;
}

}  // namespace ciorch::store
