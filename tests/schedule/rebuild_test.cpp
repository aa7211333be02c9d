#include "rig.hpp"
#include "support/catch.hpp"

using namespace ciorch;
using namespace ciorch::test;

namespace {

struct Rebuild : Rig {
    Rebuild() {
        scheduler->set_rebuilding(true);
        scheduler->add_machine(agent(2, 2));
    }

    std::string go_on() {
        scheduler->set_rebuilding(false);
        return drain();
    }
};

}  // namespace

TEST_CASE("only resumed cells move during a rebuild and their time is what is left") {
    Rebuild rig;
    CellRequest old = resumed_on(0, asking("old", {1}), {"0"});
    old.resumed->elapsed = 50s;
    old.approval = "prod";
    rig.add({asking("new", {1}), old, {.name = "call"}}, {}, 2);
    CHECK(rig.drain() == "old@0");
    CHECK_FALSE(rig.scheduler->next_deadline());
    CHECK(rig.advance(20s).empty());
    CHECK(rig.go_on() == "new@0");
    CHECK(rig.gpus["new"] == Strings{"1"});
    CHECK_THAT(rig.awaited_by("call"), has("max-parallel"));
    CHECK(rig.scheduler->next_deadline() == 10s);
    CHECK(rig.advance(20s) == "stop old");
}

TEST_CASE("resumed cells may overcommit a machine and count for their owner") {
    Rebuild rig;
    const Resources much{.gpus = 1, .cpus = 8};
    rig.add({resumed_on(0, asking("a1", much), {"0"}), resumed_on(0, asking("a2", much), {"0"}),
             resumed_on(0, asking("a3")), asking("a4")},
            {.owner = "a"});
    rig.add({asking("b", {1})}, {.owner = "b"});
    CHECK(rig.drain() == "a1@0, a2@0, a3@0");
    CHECK(rig.go_on().empty());
    CHECK(rig.finish("a3").empty());
    CHECK(rig.finish("a1") == "b@0");
    CHECK(rig.gpus["b"] == Strings{"1"});
}

TEST_CASE("a concluded failure stops a resumed cell after its start") {
    Rebuild rig;
    CellRequest failed = asking("failed");
    failed.concluded = Conclusion::failure;
    failed.approval = "prod";
    rig.add({failed, resumed_on(0, asking("old")), asking("new")});
    CHECK(rig.drain() == "old@0");
    CHECK(rig.go_on() == "cancelled new, stop old");
}

TEST_CASE("resumed cells hold their group ahead of all that was added before them") {
    Rebuild rig;
    const plan::Concurrency group{"deploy", true};
    CellRequest first = resumed_on(0, asking("first"));
    CellRequest second{.name = "second", .resumed = Resumed()};
    first.concurrency = second.concurrency = group;
    rig.add({first, second});
    const RunId waiter = rig.add({asking("waiter")}, {.concurrency = plan::Concurrency{"deploy"}});
    CHECK(rig.drain() == "first@0, second@0");
    CHECK(rig.go_on().empty());
    CHECK(rig.scheduler->awaited_by(waiter) == "the concurrency group 'deploy'");
    CHECK(rig.finish("first").empty());
    CHECK(rig.finish("second") == "waiter@0");
}

TEST_CASE("a called workflow that had started takes its group back from a run that waited") {
    Rebuild rig;
    rig.add({{.name = "call", .resumed = Resumed()}});
    rig.add({asking("waiter")}, {.concurrency = plan::Concurrency{"deploy"}});
    CHECK(rig.drain() == "call@0");
    rig.add({resumed_on(0, asking("inner"))}, {.concurrency = plan::Concurrency{"deploy", true}, .resumed = true});
    CHECK(rig.drain() == "inner@0");
    CHECK(rig.go_on().empty());
    CHECK(rig.finish("inner") == "waiter@0");
}

TEST_CASE("a run that replaces another stops it only once that is rebuilt") {
    Rebuild rig;
    const plan::Concurrency group{"main", true};
    rig.add({resumed_on(0, asking("old"))}, {group});
    rig.add({asking("new")}, {group});
    CHECK(rig.drain() == "old@0");
    CHECK(rig.go_on() == "stop run 0, stop old");
    CHECK(rig.finish("old") == "new@0");
}

TEST_CASE("a restart counts only the wait for a machine, and leaves the agents time to come back") {
    Rig rig(WaitLimits{.for_machine = 24h});
    rig.scheduler->set_rebuilding(true);
    std::vector cells{asking("overdue"), asking("old"), asking("behind")};
    cells[0].waited = cells[2].waited = 30h;
    cells[1].waited = 20h;
    rig.add(cells, {}, 2);
    CHECK(rig.drain().empty());
    rig.scheduler->set_rebuilding(false);
    CHECK(rig.drain().empty());
    CHECK(rig.scheduler->next_deadline() == 1h);
    CHECK(rig.advance(1h) == "not_run overdue");
    CHECK(rig.advance(4h) == "not_run old");
    CHECK(rig.scheduler->next_deadline() == 25h);
}
