#include "ciorch/store/store.hpp"

#include <algorithm>
#include <array>

#include "database.hpp"
#include "record_text.hpp"

namespace ciorch::store {
namespace {

/// The version also covers the files beside the database.
constexpr std::array migrations{R"(
    CREATE TABLE runs (id INTEGER PRIMARY KEY AUTOINCREMENT, directory TEXT NOT NULL, record TEXT NOT NULL);
    CREATE TABLE requests (run INTEGER PRIMARY KEY REFERENCES runs ON DELETE CASCADE, request TEXT NOT NULL);
    CREATE TABLE cells (run INTEGER REFERENCES runs ON DELETE CASCADE, serial INTEGER, record TEXT NOT NULL,
                        PRIMARY KEY (run, serial));
    CREATE TABLE numbers (directory TEXT, path TEXT, last INTEGER NOT NULL, PRIMARY KEY (directory, path)) WITHOUT ROWID;
)",
                                R"(
    ALTER TABLE runs ADD repository TEXT NOT NULL DEFAULT '';
    ALTER TABLE runs ADD delivery INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE runs ADD status_commit TEXT NOT NULL DEFAULT '';
    ALTER TABLE runs ADD is_open INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE cells ADD revision INTEGER NOT NULL DEFAULT 0;
    CREATE INDEX runs_by_repository ON runs (repository, id);
    CREATE INDEX runs_by_delivery ON runs (delivery) WHERE delivery != 0;
    CREATE INDEX runs_by_commit ON runs (status_commit) WHERE status_commit != '';
    CREATE TABLE duties (run INTEGER REFERENCES runs ON DELETE CASCADE, duty TEXT, repository TEXT NOT NULL,
                         state TEXT NOT NULL, PRIMARY KEY (run, duty));
    CREATE TABLE habits (repository TEXT, path TEXT, cell TEXT, agent TEXT NOT NULL, record TEXT NOT NULL,
                         PRIMARY KEY (repository, path, cell));
    CREATE INDEX habits_by_agent ON habits (agent) WHERE agent != '';
)",
                                R"(
    ALTER TABLE cells ADD table_axes TEXT NOT NULL DEFAULT '';
    CREATE INDEX cells_by_table_axes ON cells (run, table_axes) WHERE table_axes != '';
    CREATE TABLE baselines (run INTEGER PRIMARY KEY REFERENCES runs ON DELETE CASCADE, first_id INTEGER NOT NULL,
                            repository TEXT NOT NULL, ref TEXT NOT NULL, path TEXT NOT NULL, file TEXT NOT NULL,
                            name TEXT NOT NULL, reports TEXT NOT NULL, has_succeeded INTEGER NOT NULL,
                            started_at INTEGER NOT NULL, accepted_at INTEGER NOT NULL DEFAULT 0);
    CREATE INDEX baselines_by_ref ON baselines (repository, ref);
)",
                                R"(
    CREATE INDEX unfinished_runs ON runs (id) WHERE is_open AND repository != '';
)",
                                R"(
    ALTER TABLE baselines ADD accepted_after INTEGER NOT NULL DEFAULT 0;
    UPDATE baselines AS accepted SET accepted_after =
        coalesce((SELECT max(first_id) FROM baselines WHERE started_at <= accepted.accepted_at), 0)
        WHERE accepted_at != 0;
    ALTER TABLE baselines DROP started_at;
    ALTER TABLE baselines RENAME accepted_at TO acceptance;
    CREATE TABLE clock (record TEXT NOT NULL);
    INSERT INTO clock VALUES (json_object('now', coalesce((SELECT record ->> '$.started_at' FROM runs ORDER BY id DESC LIMIT 1), 0)));
)"};

}  // namespace

std::size_t CellRecord::failed_attempts() const {
    return static_cast<std::size_t>(std::ranges::count(attempts, false, &EarlierAttempt::is_lost));
}

void CellRecord::complete(Conclusion result, std::string why, Timestamp now) {
    status = Status::completed;
    conclusion = result;
    reason = std::move(why);
    finished_at = now;
    lease.reset();
    for (protocol::StepReport& step : steps) {
        if (step.conclusion) continue;
        step.outcome = step.conclusion = Conclusion::cancelled;
        step.finished_at = now;
    }
}

Store::Store(Home home) : home_(std::move(home)) {
    home_.create();
    database_ = std::make_unique<Database>(home_.database(), migrations);
}

Store::~Store() = default;

os::Fd Store::add_run(RunRecord& run, const Json& request) {
    os::Fd claim;
    database_->transaction([&] {
        expiry_clock();
        if (run.number == 0) {
            run.number = database_->number(
                "INSERT INTO numbers VALUES (?, ?, 1) ON CONFLICT DO UPDATE SET last = last + 1 RETURNING last",
                {run.directory, run.path});
        }
        const Provenance& from = run.provenance;
        run.id = database_->number(
            "INSERT INTO runs (directory, record, repository, delivery, status_commit, is_open) "
            "VALUES (?, '', ?, ?, ?, 1) RETURNING id",
            {run.directory, from.repository, from.delivery, from.status_commit});
        const auto add_duty = [&](Duty duty) {
            database_->query("INSERT INTO duties VALUES (?, ?, ?, '[]')", {run.id, name_of(duty), from.repository});
        };
        if (!from.status_commit.empty()) add_duty(Duty::statuses);
        if (from.is_served() && from.trust != Trust::tree) add_duty(Duty::announcement);
        if (run.first_id == 0) run.first_id = run.id;
        database_->query("UPDATE runs SET record = ? WHERE id = ?", {to_text(run), run.id});
        database_->query("INSERT INTO requests VALUES (?, ?)", {run.id, json::dump(request)});
        os::remove_tree(home_.run(run.id));  // of a run whose record a power cut took
        os::make_folders(home_.run(run.id));
        claim = os::lock(home_.run(run.id), os::LockMode::exclusive);
    });
    return claim;
}

void Store::save(RunRecord& run, const std::vector<const CellRecord*>& cells) {
    ++run.revision;
    database_->transaction([&] {
        database_->query("UPDATE runs SET record = ?, is_open = ? WHERE id = ?",
                         {to_text(run), std::int64_t{run.status != Status::completed}, run.id});
        for (const CellRecord* cell : cells) {
            const bool has_tables = cell->reports && !cell->reports->tables.empty();
            database_->query("INSERT OR REPLACE INTO cells VALUES (?, ?, ?, ?, ?)",
                             {run.id, static_cast<std::int64_t>(cell->serial), to_text(*cell), run.revision,
                              has_tables ? axes_text(cell->axes) : ""});
        }
    });
}

void Store::remove_run(RunId id) {
    database_->query("DELETE FROM runs WHERE id = ?", {id});
    os::remove_tree(home_.run(id));
}

std::vector<RunRecord> Store::runs(const RunFilter& filter) {
    // Two texts, since only one that always names the repository gets its index.
    static const std::string rest = R"(id < ?2 AND (?3 OR record ->> '$.provenance.trust' != 'tree')
        AND (?4 = '' OR directory = ?4)
        AND (?5 = '' OR ?5 IN (record ->> '$.workflow', record ->> '$.path')
             OR substr(record ->> '$.path', -length(?5) - 1) = '/' || ?5)
        AND (?6 = '[]' OR EXISTS (SELECT 1 FROM json_each(?6)
                                  WHERE record ->> '$.ref' IN (value, 'refs/heads/' || value, 'refs/tags/' || value)))
        AND (?7 = '' OR record ->> '$.event' = ?7)
        AND (?8 = '[]' OR coalesce(record ->> '$.conclusion', record ->> '$.status') IN (SELECT value FROM json_each(?8)))
        ORDER BY id DESC LIMIT ?9)";
    static const std::string of_all = "SELECT record FROM runs WHERE " + rest;
    static const std::string of_some =
        "SELECT record FROM runs WHERE repository IN (SELECT value FROM json_each(?1)) AND " + rest;
    auto found = from_texts<RunRecord>(database_->query(
        filter.repositories ? of_some : of_all,
        {to_text(filter.repositories), filter.before, std::int64_t{filter.shows_trees}, filter.directory,
         filter.workflow, to_text(filter.refs), filter.event, to_text(filter.results), sql_count(filter.limit)}));
    for (RunRecord& run : found) run = settle(std::move(run));
    return found;
}

void Store::for_each_run(const std::function<void(RunRecord&)>& visit) {
    for (RunFilter filter{.limit = 100};;) {
        std::vector<RunRecord> page = runs(filter);
        if (page.empty()) return;
        filter.before = page.back().id;
        for (RunRecord& run : page) visit(run);
    }
}

std::vector<RunId> Store::run_ids(RunId after) {
    return from_texts<RunId>(database_->query("SELECT id FROM runs WHERE id > ? ORDER BY id", {after}));
}

std::optional<RunRecord> Store::read_run(RunId id) {
    return from_first_text<RunRecord>(database_->query("SELECT record FROM runs WHERE id = ?", {id}));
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

std::vector<CellRecord> Store::cells(RunId id, std::int64_t since) {
    return from_texts<CellRecord>(
        database_->query("SELECT record FROM cells WHERE run = ? AND revision > ? ORDER BY serial", {id, since}));
}

std::optional<CellRecord> Store::find_cell(RunId id, std::size_t serial) {
    return from_first_text<CellRecord>(
        database_->query("SELECT record FROM cells WHERE run = ? AND serial = ?", {id, sql_count(serial)}));
}

Json Store::request(RunId id) {
    const Strings found = database_->query("SELECT request FROM requests WHERE run = ?", {id});
    if (found.empty()) throw Error("there is no run {}", id);
    return value_or_throw(json::parse(found.front()));
}

void Store::replace_request(RunId id, const Json& request) {
    database_->query("UPDATE requests SET request = ? WHERE run = ?", {json::dump(request), id});
}

RunRecord Store::settle(RunRecord run) {
    if (run.status == Status::completed || run.provenance.is_served()) return run;
    const Path folder = home_.run(run.id);
    if (os::exists(folder) && !os::try_lock(folder, os::LockMode::shared)) return run;
    run = read_run(run.id).value_or(run);  // it may have ended just now
    if (run.status == Status::completed) return run;

    abandon(run, Conclusion::cancelled, "ciorch ended before the run did",
            std::max(run.started_at, os::modified_at(folder)));
    return run;
}

void Store::abandon(RunRecord& run, Conclusion conclusion, const std::string& reason, Timestamp time) {
    run.status = Status::completed;
    run.conclusion = conclusion;
    run.reason = reason;
    run.finished_at = time;
    std::vector<CellRecord> all = cells(run.id);
    std::vector<const CellRecord*> changed;
    for (CellRecord& cell : all) {
        if (cell.status == Status::completed) continue;
        cell.complete(Conclusion::cancelled, reason, std::max(time, cell.started_at));
        changed.push_back(&cell);
    }
    save(run, changed);
}

void Store::flush_to_disk() const {
    if (const auto log = os::open_to_read(home_.database().native() + "-wal"))
        os::flush_to_disk(log->get(), "the history");
}

ExpiryClock Store::expiry_clock() {
    constexpr Timestamp precision = Duration(std::chrono::minutes(10)).count();
    auto clock = from_first_text<ExpiryClock>(database_->query("SELECT record FROM clock")).value_or(ExpiryClock());
    const Timestamp last = clock.now;
    clock.observe(timestamp_now());
    if (std::abs(clock.now - last) < precision) return clock;
    try {
        database_->query("UPDATE clock SET record = ?", {to_text(clock)});
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the caller may be about to make room
    }
    return clock;
}

void Store::check_integrity() {
    database_->check_integrity();
}

void Store::copy_to(const Path& file) {
    database_->copy_to(file);
}

}  // namespace ciorch::store
