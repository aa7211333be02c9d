#include "ciorch/protocol/frames.hpp"

#include <array>
#include <limits>

#include "support/property.hpp"

using namespace ciorch;
using namespace ciorch::protocol;

namespace {

/// Some of it is not valid UTF-8.
std::string any_text() {
    return (*text_over(std::string("aA\"\n\xC3\xA9\xFF\0", 8))).substr(0, any_below(6));
}

expr::Value any_value(std::size_t depth) {
    constexpr std::array numbers{0.0, -1.5, 1e300, std::numeric_limits<double>::infinity()};
    expr::Array items;
    expr::Object members;
    switch (any_below(depth == 0 ? 4 : 6)) {
        case 0: return {};
        case 1: return any_below(2) == 0;
        case 2: return numbers.at(any_below(numbers.size()));
        case 3: return any_text();
        case 4:
            for (std::size_t count = any_below(4); count > 0; --count) items.push_back(any_value(depth - 1));
            return items;
        default:
            for (std::size_t count = any_below(4); count > 0; --count) members.set(any_text(), any_value(depth - 1));
            return members;
    }
}

Assignment any_assignment() {
    const auto body = std::make_shared<workflow::JobBody>();
    body->env = {any_value(2), {1, 2}};
    body->steps = {{.condition = {any_text(), {3, 4}}, .run = {any_text()}, .parallel = {{.uses = any_text()}}}};
    Assignment assignment{.body = body,
                          .contexts = any_value(3),
                          .event = R"({"a":"\n"})",
                          .env = {{any_text(), any_text()}, {any_text(), any_text()}},
                          .masks = {any_text()},
                          .is_trusted = any_below(2) == 0,
                          .resume = {static_cast<ResumeRequest::Mode>(any_below(3)), any_text()}};
    if (any_below(2) == 0) assignment.gpus.emplace(any_below(3), Gpu{any_text()});
    return assignment;
}

JobEvent any_event() {
    const std::array<JobEvent, 4> events{
        StepReport{.name = any_text(), .conclusion = Conclusion::cancelled, .finished_at = timestamp_now()},
        Annotation{.message = any_text(), .line = -1},
        JobResult{.outputs = {{any_text(), any_text()}}, .reports = ReportSummary{.tables = {{any_text(), 7}}}},
        MadeRefs{{any_text(), any_text()}}};
    return events.at(any_below(events.size()));
}

/// As JSON, which shows all members.
template <class Message>
std::string received(const Message& message, std::optional<Message> (*take)(std::string_view&, Encoding),
                     Encoding encoding) {
    const std::string frame = frame_of(message, encoding);
    std::string_view rest = frame;
    return frame_of(take(rest, encoding).value());
}

}  // namespace

TEST_CASE("a packed message arrives as it would through JSON") {
    CHECK(rc::check([] {
        const Order order = any_assignment();
        RC_ASSERT(received(order, take_order, Encoding::packed) == received(order, take_order, Encoding::json));
        const JobEvent event = any_event();
        RC_ASSERT(received(event, take_event, Encoding::packed) == received(event, take_event, Encoding::json));
    }));
}

TEST_CASE("a packed secret that is not UTF-8 is changed once, together with its mask") {
    const std::string frame = frame_of(Assignment{.env = {{"A", "a\xFFz"}}, .masks = {"a\xFFz"}}, Encoding::packed);
    std::string_view rest = frame;
    const auto assignment = std::get<Assignment>(take_order(rest, Encoding::packed).value());
    CHECK(assignment.env.at("A") == "a\xEF\xBF\xBDz");
    CHECK(assignment.masks == Strings{"a\xEF\xBF\xBDz"});
}

TEST_CASE("a packed event that is cut short, too long or has an unknown conclusion is refused") {
    const std::string frame = frame_of(JobResult{Conclusion::success, "why", {{"a", "1"}}}, Encoding::packed);
    const std::string whole = frame.substr(5);
    Strings payloads{whole + "x", "\x7F" + whole.substr(1), whole.substr(0, 1) + std::string(8, '\xFF')};
    for (std::size_t size = 0; size < whole.size(); ++size) payloads.push_back(whole.substr(0, size));
    for (const std::string& payload : payloads) {
        std::string damaged = frame_of(LogChunk{payload});
        damaged[4] = frame[4];
        std::string_view rest = damaged;
        CHECK_THROWS_WITH(take_event(rest, Encoding::packed), has("damaged"));
    }
}

TEST_CASE("an event that would be too large as JSON cannot be packed either") {
    constexpr std::size_t size = std::size_t{11} << 20U;
    CHECK_THROWS_WITH(frame_of(StepReport{.summary = std::string(size, '\x01')}, Encoding::packed),
                      has("larger than the limit"));
    CHECK(frame_of(StepReport{.summary = std::string(size, 'x')}, Encoding::packed).size() > size);
}
