#include "remote_agent.hpp"

#include "ciorch/protocol/frames.hpp"

namespace ciorch::server {

void RemoteAgent::send(protocol::JobId job, const protocol::Order& order) {
    Stream& stream = streams_[job];
    try {
        send(protocol::JobOrder{job, protocol::frame_of(order)});
    } catch (const Error& error) {
        stream.failure = loop_.after({}, [this, job, result = protocol::JobResult{Conclusion::failure, error.what()}] {
            streams_.erase(job);
            handler_(job, result);
        });
    }
}

void RemoteAgent::send(const protocol::ServerMessage& message) const {
    if (socket) socket->send(protocol::to_bytes(message));
}

void RemoteAgent::welcome(Socket new_socket, const std::vector<protocol::Position>& positions) {
    if (socket) socket->close();
    socket = std::move(new_socket);
    absence.reset();
    streams_.clear();
    for (const auto& [job, events] : positions) streams_[job] = {events, events};
    send(protocol::Welcome{positions});
}

void RemoteAgent::receive(const protocol::Events& events) {
    const auto found = streams_.find(events.job);
    if (found == streams_.end()) throw Error("it sends events of the job {}, which it does not hold", events.job);
    Stream& stream = found->second;
    if (events.first != stream.events)
        throw Error("it sends event {} of a job whose next is {}", events.first, stream.events);
    for (std::string_view frames = events.frames; !frames.empty();) {
        const auto event = protocol::take_event(frames);
        if (!event || stream.has_ended) throw Error("it sends an event that is cut short, or follows the job's result");
        const auto* result = std::get_if<protocol::JobResult>(&*event);
        // The scheduler would take it for a job that was not meant to run.
        if (result != nullptr && result->conclusion == Conclusion::skipped)
            throw Error("it sends 'skipped' as a job's result");
        ++stream.events;
        stream.has_ended = result != nullptr;
        handler_(events.job, *event);
    }
}

std::vector<protocol::Position> RemoteAgent::unacknowledged() const {
    std::vector<protocol::Position> positions;
    for (const auto& [job, stream] : streams_) {
        if (stream.events > stream.acknowledged) positions.push_back({job, stream.events});
    }
    return positions;
}

void RemoteAgent::acknowledge(const std::vector<protocol::Position>& stored) {
    protocol::Stored news;
    for (const auto& [job, events] : stored) {
        const auto found = streams_.find(job);
        if (found == streams_.end() || found->second.acknowledged >= events) continue;
        found->second.acknowledged = events;
        if (found->second.has_ended && found->second.events == events) streams_.erase(found);
        news.positions.push_back({job, events});
    }
    if (!news.positions.empty()) send(news);
}

}  // namespace ciorch::server
