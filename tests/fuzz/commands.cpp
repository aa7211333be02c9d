// The input is a line with the sizes of pieces, and what a step prints or writes to GITHUB_OUTPUT. A byte 1 in it
// stands for a long run of letters, which makes lines go out in parts.
#include <algorithm>

#include <sys/mman.h>
#include <unistd.h>

#include "ciorch/base/encoding.hpp"
#include "ciorch/base/json_codec.hpp"

#include "../../src/runner/command_files.hpp"
#include "../../src/runner/output_reader.hpp"
#include "targets.hpp"

namespace ciorch::fuzz {
namespace {

constexpr std::string_view step_secret = "hunter2";

struct Heard {
    /// Without the empty ones, since the log keeps the CR of a CRLF that is split.
    Strings lines;
    Strings annotations;
    workflow::Pairs outputs;
    workflow::Pairs env;
    workflow::Pairs state;
    Strings paths;
    bool failed = false;

    bool operator==(const Heard&) const = default;
};

void read_back(protocol::JobChannel& channel, Heard& heard) {
    channel.flush();
    lseek(channel.fd(), 0, SEEK_SET);
    std::string log;
    while (channel.receive()) {
        while (const auto event = channel.next_event()) {
            if (const auto* chunk = std::get_if<protocol::LogChunk>(&*event)) {
                log += chunk->text;
            } else {
                heard.annotations.push_back(json::write(std::get<protocol::Annotation>(*event)));
            }
        }
    }
    heard.lines = split(with_unix_line_ends(log), '\n');
    std::erase(heard.lines, "");
}

Heard hear(const std::vector<std::string_view>& pieces) {
    protocol::JobChannel channel{os::Fd(memfd_create("events", 0))};
    runner::JobLog log(channel, true);
    log.masker().add(step_secret);
    runner::Matchers matchers("/dev/null");
    const auto commands = std::make_shared<runner::Commands>(std::make_shared<runner::StepLog>(log), matchers, true);
    runner::OutputReader reader(commands);
    for (const std::string_view piece : pieces) reader.feed(piece);
    reader.finish();

    const runner::Effects& effects = commands->effects();
    Heard heard{{}, {}, effects.outputs, effects.env, effects.state, effects.paths, effects.failed};
    read_back(channel, heard);
    return heard;
}

void try_output(std::string_view output, std::string_view sizes) {
    const Heard heard = hear({output});
    require(hear(in_pieces(output, sizes)) == heard, "how the output is split changes nothing");
    for (const std::string& line : heard.lines) {
        require(!line.contains(step_secret), "no secret reaches the log");
        require(!line.starts_with("##[step]"), "no line passes for a step's heading");
    }
    require(!join(heard.annotations, "").contains(step_secret), "no secret reaches an annotation");
}

void try_as_value(const std::string& value) {
    const workflow::Pairs expected{{"a", value}};
    const std::string escaped = replace_all(replace_all(replace_all(value, "%", "%25"), "\r", "%0D"), "\n", "%0A");
    require(hear({"::set-output name=a::", escaped}).outputs == expected, "set-output carries any value");
    if (contains(split(value, '\n'), "END")) return;
    workflow::Pairs pairs;
    runner::parse_pairs(fmt::format("a<<END\n{}\nEND\n", value), pairs);
    require(pairs == expected, "a block carries any value");
}

}  // namespace

void try_commands(std::string_view input) {
    // Such a command would read a file of this machine.
    if (input.contains('/') && fold_case(input).contains("-MATCHER")) return;
    const std::string_view sizes = take_line(input);
    const bool is_stretched = std::ranges::count(input, '\1') <= 2;
    try_output(is_stretched ? replace_all(input, "\1", std::string(65'530, 'x')) : std::string(input), sizes);
    try_as_value(std::string(input));
    unless_refused([&] {
        workflow::Pairs pairs;
        runner::parse_pairs(input, pairs);
        return pairs;
    });
}

}  // namespace ciorch::fuzz
