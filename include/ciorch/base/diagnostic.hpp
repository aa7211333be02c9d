#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <string_view>

#include <boost/describe/class.hpp>

namespace ciorch {

/// Counts from 1, in characters.
struct Position {
    int line = 1;
    int column = 1;

    auto operator<=>(const Position&) const = default;
};
BOOST_DESCRIBE_STRUCT(Position, (), (line, column))

enum class Severity : std::uint8_t { error, warning };

struct Diagnostic {
    Position position;
    Severity severity = Severity::error;
    std::string message;

    auto operator<=>(const Diagnostic&) const = default;
};

/// The problems of one file, in the order of their positions and each only once.
class Diagnostics {
public:
    void error(Position position, std::string message);
    void warning(Position position, std::string message);

    bool has_errors() const { return has_errors_; }
    const std::set<Diagnostic>& all() const { return found_; }

    /// `file:line:column: error: message`, the source line and a caret, for each.
    std::string render(std::string_view file, std::string_view source) const;

private:
    void add(Diagnostic diagnostic);

    std::set<Diagnostic> found_;
    bool has_errors_ = false;
};

}  // namespace ciorch
