#include "pool.hpp"

#include "world.hpp"

namespace ciorch::simulation {

using namespace std::chrono_literals;
using coordinator::PoolFailure;

void Pool::join(coordinator::Coordinator& coordinator) {
    const schedule::Machine machine{.slots = 2,
                                    .labels = {"self-hosted", "linux"},
                                    .pool_limits = Resources{.gpus = 1, .cpus = 4, .memory = 4UL << 30U}};
    for (const protocol::JobId job : coordinator.pools().add_pool(name, machine, *this)) {
        if (!agents_.contains(job))
            coordinator.pools().report_failure(job, PoolFailure::never_started, "it is not there");
    }
    coordinator.agents().set_closed(coordinator::pool_id(name), "");
}

void Pool::start(protocol::JobId job, const protocol::Assignment& assignment) {
    require(agents_.emplace(job, nullptr).second, "the pool gets job {} twice", job);
    timeline::after(world_.dice.up_to(1s), [this, job, credential = assignment.credential] {
        if (agents_.contains(job)) agents_[job] = &world_.add_pooled_agent(credential);
    });
    if (!world_.dice.one_in(6)) return;
    timeline::after(world_.dice.up_to(2s), [this, job] {
        world_.note("losses in a pool", std::to_string(job));
        remove(job);
        if (world_.server)
            world_.server->coordinator().pools().report_failure(job, PoolFailure::lost, "it was preempted");
    });
}

void Pool::release(protocol::JobId job, bool has_finished) {
    if (!has_finished) remove(job);
}

void Pool::remove(protocol::JobId job) {
    if (const auto node = agents_.extract(job); node && node.mapped() != nullptr) node.mapped()->die();
}

}  // namespace ciorch::simulation
