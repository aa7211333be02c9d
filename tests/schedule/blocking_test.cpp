#include "rig.hpp"
#include "support/catch.hpp"

namespace ciorch::test {

TEST_CASE("a cell with no machine gives up its group only when another waits, and agents have had time to come") {
    Rig rig({.for_machine = 24h, .for_blocking = 10min});
    rig.scheduler->add_machine(agent(1));
    const RunOptions grouped{.concurrency = plan::Concurrency{"group"}};
    rig.add({asking("lost", {}, {"gpu-box"})}, grouped);
    CHECK(rig.drain().empty());
    CHECK(rig.advance(1s).empty());

    SECTION("it waits on while it blocks nothing") {
        CHECK(rig.advance(23h).empty());
        rig.add({asking("next")}, grouped);
        CHECK(rig.advance(23h + 1s) == "not_run lost, next@0");
    }
    SECTION("it is dropped after the limit") {
        rig.add({asking("next")}, grouped);
        CHECK(rig.advance(9min).empty());
        CHECK(rig.scheduler->next_deadline() == 10min + 1s);
        CHECK(rig.advance(10min + 1s) == "not_run lost, next@0");
    }
    SECTION("an agent that is only closed keeps it waiting") {
        rig.add({asking("next")}, grouped);
        rig.scheduler->close_machine(rig.scheduler->add_machine(agent(1, 0, {"gpu-box"})), "is away");
        CHECK(rig.advance(2s).empty());
        CHECK(rig.advance(1h).empty());
    }
}

}  // namespace ciorch::test
