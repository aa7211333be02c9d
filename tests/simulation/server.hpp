#pragma once

#include <deque>

#include "ciorch/coordinator/coordinator.hpp"
#include "ciorch/protocol/fleet.hpp"

#include "line.hpp"

namespace ciorch::simulation {

class World;

/// One server process: the real coordinator, behind a stand-in for server::Fleet that keeps to the same protocol.
/// Destroying it saves nothing, as after `kill -9`.
class Server {
public:
    explicit Server(World& world);
    ~Server();

    void adopt(std::vector<coordinator::OpenedRun> runs);
    coordinator::Coordinator& coordinator() { return *coordinator_; }

    std::shared_ptr<Line> accept(Agent& agent);
    void greet(const std::shared_ptr<Line>& line, const std::set<protocol::JobId>& held);
    void receive(const std::shared_ptr<Line>& line, const protocol::Events& events);
    void hang_up(const std::shared_ptr<Line>& line);
    /// Saves an artifact named after the cell. False when the credential is refused.
    bool upload(const std::string& credential);

private:
    class Member;

    /// The store's thread: it keeps the order of its work, takes a random time for each, and dies with the server.
    class SlowExecutor final : public os::Executor {
    public:
        explicit SlowExecutor(World& world) : world_(world) {}
        void post(Callback work) override;

    private:
        void run_next_later();

        World& world_;
        std::deque<Callback> queue_;
        os::TimedExecutor::Handle timer_;
    };

    Member& member_named(const std::string& id);
    void close(const std::shared_ptr<Line>& line);
    void await_return(const std::string& id);
    void welcome(const std::shared_ptr<Line>& line, const std::set<protocol::JobId>& held);
    void acknowledge();
    void note_start(const Agent& agent, protocol::JobId job, const protocol::Assignment& assignment);

    World& world_;
    SlowExecutor store_executor_{world_};
    std::unique_ptr<coordinator::Coordinator> coordinator_;
    /// Those that have ended.
    std::set<std::shared_ptr<Line>> hung_up_;
    std::vector<std::shared_ptr<Line>> lines_;
    std::map<std::string, std::unique_ptr<Member>> members_;
    os::TimedExecutor::Handle acknowledger_;
};

}  // namespace ciorch::simulation
