#pragma once

#include "ciorch/coordinator/coordinator.hpp"
#include "ciorch/net/web_socket.hpp"
#include "ciorch/protocol/fleet.hpp"

#include "../registry_records.hpp"

namespace ciorch::server {

/// One agent, over all its connections.
class RemoteAgent : public protocol::AgentLink {
public:
    using Socket = std::shared_ptr<net::SocketSender>;

    RemoteAgent(os::TimedExecutor& loop, coordinator::AgentName its_name) : name(std::move(its_name)), loop_(loop) {}

    void send(protocol::JobId job, const protocol::Order& order) override;
    void on_event(protocol::EventHandler handler) override { handler_ = std::move(handler); }

    void send(const protocol::ServerMessage& message) const;
    void set_problem(std::string_view text) { problem = abbreviate(printable(text), 400); }
    /// Starts a connection, on which the agent goes on with these.
    void welcome(Socket new_socket, const std::vector<protocol::Position>& positions);
    /// Throws Error for what is malformed or out of its order.
    void receive(const protocol::Events& events);
    /// How far each job has come of which the agent has not been told that all is stored.
    std::vector<protocol::Position> unacknowledged() const;
    void acknowledge(const std::vector<protocol::Position>& stored);

    coordinator::AgentName name;
    Token token;
    schedule::Machine machine;
    /// Null while it is away.
    Socket socket;
    Timestamp since = 0;
    bool is_draining = false;
    bool is_pooled = false;
    /// As in protocol::Condition.
    std::string problem;
    std::string version;
    os::TimedExecutor::Handle absence;

private:
    struct Stream {
        std::uint64_t events = 0;
        std::uint64_t acknowledged = 0;
        bool has_ended = false;
        /// Reports a job that could not be sent.
        os::TimedExecutor::Handle failure;
    };

    os::TimedExecutor& loop_;
    protocol::EventHandler handler_;
    std::map<protocol::JobId, Stream> streams_;
};

}  // namespace ciorch::server
