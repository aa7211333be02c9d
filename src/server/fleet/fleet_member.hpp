#pragma once

#include "fleet.hpp"

namespace ciorch::server {

/// One agent, over all its connections.
class Fleet::Member : public protocol::AgentLink {
public:
    Member(os::EventLoop& loop, coordinator::AgentName its_name) : name(std::move(its_name)), loop_(loop) {}

    void send(protocol::JobId job, const protocol::Order& order) override;
    void on_event(protocol::EventHandler handler) override { handler_ = std::move(handler); }

    void send(const protocol::ServerMessage& message) const;
    /// Starts a connection, on which the agent goes on with these.
    void welcome(Socket new_socket, const std::vector<protocol::Position>& positions);
    /// Throws Error for what is malformed or out of its order.
    void receive(const protocol::Events& events);
    /// Tells the agent that all that has come is stored.
    void acknowledge();

    coordinator::AgentName name;
    Token token;
    schedule::Machine machine;
    /// Null while it is away.
    Socket socket;
    Timestamp since = timestamp_now();
    bool is_draining = false;
    bool is_pooled = false;
    /// As in protocol::Condition.
    std::string problem;
    std::string version;
    os::EventLoop::Handle absence;

private:
    struct Stream {
        std::uint64_t events = 0;
        bool has_news = false;
        bool has_ended = false;
        /// Reports a job that could not be sent.
        os::EventLoop::Handle failure;
    };

    os::EventLoop& loop_;
    protocol::EventHandler handler_;
    std::map<protocol::JobId, Stream> streams_;
};

}  // namespace ciorch::server
