// What PostgreSQL must do besides the store's own tests, which ctest runs on it too.

#include <future>

#include "ciorch/base/hash.hpp"
#include "ciorch/os/platform.hpp"
#include "ciorch/store/registry.hpp"
#include "ciorch/store/run_store.hpp"

#include "support/property.hpp"
#include "support/storage.hpp"

using namespace ciorch;
using namespace ciorch::store;
using namespace ciorch::test;

namespace {

struct Note {
    static constexpr std::string_view kind = "note";
    std::string text;
};
BOOST_DESCRIBE_STRUCT(Note, (), (text))

std::string one_of(const Strings& words) {
    return words[any_below(words.size())];
}

std::string odd_text() {
    return one_of({"a", "A", "é", "É", "it's", "?1 $1 %_", "\\u0000", R"("summary":"x)", "\00141"});
}

/// It does not compress to what an index takes.
std::string long_text() {
    return join(map_items(Strings(100), [](const std::string&) { return os::random_hex(50); }), "");
}

CellRecord any_cell(std::size_t serial) {
    CellRecord cell{
        .serial = serial, .id = odd_text(), .cell = odd_text(), .name = odd_text(), .status = Status::completed};
    cell.started_at = static_cast<Timestamp>(any_below(3)) * 3'600'000;
    cell.finished_at = cell.started_at + 900'000;
    cell.queue_milliseconds = *rc::gen::element<std::optional<std::int64_t>>({}, 1'800'000);
    cell.cpus = any_below(3);
    cell.gpus.resize(any_below(2));
    cell.is_kept = any_below(4) == 0;
    cell.environment = one_of({"", "live", "LIVE", "é"});
    cell.reuse.key = one_of({"", "k1", "k2"});
    cell.axes = {{"n", one_of({"1", "2"})}};
    if (any_below(3) == 0) cell.annotations = {{"error", std::string("a\0b", 3)}};
    if (any_below(3) == 0) cell.attempts = {{.started_at = 3'600'000, .finished_at = 7'200'000}};
    if (any_below(2) == 0) cell.reports.emplace().tables.resize(any_below(2));
    if (cell.reports) cell.reports->has_page = any_below(2) == 0;
    return cell;
}

/// All that can be asked about a run.
Json answers_about(RunStore& store, const RunRecord& run) {
    const std::string& repository = run.provenance.repository;
    Json all{json::encode(store.find_run(run.id)),
             store.request(run.id),
             json::encode(store.cells(run.id)),
             json::encode(store.brief_cells(run.id, 0)),
             json::encode(store.cells_with_tables(run.id, {{"n", "1"}})),
             json::encode(store.attempts(run.first_id)),
             json::encode(store.usage(0, std::nullopt)),
             json::encode(store.usage(0, Strings{repository})),
             json::encode(store.deployments(repository, "Live", INT64_MAX, 5)).size(),
             json::encode(store.run_choices({})),
             json::encode(store.runs({.limit = 3, .workflow = run.workflow, .refs = {run.ref}})),
             json::encode(store.runs_of_commit(repository, "c")).size(),
             json::encode(store.runs_with(FollowUp::statuses, repository)),
             json::encode(store.last_run(run.directory + "/x")),
             store.histories(repository, run.path).size(),
             store.unfinished_runs().size()};
    std::vector<RunId> current = store.current_baselines();
    std::ranges::sort(current);
    all.push_back(json::encode(current));
    using Purpose = protocol::BaselineQuery::Purpose;
    for (const Purpose purpose : {Purpose::artifacts, Purpose::tests, Purpose::table})
        all.push_back(json::encode(store.find_baselines({repository, run.ref, run.path},
                                                        {purpose, "", "", purpose == Purpose::table ? "t" : ""}, 1)));
    for (const CellRecord& cell : store.cells(run.id)) {
        all.push_back(json::encode(store.find_by_reuse_key(run, cell.cell, cell.reuse.key)));
        all.push_back(store.find_cells(run.id, {.key = cell.cell}).total);
    }
    for (const CellFilter& filter :
         {CellFilter{.serials = {0, 2}}, {.needs_notes = true}, {.needs_page = true}, {.needs_tables = true}})
        all.push_back(json::encode(store.find_cells(run.id, filter).cells));
    return all;
}

struct Contender {
    explicit Contender(const StorageSettings& settings, const std::string& name)
        : lease(make_lease(settings.database,
                           {name, std::chrono::seconds(5), [this](const std::string&) { ++losses; }})) {}

    std::atomic<int> losses = 0;
    std::shared_ptr<LeaderLease> lease;
};

}  // namespace

TEST_CASE("PostgreSQL answers every question as SQLite does, and so does a copy of either") {
    if (!has_storage_servers()) return;
    const std::array<Project, 4> projects;
    const std::array storages{new_storage(projects[0], Backend::files), new_storage(projects[1], Backend::postgres)};
    const std::array stores{open_run_store(storages[0]), open_run_store(storages[1])};
    RunRecord last;
    CHECK(rc::check([&] {
        RunRecord run{.path = one_of({"a.yml", "x/é.yml"}),
                      .workflow = odd_text(),
                      .event = "push",
                      .ref = "refs/heads/" + odd_text(),
                      .first_id = any_below(4) == 0 ? last.first_id : 0,
                      .provenance = {.repository = one_of({"o/a", "O/A", "o/b"}), .status_commit = one_of({"", "c"})}};
        run.directory = run.provenance.repository;
        std::vector<CellRecord> cells;
        while (cells.size() < any_below(5)) cells.push_back(any_cell(cells.size()));
        const auto conclusion = *rc::gen::element(Conclusion::success, Conclusion::failure);
        const std::size_t deed = any_below(12);
        Json answers = Json::array();
        for (const auto& store : stores) {
            last = run;
            store->add_run(last, Json{{"directory", run.directory}});
            last.conclusion = conclusion;
            last.status = deed == 0 ? Status::in_progress : Status::completed;
            store->save(last, map_items(cells, [](const CellRecord& cell) { return &cell; }));
            store->offer_baseline(last, run.directory, {"", "t"});
            store->save_histories(run.directory, run.path, {{.cell = run.ref}});
            if (deed == 1) store->accept_baseline(last, "somebody");
            if (deed == 2) store->rename_repository("o/a", "o/a (former 1)");
            if (deed == 3) store->remove_run(last.id - 1);
            answers.push_back(answers_about(*store, last));
        }
        RC_ASSERT(json::dump(Json::diff(answers[0], answers[1])) == "[]");
    }));

    const std::array copies{new_storage(projects[2], Backend::postgres), new_storage(projects[3], Backend::files)};
    for (std::size_t i = 0; i < copies.size(); ++i) {
        RunRecord removed;
        stores.at(i)->add_run(removed, Json::object());
        stores.at(i)->remove_run(removed.id);
        copy_runs(storages.at(i), copies.at(i));
        const auto copy = open_run_store(copies.at(i));
        CHECK(answers_about(*copy, last) == answers_about(*stores.at(i), last));
        RunRecord next;
        copy->add_run(next, Json::object());
        CHECK(next.id == removed.id + 1);
    }
}

TEST_CASE("PostgreSQL keeps any bytes in a key, and names of any length") {
    if (!has_storage_servers()) return;
    const Project project;
    const Storage storage = new_storage(project, Backend::postgres);
    Registry registry(storage);
    const Strings keys{std::string("a\0b", 3), "a\x01", "a\00100", "a\xff", "a\xc3", "aé", "a"};
    for (const std::string& key : keys) registry.put(key, Note{to_hex(key)});
    for (const std::string& key : keys) CHECK(registry.find<Note>(key).value().text == to_hex(key));
    CHECK(registry.list<Note>("a").size() == keys.size());

    const auto store = open_run_store(storage);
    const std::string name = long_text();
    RunRecord run{.workflow = name, .ref = name, .provenance = {"o/a"}};
    store->add_run(run, Json::object());
    const CellRecord cell{.cell = name, .environment = name, .reuse = {.key = name}};
    store->save(run, {&cell});
    store->offer_baseline(run, "o/a", {});
    store->save_histories("o/a", "w", {{.cell = name}});
    CHECK(store->runs({.workflow = name, .refs = {name}}).size() == 1);
    CHECK(store->runs({.workflow = name + "x"}).empty());
    CHECK(store->runs({.workflow = std::string(1, '\0'), .refs = {"\xff", std::string(1, '\0')}}).empty());
}

TEST_CASE("on PostgreSQL an inner transaction is undone alone, and a failure that was caught undoes all") {
    if (!has_storage_servers()) return;
    const Project project;
    Registry registry(new_storage(project, Backend::postgres));
    const std::string too_long = long_text();
    registry.transaction([&] {
        registry.put("outer", Note{"1"});
        CHECK_THROWS(registry.transaction([&] {
            registry.put("inner", Note{"2"});
            registry.put(too_long, Note{"3"});
        }));
    });
    CHECK_THROWS(registry.transaction([&] {
        registry.put("undone", Note{"4"});
        registry.put(too_long, Note{"5"});
        CHECK_THROWS(registry.find<Note>("outer"));
    }));
    CHECK(map_items(registry.list<Note>(), &Note::text) == Strings{"1"});
}

TEST_CASE("many threads share a few connections") {
    if (!has_storage_servers()) return;
    const Project project;
    const Storage storage = new_storage(project, Backend::postgres);
    Registry registry(storage);
    std::vector<std::future<void>> threads;
    while (threads.size() < 30) {
        threads.push_back(std::async(std::launch::async, [&] {
            for (int i = 0; i < 5; ++i) {
                registry.list<Note>();
                registry.transaction(
                    [&] { registry.put("", Note{registry.find<Note>("").value_or(Note()).text + "x"}); });
            }
        }));
    }
    for (auto& each : threads) each.get();
    CHECK(registry.find<Note>("").value().text.size() == 150);
    CHECK(
        psql(
            storage.settings,
            "SELECT count(*) <= 6 FROM pg_locks WHERE mode = 'ShareLock' AND objid = current_schema()::regnamespace") ==
        "t");
}

TEST_CASE("a lease has one holder, and one that has lost it can change nothing") {
    if (!has_storage_servers()) return;
    const Project project;
    const Home home{project.state(), project.state()};
    const StorageSettings settings = new_storage_settings(Backend::postgres);
    const Contender first(settings, "first " + settings.database.substr(settings.database.size() - 12));
    const Contender second(settings, "second");
    REQUIRE(first.lease->try_take());
    CHECK_THAT(second.lease->try_take().error(), has("first"));

    Registry deposed(Storage(home, settings, first.lease));
    deposed.put("kept", Note{"kept"});
    CHECK_THROWS_AS(deposed.transaction([&] {
        deposed.put("begun", Note{"begun"});
        deposed.find<Note>("begun");
        // As the database does when the holder is paused.
        psql(settings,
             "SELECT pg_terminate_backend(pid) FROM pg_locks WHERE mode = 'ExclusiveLock' AND objid = "
             "current_schema()::regnamespace");
        REQUIRE(second.lease->try_take());
    }),
                    TemporaryError);
    CHECK_THROWS_AS(deposed.put("later", Note{"later"}), TemporaryError);
    CHECK(first.losses == 1);

    Registry leading(Storage(home, settings, second.lease));
    CHECK(map_items(leading.list<Note>(), &Note::text) == Strings{"kept"});
    CHECK(second.losses == 0);
    CHECK_THROWS_WITH(Registry(Storage(home, settings, nullptr)).put("read", Note()), has("read-only"));
}

TEST_CASE("a PostgreSQL database of a later version is refused") {
    if (!has_storage_servers()) return;
    const Project project;
    const Storage storage = new_storage(project, Backend::postgres);
    open_run_store(storage);
    psql(storage.settings, "UPDATE ciorch_versions SET version = 999 WHERE name = 'history'");
    CHECK_THROWS_WITH(open_run_store(storage), has("version 999") && has("upgrade ciorch"));
}
