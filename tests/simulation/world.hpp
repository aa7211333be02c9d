#pragma once

#include <deque>

#include "agent.hpp"
#include "pool.hpp"
#include "server.hpp"
#include "witness.hpp"

namespace ciorch::simulation {

/// All that a seed decides: a few runs, agents and faults in ten seconds, and then peace until all has ended.
class World {
public:
    /// The state must be empty.
    World(std::uint64_t seed, const store::Home& home);

    /// Throws Violation.
    void play();
    void note(const std::string& fault, const std::string& victim = {});
    Agent& add_pooled_agent(const std::string& credential);

    Dice dice;
    VirtualLoop loop;
    Ledger ledger;
    Witness witness;
    VirtualClock clock;
    WitnessedStore store;
    /// Null while it is down.
    std::unique_ptr<Server> server;
    /// How often each fault has struck.
    std::map<std::string, std::size_t> faults;

private:
    void submit(const Blueprint& blueprint, const coordinator::Launch& launch);
    void plan_runs();
    void add_agent(std::size_t place, schedule::Machine machine);
    void strike();
    void start_server();
    void kill_server();
    void approve_soon(store::RunId run);

    std::optional<Pool> pool_;
    std::deque<Blueprint> blueprints_;
    std::map<store::RunId, coordinator::Launch> launches_;
    std::deque<Agent> agents_;
    /// Those that faults may strike.
    std::map<std::size_t, Agent*> living_;
};

/// Has the commits of all databases that are opened from now on fail while a World says that the disk is full.
void hook_into_sqlite();

}  // namespace ciorch::simulation
