#include "ciorch/agent/event_buffer.hpp"

#include "ciorch/protocol/frames.hpp"

#include "support/project.hpp"
#include "support/property.hpp"

using namespace ciorch;

namespace {

/// Keeps what it is sent, and after a crash only what it had stored.
struct Receiver {
    Strings events;
    std::size_t stored = 0;

    /// False when there was nothing.
    bool take_from(agent::EventBuffer& buffer) {
        const protocol::Events batch = buffer.take();
        if (batch.frames.empty()) return false;
        RC_ASSERT(batch.first == events.size());
        for (std::string_view frames = batch.frames; !frames.empty();) {
            const protocol::JobEvent event = protocol::take_event(frames).value();
            const auto* chunk = std::get_if<protocol::LogChunk>(&event);
            events.emplace_back(chunk == nullptr ? "." : chunk->text);
        }
        return true;
    }
};

}  // namespace

TEST_CASE("an event buffer delivers each event once and in order through any breaks") {
    const test::Project project;
    CHECK(rc::check([&] {
        agent::EventBuffer buffer(project.out(), {.memory = 60, .disk = 500, .window = 100});
        Receiver server;
        std::string written;
        for (const char action : *text_over("wwwttsc")) {
            if (action == 'w') {
                const std::string text = *text_over("ab\n") + "|";
                buffer.add(protocol::LogChunk{text});
                written += text;
            }
            if (action == 't') server.take_from(buffer);
            if (action == 's') buffer.release(server.stored = server.events.size());
            if (action == 'c') {
                server.events.resize(server.stored + any_below(server.events.size() - server.stored + 1));
                buffer.restart(server.stored = server.events.size());
            }
        }
        buffer.add(protocol::JobResult{});
        RC_ASSERT(!buffer.is_done());
        buffer.release(server.events.size());
        while (server.take_from(buffer)) buffer.release(server.events.size());
        RC_ASSERT(join(server.events, "") == written + ".");
        RC_ASSERT(buffer.is_done() && !buffer.is_full());
    }));
}

TEST_CASE("a full buffer makes its job wait") {
    const test::Project project;
    agent::EventBuffer buffer(project.out(), {.memory = 100, .disk = 1000});
    const std::string line(95, 'x');
    std::size_t count = 0;
    for (; !buffer.is_full() && count < 100; ++count) buffer.add(protocol::LogChunk{line});
    CHECK((count >= 10 && count <= 13));
}
