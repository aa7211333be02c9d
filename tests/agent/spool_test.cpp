#include "ciorch/agent/spool.hpp"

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
    bool take_from(agent::Spool& spool) {
        const protocol::Events batch = spool.take();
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

TEST_CASE("a spool delivers each event once and in order through any breaks") {
    const test::Project project;
    CHECK(rc::check([&] {
        agent::Spool spool(project.out(), {.memory = 60, .disk = 500, .window = 100});
        Receiver server;
        std::string written;
        for (const char action : *text_over("wwwttsc")) {
            if (action == 'w') {
                const std::string text = *text_over("ab\n") + "|";
                spool.add(protocol::LogChunk{text});
                written += text;
            }
            if (action == 't') server.take_from(spool);
            if (action == 's') spool.release(server.stored = server.events.size());
            if (action == 'c') {
                server.events.resize(server.stored + any_below(server.events.size() - server.stored + 1));
                spool.restart(server.stored = server.events.size());
            }
        }
        spool.add(protocol::JobResult{});
        RC_ASSERT(!spool.is_done());
        spool.release(server.events.size());
        while (server.take_from(spool)) spool.release(server.events.size());
        RC_ASSERT(join(server.events, "") == written + ".");
        RC_ASSERT(spool.is_done() && !spool.is_full());
    }));
}

TEST_CASE("a full spool makes its job wait") {
    const test::Project project;
    agent::Spool spool(project.out(), {.memory = 100, .disk = 1000});
    const std::string line(95, 'x');
    std::size_t count = 0;
    for (; !spool.is_full() && count < 100; ++count) spool.add(protocol::LogChunk{line});
    CHECK((count >= 10 && count <= 13));
}
