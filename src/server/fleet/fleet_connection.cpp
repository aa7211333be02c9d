// The part of Fleet that takes a connection's messages to the loop.

#include "fleet_member.hpp"

namespace ciorch::server {

net::SocketListener Fleet::listen(const Socket& socket, const Pass& pass) {
    const auto connection = std::make_shared<Connection>(socket, pass);
    return {[this, connection](const std::string& bytes) { receive(*connection, bytes); },
            [this, connection](const std::string& why) { core_.loop.call([&] { part_with(*connection, why); }); }};
}

void Fleet::receive(Connection& connection, std::string_view bytes) {
    if (connection.is_refused) return;
    const Socket& socket = connection.socket;
    std::string& id = connection.id;
    try {
        const protocol::AgentMessage message = protocol::read_agent_message(bytes);
        const auto* hello = std::get_if<protocol::Hello>(&message);
        if ((hello != nullptr) != id.empty()) throw Error("a hello must be its first message, and only that");
        core_.loop.call([&] {
            if (hello != nullptr) {
                id = greet(socket, connection.pass, *hello);
                if (Member* member = find(id, socket); member != nullptr && member->is_pooled)
                    hand_over(*member, connection.pass.credential);
            } else if (Member* member = find(id, socket)) {
                handle(*member, message);
            }
        });
    } catch (const std::exception& error) {
        const std::string offence = error.what();
        connection.is_refused = true;
        socket->send(protocol::to_bytes(
            protocol::ServerMessage(protocol::Farewell{"the server refuses this agent: " + offence})));
        socket->close();
        core_.loop.call([&] {
            if (find(id, socket) != nullptr) lose(id, "was refused: " + offence);
        });
    }
}

void Fleet::part_with(const Connection& connection, const std::string& why) {
    Member* member = find(connection.id, connection.socket);
    if (member == nullptr) return;
    if (member->is_pooled && core_.coordinator.jobs_of(connection.id).empty()) {
        lose(connection.id, "has gone");
        return;
    }
    core_.tell(fmt::format("the agent {} is away: {}", member->name.name, why));
    core_.coordinator.detach(connection.id);
    await_return(*member);
}

}  // namespace ciorch::server
