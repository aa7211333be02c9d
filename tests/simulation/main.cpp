// ciorch_simulation FIRST COUNT: plays that many seeds. A single one is traced.

#include <cstdio>

#include "world.hpp"

namespace ciorch::simulation {
namespace {

constexpr std::size_t most_failures = 20;

using Tally = std::map<std::string, std::size_t>;

void play_seed(std::uint64_t seed, const Path& blank, Tally& tally) {
    const os::TemporaryFolder folder(blank.parent_path(), "seed-");
    const store::Home home{folder.path(), folder.path()};
    os::write_file(home.mark(), "");
    std::filesystem::copy_file(blank, home.database());  // sooner than making its tables
    World world(seed, home);
    world.play();
    for (const auto& [fault, count] : world.faults) tally[fault] += count;
    tally["runs"] += world.ledger.runs.size();
    tally["started jobs"] += world.ledger.executions.size();
}

int play_seeds(std::uint64_t first, std::uint64_t count) {
    const os::TemporaryFolder scratch(os::is_folder("/dev/shm") ? "/dev/shm" : "/tmp", "ciorch-simulation-");
    const Path blank = scratch.path() / "blank/ciorch.db";
    store::snapshot_databases(store::open_run_store({scratch.path(), scratch.path()})->storage(),
                              {blank.parent_path()});
    hook_into_sqlite();
    Tally tally;
    std::size_t failures = 0;
    for (std::uint64_t seed = first; seed < first + count && failures < most_failures; ++seed) {
        timeline::reset(count == 1);
        ++tally["seeds"];
        try {
            play_seed(seed, blank, tally);
        } catch (const std::exception& error) {
            fmt::print("seed {} fails: {}\n", seed, error.what());
            std::fflush(stdout);
            ++failures;
        }
    }
    for (const auto& [name, number] : tally) fmt::print("{} {}, ", number, name);
    fmt::print("{} failures\n", failures);
    return failures == 0 ? 0 : 1;
}

}  // namespace
}  // namespace ciorch::simulation

int main(int argc, char** argv) try {
    using namespace ciorch;
    if (argc != 3) throw Error("usage: ciorch_simulation FIRST COUNT");
    return simulation::play_seeds(value_or_throw(parse_count(argv[1])), value_or_throw(parse_count(argv[2])));
} catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 2;
}
