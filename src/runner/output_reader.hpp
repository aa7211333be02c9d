#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "commands.hpp"

namespace ciorch::runner {

/// Turns one output stream, in whatever pieces it arrives, into masked lines and commands. Memory is bounded for lines
/// of any length. LF, CRLF and CR all end a line, and the log keeps a lone CR, by which a progress bar is redrawn.
class OutputReader {
public:
    explicit OutputReader(std::shared_ptr<Commands> commands) : commands_(std::move(commands)) {}

    void feed(std::string_view bytes);
    /// Ends a line that is open.
    void finish();

private:
    void feed_normalised(std::string_view text);
    void hold(std::string_view part);
    void end_held_line(char end);
    void close_redrawn_line();
    void take_lines(std::string_view lines);
    void pass_on(std::string_view lines);

    std::shared_ptr<Commands> commands_;
    /// The start of a line, or the rest of one that is going out in parts.
    std::string held_;
    bool in_parts_ = false;
    std::size_t covered_ = 0;
    bool discards_ = false;
    bool after_return_ = false;
    /// Whether the last that it passed on was a CR.
    bool is_redrawn_ = false;
};

}  // namespace ciorch::runner
