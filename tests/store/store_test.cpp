#include "ciorch/store/store.hpp"

#include <sqlite3.h>

#include "ciorch/store/logs.hpp"

#include "support/project.hpp"
#include "support/property.hpp"

using namespace ciorch;
using namespace ciorch::store;

TEST_CASE("a run whose owner is gone reads as cancelled") {
    const test::Project project;
    Store store({project.state(), project.state()});
    RunRecord run{.directory = "/x'; DROP TABLE runs; --", .status = Status::in_progress};
    os::Fd claim = store.add_run(run, expr::Object());
    const CellRecord cell{.status = Status::in_progress, .steps = {{}}};
    store.save(run, {&cell});
    CHECK(store.runs(1).at(0).status == Status::in_progress);

    claim.close();
    CHECK(store.runs(1).at(0).conclusion == Conclusion::cancelled);
    CHECK(store.runs(1).at(0).directory == run.directory);
    CHECK(store.cells(run.id).at(0).steps.at(0).conclusion == Conclusion::cancelled);
}

TEST_CASE("runs are numbered by workflow and last prefers the folder's own") {
    const test::Project project;
    Store store({project.state(), project.state()});
    std::vector<RunRecord> runs{
        {.directory = "/a", .path = "w"}, {.directory = "/a", .path = "w"}, {.directory = "/ab", .path = "w"}};
    for (RunRecord& run : runs) store.add_run(run, expr::Object());
    CHECK(runs[1].number == 2);
    CHECK(runs[2].number == 1);
    CHECK(store.last_run("/a/sub").value_or(RunRecord()).id == runs[1].id);
    CHECK(store.last_run("/elsewhere").value_or(RunRecord()).id == runs[2].id);
}

TEST_CASE("a store of a later version is refused") {
    const test::Project project;
    const Home home{project.state(), project.state()};
    home.create();
    sqlite3* database = nullptr;
    sqlite3_open(home.database().c_str(), &database);
    sqlite3_exec(database, "PRAGMA user_version = 999", nullptr, nullptr, nullptr);
    sqlite3_close(database);
    CHECK_THROWS_WITH(Store(home), has("version 999"));
}

TEST_CASE("a log is whole below its cap and keeps both ends above it") {
    const test::Project project;
    std::size_t serial = 0;
    CHECK(rc::check([&] {
        constexpr std::size_t cap = 200;
        LogWriter writer(project.out(), ++serial, cap);
        LogReader follower(project.out(), serial);
        std::string written;
        std::string followed;
        for (std::size_t count = any_below(20); count > 0; --count) {
            const std::string piece = (*text_over("abc\n")).substr(0, cap / 4);
            writer.append(piece);
            written += piece;
            follower.read([&](std::string_view text) { followed += text; });
        }
        std::string stored;
        LogReader(project.out(), serial).read([&](std::string_view text) { stored += text; });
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
