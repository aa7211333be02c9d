#pragma once

#include "ciorch/net/web_socket.hpp"
#include "ciorch/protocol/fleet.hpp"

#include "../core.hpp"

namespace ciorch::server {

struct AgentView {
    coordinator::AgentName name;
    /// connected, draining or away
    std::string state;
    /// The name of its token; empty for the built-in agent, and for one that has not connected to this daemon.
    std::string token;
    schedule::Machine machine;
    Timestamp since = 0;
    std::vector<coordinator::HeldJob> jobs;
    /// As in protocol::Condition.
    std::string problem;
    /// Empty when it has told none.
    std::string version;
};

/// The agents' connections. It is for the loop's thread, but for listen().
class Fleet {
public:
    /// Those that hold adopted cells get the usual time to come back.
    Fleet(const Core& core, const std::vector<coordinator::AgentName>& expected);
    ~Fleet();

    struct Pass {
        /// It has no hash for the built-in agent, or a pool's.
        Token token;
        /// Of the job that a pool has started the agent for.
        std::string credential;
    };
    /// It and the listener are for any thread but the loop's.
    net::SocketListener listen(const std::shared_ptr<net::SocketSender>& socket, const Pass& pass);

    std::vector<AgentView> agents() const;
    void drain(const std::string& agent_id);
    /// Sends away the agents whose tokens are gone.
    void expel_revoked();
    /// No agent gets a further job.
    void wind_down();

private:
    class Member;
    using Socket = std::shared_ptr<net::SocketSender>;
    struct Connection {
        Socket socket;
        Pass pass;
        /// Of its agent, once that has said hello.
        std::string id;
        bool is_refused = false;
    };

    void receive(Connection& connection, std::string_view bytes);
    void part_with(const Connection& connection, const std::string& why);
    std::string greet(const Socket& socket, const Pass& pass, const protocol::Hello& hello);
    void hand_over(Member& member, const std::string& credential) const;
    void handle(Member& member, const protocol::AgentMessage& message);
    /// Null when the agent is gone, or has a newer connection.
    Member* find(const std::string& id, const Socket& socket) const;
    void open_or_close(const Member& member) const;
    void await_return(Member& member);
    void lose(const std::string& id, const std::string& why);
    void acknowledge();

    const Core& core_;
    std::map<std::string, std::unique_ptr<Member>> members_;
    /// The ids of those that have sent events since they were last told what is stored.
    std::set<std::string> unacknowledged_;
    os::EventLoop::Handle acknowledger_;
    bool is_winding_down_ = false;
};

}  // namespace ciorch::server
