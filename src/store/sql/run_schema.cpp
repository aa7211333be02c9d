#include <array>

#include "schema.hpp"

namespace ciorch::store {
namespace {

constexpr std::array sqlite_runs{R"(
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
)",
                                 R"(
    ALTER TABLE runs ADD workflow TEXT NOT NULL DEFAULT '';
    ALTER TABLE runs ADD path TEXT NOT NULL DEFAULT '';
    ALTER TABLE runs ADD ref TEXT NOT NULL DEFAULT '';
    ALTER TABLE runs ADD event TEXT NOT NULL DEFAULT '';
    ALTER TABLE runs ADD result TEXT NOT NULL DEFAULT '';
    ALTER TABLE runs ADD is_tree INTEGER NOT NULL DEFAULT 0;
    CREATE INDEX runs_by_workflow ON runs (repository, workflow);
    CREATE INDEX runs_by_ref ON runs (repository, ref);
    CREATE INDEX runs_by_event ON runs (repository, event);
    CREATE INDEX runs_by_result ON runs (repository, result);
    CREATE TABLE workflows (repository TEXT, workflow TEXT, path TEXT, PRIMARY KEY (repository, workflow, path))
        WITHOUT ROWID;
    -- A trigger, since a process of an earlier release may still be writing records.
    CREATE TRIGGER columns_follow_record AFTER UPDATE OF record ON runs
    WHEN json_valid(new.record) AND new.result != coalesce(new.record ->> '$.conclusion', new.record ->> '$.status')
    BEGIN
        UPDATE runs SET workflow = coalesce(record ->> '$.workflow', ''), path = coalesce(record ->> '$.path', ''),
            ref = coalesce(record ->> '$.ref', ''), event = coalesce(record ->> '$.event', ''),
            result = coalesce(record ->> '$.conclusion', record ->> '$.status'),
            is_tree = coalesce(record ->> '$.provenance.trust' = 'tree', 0) WHERE id = new.id;
        INSERT OR IGNORE INTO workflows SELECT repository, workflow, path FROM runs WHERE id = new.id;
    END;
    UPDATE runs SET record = record;
)",
                                 R"(
    CREATE TABLE reuse_keys (run INTEGER REFERENCES runs ON DELETE CASCADE, serial INTEGER, directory TEXT NOT NULL,
                             path TEXT NOT NULL, cell TEXT NOT NULL, key TEXT NOT NULL, PRIMARY KEY (run, serial));
    CREATE INDEX reuse_keys_by_cell ON reuse_keys (directory, path, cell, key, run);
)",
                                 R"(
    CREATE TABLE deployments (id INTEGER PRIMARY KEY, run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
                              serial INTEGER NOT NULL, environment TEXT NOT NULL COLLATE NOCASE, UNIQUE (run, serial));
    INSERT INTO deployments (run, serial, environment) SELECT run, serial, record ->> '$.environment' FROM cells
        WHERE CASE WHEN record GLOB '*"environment":"[^"]*' AND json_valid(record)
                   THEN record ->> '$.environment' != '' AND NOT coalesce(record ->> '$.is_kept', 0) END
        ORDER BY run, serial;
    CREATE TABLE reruns (run INTEGER PRIMARY KEY REFERENCES runs ON DELETE CASCADE, first_id INTEGER NOT NULL);
    CREATE INDEX reruns_by_first_id ON reruns (first_id);
    INSERT INTO reruns SELECT id, record ->> '$.first_id' FROM runs
        WHERE CASE WHEN json_valid(record) THEN record ->> '$.first_id' != id END;
)"};

/// Records stay text, since jsonb would reorder a matrix's axes and refuses a NUL. An index refuses a long text, so it
/// has only the start of any that a workflow chooses. texts_in() escapes as linux/postgres_values.cpp does.
constexpr std::array postgres_runs{R"(
    CREATE FUNCTION start_of(text) RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE AS 'SELECT left($1, 150)';
    CREATE FUNCTION json_in(text) RETURNS jsonb LANGUAGE sql IMMUTABLE PARALLEL SAFE
        AS $$SELECT replace(replace($1, E'\\\\', E'\\u005c'), E'\\u0000', E'\\ufffd')::jsonb$$;
    CREATE FUNCTION texts_in(text) RETURNS text[] LANGUAGE sql IMMUTABLE PARALLEL SAFE
        AS $$SELECT ARRAY(SELECT jsonb_array_elements_text(nullif(
            replace(replace(replace($1, E'\\\\', E'\\u005c'), E'\\u0001', E'\\u000101'), E'\\u0000', E'\\u000100'), 'null')::jsonb))$$;
    CREATE FUNCTION starts_in(text) RETURNS text[] LANGUAGE sql IMMUTABLE PARALLEL SAFE
        AS 'SELECT ARRAY(SELECT start_of(unnest(texts_in($1))))';

    CREATE TABLE runs (id bigserial PRIMARY KEY, directory text COLLATE "C" NOT NULL, record text NOT NULL,
                       repository text COLLATE "C" NOT NULL, delivery bigint NOT NULL, status_commit text COLLATE "C" NOT NULL,
                       is_open boolean NOT NULL, workflow text COLLATE "C" NOT NULL DEFAULT '', path text COLLATE "C" NOT NULL DEFAULT '',
                       ref text COLLATE "C" NOT NULL DEFAULT '', event text COLLATE "C" NOT NULL DEFAULT '',
                       result text COLLATE "C" NOT NULL DEFAULT '', is_tree boolean NOT NULL DEFAULT false);
    CREATE INDEX ON runs (repository, id);
    CREATE INDEX ON runs (delivery) WHERE delivery != 0;
    CREATE INDEX ON runs (status_commit) WHERE status_commit != '';
    CREATE INDEX ON runs (id) WHERE is_open;
    CREATE INDEX ON runs (repository, start_of(workflow), id);
    CREATE INDEX ON runs (repository, start_of(ref), id);
    CREATE INDEX ON runs (repository, start_of(event), id);
    CREATE INDEX ON runs (repository, result, id);
    CREATE TABLE requests (run bigint PRIMARY KEY REFERENCES runs ON DELETE CASCADE, request text NOT NULL);
    CREATE TABLE cells (run bigint REFERENCES runs ON DELETE CASCADE, serial bigint, record text NOT NULL,
                        revision bigint NOT NULL, table_axes text COLLATE "C" NOT NULL, PRIMARY KEY (run, serial));
    CREATE TABLE numbers (directory text COLLATE "C", path text COLLATE "C", last bigint NOT NULL, PRIMARY KEY (directory, path));
    CREATE TABLE duties (run bigint REFERENCES runs ON DELETE CASCADE, duty text COLLATE "C", repository text COLLATE "C" NOT NULL,
                         state text NOT NULL, PRIMARY KEY (run, duty));
    CREATE TABLE habits (repository text COLLATE "C" NOT NULL, path text COLLATE "C" NOT NULL, cell text COLLATE "C" NOT NULL,
                         agent text COLLATE "C" NOT NULL, record text NOT NULL, rowid bigserial PRIMARY KEY);
    CREATE UNIQUE INDEX ON habits (repository, path, md5(cell));
    CREATE INDEX ON habits (agent) WHERE agent != '';
    CREATE TABLE baselines (run bigint PRIMARY KEY REFERENCES runs ON DELETE CASCADE, first_id bigint NOT NULL,
                            repository text COLLATE "C" NOT NULL, ref text COLLATE "C" NOT NULL, path text COLLATE "C" NOT NULL,
                            file text COLLATE "C" NOT NULL, name text COLLATE "C" NOT NULL, reports text NOT NULL,
                            has_succeeded boolean NOT NULL, acceptance bigint NOT NULL, accepted_after bigint NOT NULL);
    CREATE INDEX ON baselines (repository, start_of(ref));
    CREATE TABLE clock (record text NOT NULL);
    INSERT INTO clock VALUES ('{"now":0}');
    CREATE TABLE workflows (repository text COLLATE "C" NOT NULL, workflow text COLLATE "C" NOT NULL, path text COLLATE "C" NOT NULL);
    CREATE UNIQUE INDEX ON workflows (repository, md5(workflow), md5(path));
    CREATE TABLE reuse_keys (run bigint REFERENCES runs ON DELETE CASCADE, serial bigint, directory text COLLATE "C" NOT NULL,
                             path text COLLATE "C" NOT NULL, cell text COLLATE "C" NOT NULL, key text COLLATE "C" NOT NULL,
                             PRIMARY KEY (run, serial));
    CREATE INDEX ON reuse_keys (start_of(directory), start_of(cell), run);
    CREATE TABLE deployments (id bigserial PRIMARY KEY, run bigint NOT NULL REFERENCES runs ON DELETE CASCADE,
                              serial bigint NOT NULL, environment text COLLATE "C" NOT NULL, UNIQUE (run, serial));
    CREATE TABLE reruns (run bigint PRIMARY KEY REFERENCES runs ON DELETE CASCADE, first_id bigint NOT NULL);
    CREATE INDEX ON reruns (first_id);
)"};
static_assert(sqlite_runs.size() - postgres_runs.size() == 7, "PostgreSQL began at version 8");

constexpr auto run_tables = std::to_array<Table>({
    {"runs",
     "id, directory, record, repository, delivery, status_commit, is_open, workflow, path, ref, event, result, is_tree",
     1, true},
    {"requests", "run, request"},
    {"cells", "run, serial, record, revision, table_axes", 2},
    {"numbers", "directory, path, last", 2},
    {"duties", "run, duty, repository, state", 2},
    {"habits", "rowid, repository, path, cell, agent, record", 1, true},
    {"baselines",
     "run, first_id, repository, ref, path, file, name, reports, has_succeeded, acceptance, accepted_after"},
    {"clock", "record"},
    {"workflows", "repository, workflow, path", 3},
    {"reuse_keys", "run, serial, directory, path, cell, key", 2},
    {"deployments", "id, run, serial, environment", 1, true},
    {"reruns", "run, first_id"},
});

}  // namespace

const Schema run_schema{"history", sqlite_runs, postgres_runs, run_tables};

}  // namespace ciorch::store
