#include "ciorch/protocol/job_channel.hpp"

#include "support/catch.hpp"

using namespace ciorch;
using namespace ciorch::protocol;

TEST_CASE("events arrive whole and in order") {
    auto [near, far] = os::make_socket_pair();
    JobChannel sender(std::move(near));
    JobChannel receiver(std::move(far));
    const std::string bytes = std::string("\xFF\0", 2) + std::string(20'000, 'x');
    sender.send(LogChunk{bytes});
    sender.send(JobResult{Conclusion::cancelled, "why", {{"a", "1"}, {"A", "2"}}});
    sender.flush();

    const auto next = [&] {
        while (true) {
            if (auto event = receiver.next_event()) return std::move(*event);
            REQUIRE(receiver.receive());
        }
    };
    CHECK(std::string(std::get<LogChunk>(next()).text) == bytes);
    const auto result = std::get<JobResult>(next());
    CHECK(result.conclusion == Conclusion::cancelled);
    CHECK(result.outputs == StringMap{{"a", "1"}, {"A", "2"}});
}

TEST_CASE("an assignment of another version is refused") {
    auto [near, far] = os::make_socket_pair();
    JobChannel sender(std::move(near));
    JobChannel receiver(std::move(far));
    sender.send(Assignment{.protocol_version = version + 1});
    sender.flush();
    REQUIRE(receiver.receive());
    CHECK_THROWS_WITH(receiver.next_order(), has("protocol version"));
}

TEST_CASE("small log chunks are joined, but never across another event") {
    auto [near, far] = os::make_socket_pair();
    JobChannel sender(std::move(near));
    JobChannel receiver(std::move(far));
    sender.send(LogChunk{"a"});
    CHECK(sender.has_unsent());
    for (const JobEvent& event : {JobEvent(LogChunk{"b"}), JobEvent(Waiting{}), JobEvent(LogChunk{"c"})})
        sender.send(event);
    sender.flush();
    REQUIRE(receiver.receive());
    CHECK(std::string(std::get<LogChunk>(receiver.next_event().value()).text) == "ab");
    CHECK(std::holds_alternative<Waiting>(receiver.next_event().value()));
    CHECK(std::string(std::get<LogChunk>(receiver.next_event().value()).text) == "c");
    CHECK_FALSE(receiver.next_event());
}
