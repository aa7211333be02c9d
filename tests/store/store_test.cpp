#include <sqlite3.h>

#include "ciorch/store/logs.hpp"
#include "ciorch/store/run_store.hpp"

#include "support/property.hpp"
#include "support/storage.hpp"

using namespace ciorch;
using namespace ciorch::store;

TEST_CASE("a run whose owner is gone reads as cancelled") {
    const test::Project project;
    const auto opened = open_run_store(test::new_storage(project));
    RunStore& store = *opened;
    RunRecord run{.directory = "/x'; DROP TABLE runs; --", .status = Status::in_progress};
    BlobStore::Lock claim = store.add_run(run, Json::object());
    const CellRecord cell{.status = Status::in_progress, .steps = {{}}};
    store.save(run, {&cell});
    CHECK(store.runs({1}).at(0).status == Status::in_progress);

    claim.reset();
    CHECK(store.runs({1}).at(0).conclusion == Conclusion::cancelled);
    CHECK(store.runs({1}).at(0).directory == run.directory);
    CHECK(store.cells(run.id).at(0).steps.at(0).conclusion == Conclusion::cancelled);
}

TEST_CASE("runs are numbered by workflow and last prefers the folder's own") {
    const test::Project project;
    const auto opened = open_run_store(test::new_storage(project));
    RunStore& store = *opened;
    std::vector<RunRecord> runs{
        {.directory = "/a", .path = "w"}, {.directory = "/a", .path = "w"}, {.directory = "/ab", .path = "w"}};
    for (RunRecord& run : runs) store.add_run(run, Json::object());
    CHECK(runs[1].number == 2);
    CHECK(runs[2].number == 1);
    CHECK(store.last_run("/a/sub").value_or(RunRecord()).id == runs[1].id);
    CHECK(store.last_run("/elsewhere").value_or(RunRecord()).id == runs[2].id);
}

TEST_CASE("a walk over the runs meets each once while it removes some") {
    const test::Project project;
    const auto opened = open_run_store(test::new_storage(project));
    RunStore& store = *opened;
    std::vector<RunId> expected;
    for (int i = 0; i < 250; ++i) {
        RunRecord run{.status = Status::completed};
        store.add_run(run, Json::object());
        expected.insert(expected.begin(), run.id);
    }
    std::vector<RunId> met;
    store.for_each_run([&](const RunRecord& run) {
        met.push_back(run.id);
        if (run.id % 2 == 1) store.remove_run(run.id);
    });
    CHECK(met == expected);
    CHECK(store.runs({}).size() == 125);
}

TEST_CASE("the histories of a matrix that always has new cells stay bounded") {
    const test::Project project;
    const auto opened = open_run_store(test::new_storage(project));
    RunStore& store = *opened;
    store.save_histories("r", "other", {{.cell = "old"}});
    for (int night = 0; night < 5; ++night) {
        std::vector<CellHistory> histories{{.cell = "lint"}};
        for (int i = 1; i < 1000; ++i) histories.push_back({.cell = fmt::format("test/{}-{}", night, i)});
        store.save_histories("r", "w", histories);
    }
    const std::vector<CellHistory> kept = store.histories("r", "w");
    CHECK(kept.size() == 3000);
    for (const char* cell : {"lint", "test/4-1", "test/3-1"})
        CHECK(std::ranges::count(kept, cell, &CellHistory::cell) == 1);
    CHECK(store.histories("r", "other").size() == 1);
}

TEST_CASE("a filtered list of runs has what a look at each run finds") {
    const test::Project project;
    const auto store = open_run_store(test::new_storage(project));
    std::vector<RunRecord> all;
    CHECK(rc::check([&] {
        const auto pick = [](const Strings& words) { return words[any_below(words.size())]; };
        RunRecord run{.path = pick({"a.yml", "x/a.yml", "x/ba.yml"}),
                      .workflow = pick({"CI", "Nightly"}),
                      .event = pick({"push", "schedule"}),
                      .ref = pick({"refs/heads/main", "refs/tags/main", "refs/heads/x"}),
                      .provenance = {pick({"o/a", "o/b"}), *rc::gen::element(Trust::member, Trust::tree)}};
        store->add_run(run, Json::object());
        run.conclusion = *rc::gen::element<std::optional<Conclusion>>({}, Conclusion::success, Conclusion::failure);
        if (run.conclusion) run.status = Status::completed;
        store->save(run, {});
        all.insert(all.begin(), run);

        const auto maybe = [&](const Strings& words) { return any_below(2) == 0 ? Strings() : Strings{pick(words)}; };
        RunFilter filter{.limit = 1 + any_below(5),
                         .before = static_cast<RunId>(1 + any_below(2 * all.size())),
                         .shows_trees = any_below(2) == 0,
                         .workflow = pick({"", "", "CI", "a.yml", "x/a.yml"}),
                         .refs = maybe({"main", "refs/heads/main", "x"}),
                         .event = pick({"", "push"}),
                         .results = maybe({"queued", "success", "failure"})};
        if (any_below(2) == 0) filter.repositories = Strings{"o/a"};
        std::vector<RunId> expected;
        for (const RunRecord& each : all) {
            const bool is_left_out = each.id >= filter.before ||
                                     (!filter.shows_trees && each.provenance.trust == Trust::tree) ||
                                     (filter.repositories && each.provenance.repository != "o/a") ||
                                     (!contains({"", each.workflow}, filter.workflow) &&
                                      !("/" + each.path).ends_with("/" + filter.workflow)) ||
                                     (!filter.refs.empty() && !("/" + each.ref).ends_with("/" + filter.refs[0])) ||
                                     !contains({"", each.event}, filter.event) ||
                                     (!filter.results.empty() &&
                                      filter.results[0] != (each.conclusion ? name_of(*each.conclusion) : "queued"));
            if (!is_left_out && expected.size() < filter.limit) expected.push_back(each.id);
        }
        std::vector<RunId> found;
        for (const RunRecord& each : store->runs(filter)) found.push_back(each.id);
        RC_ASSERT(found == expected);

        const RunFilter readable{.repositories = filter.repositories,
                                 .shows_trees = filter.shows_trees,
                                 .hides_trees_of = maybe({"o/a", "o/b"})};
        std::set<std::string> refs;
        for (const RunRecord& each : store->runs(readable)) refs.insert(each.ref);
        RC_ASSERT(store->run_choices(readable).refs == Strings(refs.begin(), refs.end()));
    }));
}

TEST_CASE("while another process writes, the store is read at once, and a write fails for the time being", "[sqlite]") {
    const test::Project project;
    const Home home{project.state(), project.state()};
    const auto store = open_run_store(Storage(home), system_clock(), Duration(50));
    RunRecord run{.status = Status::completed};
    store->add_run(run, Json::object());
    sqlite3* other = nullptr;
    sqlite3_open(home.database().c_str(), &other);
    sqlite3_exec(other, "BEGIN IMMEDIATE", nullptr, nullptr, nullptr);
    CHECK(store->find_run(run.id));
    CHECK_THROWS_AS(store->save(run, {}), TemporaryError);
    sqlite3_close(other);
    CHECK_NOTHROW(store->save(run, {}));
}

TEST_CASE("a store of a later version is refused", "[sqlite]") {
    const test::Project project;
    const Home home{project.state(), project.state()};
    home.create();
    sqlite3* database = nullptr;
    sqlite3_open(home.database().c_str(), &database);
    sqlite3_exec(database, "PRAGMA user_version = 999", nullptr, nullptr, nullptr);
    sqlite3_close(database);
    CHECK_THROWS_WITH(open_run_store(home), has("version 999"));
}

TEST_CASE("a log is whole below its cap and keeps both ends above it") {
    const test::Project project;
    const auto blobs = open_blob_store(test::new_storage(project), system_clock());
    std::size_t serial = 0;
    CHECK(rc::check([&] {
        constexpr std::size_t cap = 200;
        const Log log(*blobs, 1, ++serial);
        LogWriter writer(log, cap);
        std::uint64_t offset = 0;
        std::string written;
        std::string followed;
        for (std::size_t count = any_below(20); count > 0; --count) {
            const std::string piece = (*text_over("abc\n")).substr(0, cap / 4);
            writer.write(written.size(), piece);
            written += piece;
            offset = log.read(offset, [&](std::string_view text) { followed += text; });
        }
        std::string stored;
        log.read(0, [&](std::string_view text) { stored += text; });
        RC_ASSERT(followed == written);
        if (written.size() <= cap) {
            RC_ASSERT(stored == written);
        } else {
            RC_ASSERT(stored.starts_with(written.substr(0, cap / 4)) &&
                      stored.ends_with(written.substr(written.size() - (cap / 2))));
            RC_ASSERT(stored.contains("reached its cap"));
        }
    }));
}

TEST_CASE("a resumed log repeats nothing that it held beyond its record") {
    const test::Project project;
    const auto blobs = open_blob_store(test::new_storage(project), system_clock());
    std::size_t serial = 0;
    CHECK(rc::check([&] {
        constexpr std::size_t cap = 40;
        const std::string text = *text_over("abc\n");
        const std::size_t written = any_below(text.size() + 1);
        const std::size_t recorded = any_below(written + 1);
        LogWriter({*blobs, 1, ++serial}, cap).write(0, text);
        LogWriter({*blobs, 1, ++serial}, cap).write(0, text.substr(0, written));
        RC_ASSERT(Log(*blobs, 1, serial).size() == written);
        LogWriter({*blobs, 1, serial}, cap).write(recorded, text.substr(recorded));
        const auto whole = [&](std::size_t which) {
            std::string stored;
            Log(*blobs, 1, which).read(0, [&](std::string_view piece) { stored += piece; });
            return stored;
        };
        RC_ASSERT(whole(serial) == whole(serial - 1));
    }));
}

TEST_CASE("a store of version 1 opens whole", "[sqlite]") {
    const test::Project project;
    const Home home{project.state(), project.state()};
    home.create();
    sqlite3* database = nullptr;
    REQUIRE(sqlite3_open(home.database().c_str(), &database) == SQLITE_OK);
    const char* script = R"(
        CREATE TABLE runs (id INTEGER PRIMARY KEY AUTOINCREMENT, directory TEXT NOT NULL, record TEXT NOT NULL);
        CREATE TABLE requests (run INTEGER PRIMARY KEY REFERENCES runs ON DELETE CASCADE, request TEXT NOT NULL);
        CREATE TABLE cells (run INTEGER REFERENCES runs ON DELETE CASCADE, serial INTEGER, record TEXT NOT NULL,
                            PRIMARY KEY (run, serial));
        CREATE TABLE numbers (directory TEXT, path TEXT, last INTEGER NOT NULL, PRIMARY KEY (directory, path))
            WITHOUT ROWID;
        INSERT INTO runs VALUES (7, '/p', '{"id":7,"directory":"/p","status":"completed","conclusion":"failure"}');
        INSERT INTO requests VALUES (7, '{"path":"ci.yml"}');
        INSERT INTO cells VALUES (7, 0, '{"cell":"test","status":"completed","conclusion":"failure"}');
        INSERT INTO numbers VALUES ('/p', 'ci.yml', 3);
        PRAGMA user_version = 1)";
    CHECK(sqlite3_exec(database, script, nullptr, nullptr, nullptr) == SQLITE_OK);
    sqlite3_close(database);

    const auto opened = open_run_store(home);
    RunStore& store = *opened;
    CHECK(store.runs({}).at(0).conclusion == Conclusion::failure);
    CHECK(store.cells(7).at(0).cell == "test");
    CHECK(store.request(7)["path"] == "ci.yml");
    CHECK(store.unfinished_runs().empty());
    RunRecord next{.directory = "/p", .path = "ci.yml"};
    store.add_run(next, Json::object());
    CHECK((next.id == 8 && next.number == 4));
}
