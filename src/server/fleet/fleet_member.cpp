#include "fleet_member.hpp"

#include "ciorch/protocol/frames.hpp"

namespace ciorch::server {

void Fleet::Member::send(protocol::JobId job, const protocol::Order& order) {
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

void Fleet::Member::send(const protocol::ServerMessage& message) const {
    if (socket) socket->send(protocol::to_bytes(message));
}

void Fleet::Member::welcome(Socket new_socket, const std::vector<protocol::Position>& positions) {
    if (socket) socket->close();
    socket = std::move(new_socket);
    since = timestamp_now();
    absence.reset();
    streams_.clear();
    for (const auto& [job, events] : positions) streams_[job].events = events;
    send(protocol::Welcome{positions});
}

void Fleet::Member::receive(const protocol::Events& events) {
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
        stream.has_news = true;
        stream.has_ended = result != nullptr;
        handler_(events.job, *event);
    }
}

void Fleet::Member::acknowledge() {
    protocol::Stored stored;
    for (auto& [job, stream] : streams_) {
        if (std::exchange(stream.has_news, false)) stored.positions.push_back({job, stream.events});
    }
    std::erase_if(streams_, [](const auto& entry) { return entry.second.has_ended; });
    send(stored);
}

}  // namespace ciorch::server
