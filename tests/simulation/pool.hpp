#pragma once

#include "agent.hpp"

namespace ciorch::simulation {

/// A pool and its engine, which outlives the servers. It starts an agent for each job, and loses some.
class Pool : public coordinator::PoolLink {
public:
    static constexpr const char* name = "pool";

    explicit Pool(World& world) : world_(world) {}

    void join(coordinator::Coordinator& coordinator);

    void start(protocol::JobId job, const protocol::Assignment& assignment) override;
    void note_connected(protocol::JobId /*job*/) override {}
    void release(protocol::JobId job, bool has_finished) override;
    std::string awaited_by(protocol::JobId /*job*/) const override { return "the pool"; }

private:
    void remove(protocol::JobId job);

    World& world_;
    /// Null until it has started.
    std::map<protocol::JobId, Agent*> agents_;
};

}  // namespace ciorch::simulation
